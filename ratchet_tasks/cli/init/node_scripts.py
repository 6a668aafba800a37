"""Finding the test runners that the scripts of a package.json start."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from typing import NamedTuple

_WORD = r"(?<![^\s/])(?:{})(?:\.[cm]?js)?(?!\S)"
RUNNERS = {
    "vitest": re.compile(_WORD.format("vitest") + r"(?! (?:bench|watch|dev)\b)"),
    "jest": re.compile(_WORD.format("jest|(?:react-scripts|craco|react-app-rewired) test")),
    "cucumber-js": re.compile(_WORD.format("cucumber-js|cucumber")),
    "node-test": re.compile(r"(?<!\S)(?:node|tsx) (?:\S+ )*?--test(?!\S)"),
    "mocha": re.compile(_WORD.format("_?mocha")),
}
_STEP = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|(?!&&|;).)+""")
_CALL = re.compile(
    r"(?:npm|pnpm|yarn|node --run)(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent)? (\S+)(.*)"
)
_CALL_OF_SEVERAL = re.compile(r"(?:run-s|run-p|npm-run-all2?) (.*)")
_CHECKS_ONLY = re.compile(
    r"--noEmit| test(?!\S)|^(?:npx )?(?:\w*lint|prettier|oxfmt|biome|xo|standard|tsd|knip|attw|flow)(?!\S)"
)
_NAME_OF_A_CHECK = re.compile(r"lint|prettier|format|fmt|style|check|^test\W|\btypes\b")
_INTERACTIVE = re.compile(r"--(?:watch(?:All)?|ui|inspect(?:-brk)?|update(?:Snapshot)?)(?!\S)|\s-u(?!\S)")


class Start(NamedTuple):
    """One start of a runner. `command` comes after the steps `before`, and stands in the script `script`.

    With `is_whole`, running that script does no more than the command, and passes arguments on to it.
    """

    tool: str
    script: str
    before: list[str]
    command: str
    is_whole: bool

    @property
    def is_gherkin(self) -> bool:
        return self.tool == "cucumber-js"


class Scripts:
    """The scripts of one package."""

    def __init__(self, scripts: dict[str, str], manager: str) -> None:
        self._scripts, self._manager = scripts, manager

    def call(self, name: str) -> str:
        return f"{self._manager} test" if name == "test" else f"{self._manager} run {name}"

    def starts(self) -> list[Start]:
        """Those of `test`, and of the plainest script for unit tests or scenarios if it runs none."""
        found = list(self._follow("test", [], ()))
        for name in sorted(
            self._scripts, key=lambda name: ("unit" not in name, "test" not in name, len(name))
        ):
            kinds = {start.is_gherkin for start in found}
            found += [start for start in self._follow(name, [], ()) if start.is_gherkin not in kinds]
        return found

    def _follow(
        self, name: str, before: list[str], callers: tuple[str, ...], added: str = ""
    ) -> Iterator[Start]:
        """`added` are the arguments that the caller gives to the script."""
        if name in callers or name not in self._scripts:
            return
        steps = _steps(self._scripts[name] + added)
        is_alone = len(steps) == 1 and not added and not {f"pre{name}", f"post{name}"} & self._scripts.keys()
        if f"pre{name}" in self._scripts:
            steps[:0] = _steps(self._scripts[f"pre{name}"])
        for step in steps:
            if calls := self._calls(step):
                for called, arguments in calls:
                    starts = list(self._follow(called, before, (*callers, name), arguments))
                    yield from starts
                    if not starts and not self._only_checks(called):
                        before = [*before, self.call(called)]
            elif tool := next((tool for tool, pattern in RUNNERS.items() if pattern.search(step)), None):
                command = re.split(r"\s\|", step)[0]
                if not _INTERACTIVE.search(step.replace("mocha -u", "mocha")):
                    yield Start(tool, name, before, command, is_alone and command == step)
            elif not _CHECKS_ONLY.search(step):
                before = [*before, step]

    def _only_checks(self, name: str) -> bool:
        """Whether the script is a linter or the like, which prepares nothing for the tests."""
        is_named_so = _NAME_OF_A_CHECK.search(name) and not re.search("build|setup|prepare|gen", name)
        return bool(is_named_so) or all(map(_CHECKS_ONLY.search, _steps(self._scripts[name])))

    def _calls(self, step: str) -> list[tuple[str, str]]:
        """The scripts that a step runs, each with its arguments."""
        if several := _CALL_OF_SEVERAL.fullmatch(step):
            globs = [word.strip("\"'") for word in several[1].split()]
            return [(name, "") for glob in globs for name in self._scripts if fnmatch(name, glob)]
        if not (call := _CALL.fullmatch(step)):
            return []
        target = call[1].strip("\"'")
        if target.startswith("/") and target.endswith("/"):
            # pnpm takes a regex.
            with suppress(re.error):
                return [(name, "") for name in self._scripts if re.search(target[1:-1], name)]
        return [(target, re.sub(r"^ --(?!\S)", "", call[2]))] if target in self._scripts else []


def _steps(script: str) -> list[str]:
    return [step.strip("& ") for step in _STEP.findall(script) if step.strip("& ")]
