"""The flags of a run, defined once for `ratchet eval run` and `doit eval`."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import suggest


class Flag(NamedTuple):
    """A flag without `value` is a switch."""

    long: str
    help: str
    value: str | None = None
    repeatable: bool = False
    short: str = ""

    @property
    def name(self) -> str:
        return self.long.replace("-", "_")

    @property
    def default(self) -> object:
        return [] if self.repeatable else None if self.value else False


SCOPE = (
    Flag("changes", "add the active changes to the feature store"),
    Flag("change", "only this active change", "NAME"),
    Flag("path", "only this folder or .feature file of the store", "PATH"),
    Flag("holdout", "only cases tagged @holdout"),
    Flag("no-holdout", "no case tagged @holdout"),
    Flag("case", "only cases whose id matches; * is a wildcard; repeatable", "GLOB", repeatable=True),
    Flag("tags", "only cases that match, as in '@fast and not @wip'", "EXPR"),
    Flag("failed", "only cases that failed or had an error in the latest run"),
)
GATE = (
    Flag("gate", "enable exactly these of deterministic, llm-judge, invariants, regression", "IDS"),
    Flag("only", "of the enabled contributors, keep these", "IDS"),
    Flag("no-llm-judge", "leave llm-judge cases unjudged"),
    Flag("no-invariants", "evaluate no invariant"),
    Flag("judge", "deprecated: auto, deterministic or llm-judge", "MODE"),
    Flag("include-skipped", "judge cases that @skip or eval.skip would exclude"),
)
POLICY = (
    Flag("require-complete", "make an error of each unjudged case"),
    Flag("frozen", "make an error of a missing baseline, and of any check changed since it"),
    Flag("allow-known-failures", "tolerate cases that failed in the baseline too"),
    Flag("baseline-ref", "read the baseline from this git ref", "REF"),
)
EXECUTION = (
    Flag("jobs", "cases to judge at once (default: eval.jobs, else the usable cores)", "N", short="j"),
    Flag("fresh", "reuse no setup and no hermetic pass"),
    Flag("resume", "keep this run's llm-judge votes where nothing has changed", "RUN"),
    Flag("shard", "judge part I of N, for `ratchet eval merge`", "I/N"),
    Flag("scheduler", "judge on the Dask cluster at this address", "ADDRESS"),
)
JSON = Flag("json", "print one JSON document")
OUTPUT = (
    JSON,
    Flag("junit", "also write a JUnit XML report", "FILE"),
    Flag("markdown", "also write a Markdown report", "FILE"),
    Flag("html", "also write an HTML report", "FILE"),
)
_GROUPS = {"scope": SCOPE, "gate": GATE, "policy": POLICY, "execution": EXECUTION, "output": OUTPUT}
RUN = tuple(flag for group in _GROUPS.values() for flag in group)


class Options(NamedTuple):
    """The value of each flag, and the folder that paths were typed in."""

    cwd: Path
    changes: bool = False
    change: str | None = None
    path: str | None = None
    holdout: bool = False
    no_holdout: bool = False
    case: Sequence[str] = ()
    tags: str | None = None
    failed: bool = False
    gate: str | None = None
    only: str | None = None
    no_llm_judge: bool = False
    no_invariants: bool = False
    judge: str | None = None
    include_skipped: bool = False
    require_complete: bool = False
    frozen: bool = False
    allow_known_failures: bool = False
    baseline_ref: str | None = None
    jobs: str | None = None
    fresh: bool = False
    resume: str | None = None
    shard: str | None = None
    scheduler: str | None = None
    json: bool = False
    junit: str | None = None
    markdown: str | None = None
    html: str | None = None


def to_options(values: Mapping[str, Any], cwd: Path) -> Options:
    for flag in RUN:
        # An unset shell variable must not turn `--baseline-ref "$BASE"` into no flag at all.
        if values.get(flag.name) == "":
            raise Refusal(f"--{flag.long} was given an empty value.")
    return Options(cwd, **{flag.name: values[flag.name] for flag in RUN if flag.name in values})


class Once(argparse.Action):
    """If the last one won, `--path a --path b` would pass without a look at `a`."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{option} is given twice, and takes one value")
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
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
        for title, members in _GROUPS.items():
            group = self.add_argument_group(title)
            for flag in (flag for flag in flags if flag in members):
                _add_flag(group, flag)
        for flag in (flag for flag in flags if flag not in RUN):
            _add_flag(self, flag)


def _add_flag(group: Any, flag: Flag) -> None:
    names = [f"-{flag.short}", f"--{flag.long}"] if flag.short else [f"--{flag.long}"]
    if flag.value:
        action = "append" if flag.repeatable else Once
        group.add_argument(*names, action=action, default=flag.default, metavar=flag.value, help=flag.help)
    else:
        group.add_argument(*names, action="store_true", help=flag.help)
