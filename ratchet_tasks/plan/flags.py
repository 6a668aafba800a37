"""The flags of a run, defined once for `ratchet eval run` and `doit eval`."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import suggest


class Flag(NamedTuple):
    """A command-line flag, shown under the heading `group`. One without `value` is a switch."""

    group: str
    help: str
    value: str | None = None
    repeatable: bool = False
    short: str = ""
    name: str = ""

    @property
    def long(self) -> str:
        return self.name.replace("_", "-")

    @property
    def default(self) -> object:
        return [] if self.repeatable else None if self.value else False


_scope, _gate, _policy = partial(Flag, "scope"), partial(Flag, "gate"), partial(Flag, "policy")
_execution, _output = partial(Flag, "execution"), partial(Flag, "output")


class Options(NamedTuple):
    """The flags of a run with their values, and the folder that paths were typed in."""

    cwd: Path
    changes: Annotated[bool, _scope("add the active changes to the feature store")] = False
    change: Annotated[str | None, _scope("only this active change", "NAME")] = None
    path: Annotated[str | None, _scope("only this folder or .feature file of the store", "PATH")] = None
    holdout: Annotated[bool, _scope("only cases tagged @holdout")] = False
    no_holdout: Annotated[bool, _scope("no case tagged @holdout")] = False
    case: Annotated[
        Sequence[str], _scope("only cases whose id matches; * is a wildcard; repeatable", "GLOB", True)
    ] = ()
    tags: Annotated[str | None, _scope("only cases that match, as in '@fast and not @wip'", "EXPR")] = None
    failed: Annotated[bool, _scope("only cases that failed or had an error in the latest run")] = False

    gate: Annotated[
        str | None, _gate("enable exactly these of deterministic, llm-judge, invariants, regression", "IDS")
    ] = None
    only: Annotated[str | None, _gate("of the enabled contributors, keep these", "IDS")] = None
    no_llm_judge: Annotated[bool, _gate("leave llm-judge cases unjudged")] = False
    no_invariants: Annotated[bool, _gate("evaluate no invariant")] = False
    judge: Annotated[str | None, _gate("deprecated: auto, deterministic or llm-judge", "MODE")] = None
    include_skipped: Annotated[bool, _gate("judge cases that @skip or eval.skip would exclude")] = False

    require_complete: Annotated[bool, _policy("make an error of each unjudged case")] = False
    frozen: Annotated[bool, _policy("make an error of any check that was removed, skipped or rebound")] = (
        False
    )
    allow_known_failures: Annotated[bool, _policy("tolerate cases that failed before too")] = False
    baseline_ref: Annotated[str | None, _policy("let this git ref's checks judge the code too", "REF")] = None
    accept_changed_checks: Annotated[bool, _policy("approve the changes to checks, and only list them")] = (
        False
    )

    jobs: Annotated[
        str | None, _execution("cases to judge at once (default: eval.jobs, else the cores)", "N", short="j")
    ] = None
    fail_fast: Annotated[bool, _execution("try likely failures first, and stop at the first one")] = False
    staged: Annotated[bool, _execution("include only what git has staged, as for a commit")] = False
    fresh: Annotated[bool, _execution("reuse no setup and no hermetic pass")] = False
    resume: Annotated[str | None, _execution("keep this run's votes where nothing has changed", "RUN")] = None
    shard: Annotated[str | None, _execution("judge part I of N, for `ratchet eval merge`", "I/N")] = None
    scheduler: Annotated[str | None, _execution("judge on this Dask cluster", "ADDRESS")] = None

    json: Annotated[bool, _output("print one JSON document")] = False
    junit: Annotated[str | None, _output("also write a JUnit XML report", "FILE")] = None
    markdown: Annotated[str | None, _output("also write a Markdown report", "FILE")] = None
    html: Annotated[str | None, _output("also write an HTML report", "FILE")] = None


RUN: list[Flag] = [
    hint.__metadata__[0]._replace(name=name)
    for name, hint in Options.__annotations__.items()
    if name != "cwd"
]
SCOPE, POLICY, OUTPUT = ([f for f in RUN if f.group == group] for group in ("scope", "policy", "output"))
JSON = OUTPUT[0]


def to_options(values: Mapping[str, Any], cwd: Path) -> Options:
    for flag in RUN:
        # An unset shell variable must not turn `--baseline-ref "$BASE"` into no flag at all.
        if values.get(flag.name) == "":
            raise Refusal(f"--{flag.long} was given an empty value.")
    return Options(cwd, **{flag.name: values[flag.name] for flag in RUN if flag.name in values})


class Once(argparse.Action):
    """An option that takes one value. If the last won, `--path a --path b` would never look at `a`."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{option} is given twice, and takes one value")
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors are refusals."""

    def __init__(self, **settings: Any) -> None:
        # With a width, argparse doesn't import shutil and its compressors to measure the terminal.
        layout = partial(argparse.RawDescriptionHelpFormatter, width=100)
        super().__init__(allow_abbrev=False, formatter_class=layout, **settings)

    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message}. See `{self.prog} --help`.")

    def refuse_unknown(self, word: str) -> NoReturn:
        guess = suggest(word.partition("=")[0], self._option_string_actions)
        raise Refusal(f"Unknown argument '{word}'.{guess} See `{self.prog} --help`.")

    def add_flags(self, flags: Sequence[Flag]) -> None:
        groups = {title: self.add_argument_group(title) for title in dict.fromkeys(f.group for f in flags)}
        for flag in flags:
            names = [f"-{flag.short}", f"--{flag.long}"] if flag.short else [f"--{flag.long}"]
            takes: dict[str, Any] = {"action": "store_true"}
            if flag.value:
                takes = {"action": "append" if flag.repeatable else Once, "metavar": flag.value}
            groups[flag.group].add_argument(*names, default=flag.default, help=flag.help, **takes)
