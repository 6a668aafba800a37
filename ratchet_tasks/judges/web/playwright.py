"""Calling Playwright Test on one spec, and reading its JSON report."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ratchet_tasks.judges.web.config import write_wrapper
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.text import count
from ratchet_tasks.verdict.shape import Shape
from ratchet_tasks.workspace.workspace import CopyWorkspace

INSTALL = "npm install --save-dev @playwright/test && npx playwright install chromium"
_FLAGS = ("--reporter=list,json", "--trace=retain-on-failure", "--forbid-only")
_REPORT = "report.json"
_NO_BROWSER = re.compile(r"(?:Error: )?(?:browserType\.launch\w*:|[\w.]+: Executable doesn't exist)")
_NO_PLAYWRIGHT = re.compile(r"Cannot find (?:module|package) '(?:@playwright/test|playwright(?:-core)?)['/]")
_PORT_TAKEN = re.compile(r"(?:Error: )?(\S+) is already used, make sure")
# What npx says without the package, and what Python's `playwright` says to `test`.
_NO_PROGRAM = re.compile(r"^npm (?:error|ERR!)|unknown command 'test'", re.MULTILINE)


class _Error(Shape):
    """An error in Playwright's report."""

    message: str = ""


class _Attachment(Shape):
    """A file that a test left, such as its trace."""

    name: str = ""
    path: str | None = None


class _Result(Shape):
    """One try of a test."""

    status: str = ""
    errors: list[_Error] = []
    attachments: list[_Attachment] = []


class _Test(Shape):
    """A test in one of the config's projects, with its tries."""

    status: str = ""
    results: list[_Result] = []


class _Spec(Shape):
    """One `test(…)` of a file."""

    title: str = ""
    tests: list[_Test] = []


class _Suite(Shape):
    """A file, or a `describe` block in it."""

    file: str = ""
    specs: list[_Spec] = []
    suites: "list[_Suite]" = []


class _Config(Shape):
    """The config, as the report repeats it."""

    root_dir: str = ""


class _Report(Shape):
    """The parts of Playwright's JSON report that are read."""

    config: _Config = msgspec.field(default_factory=_Config)
    suites: list[_Suite] = []
    errors: list[_Error] = []


class Result(NamedTuple):
    """What Playwright found for one spec file."""

    passed: bool
    evidence: str
    attachments: dict[str, str]
    flaky: bool = False


def run(workspace: CopyWorkspace, spec: str, ports: Collection[int] | None) -> Finished:
    """`ports` are those that `start` serves, if they are known."""
    # npx would find the same program, a quarter of a second later.
    local = shutil.which(f"{workspace.folder}/node_modules/.bin/playwright")
    npx = shutil.which("npx", path=workspace.env.get("PATH"))
    if not local and not npx:
        raise Unavailable(
            f"Playwright is not in the working copy, and npx is not on PATH. In `setup`: {INSTALL}"
        )
    # Playwright reads the argument as a loose, case-blind regex unless it is written as a literal one.
    exactly = "/^" + re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", spec) + "$/"
    command = [*([local] if local else [npx or "", "--no-install", "playwright"]), "test", exactly, *_FLAGS]
    command.append(f"--output={workspace.side_dir}/results")
    if wrapper := write_wrapper(workspace.folder, ports):
        command.append(f"--config={wrapper}")
    env = {
        "PLAYWRIGHT_JSON_OUTPUT_FILE": f"{workspace.side_dir}/{_REPORT}",
        # Playwright caches compiled specs by path. A copy's path is new in each run, so they'd only pile up.
        "PWTEST_CACHE_DIR": f"{workspace.host.scratch.folder}/playwright",
    }
    return workspace.run(command, env=env)


def read_result(workspace: CopyWorkspace, spec: str, done: Finished) -> Result:
    """Raises Unavailable when Playwright or its browser could not run."""
    try:
        report = msgspec.json.decode(Path(workspace.side_dir, _REPORT).read_bytes(), type=_Report)
    except (OSError, msgspec.DecodeError):
        return _without_report(done)
    tests = [(suite.file, title, test) for suite in report.suites for title, test in _tests(suite)]
    failed = [
        (title, test.results[-1]) for _, title, test in tests if test.status == "unexpected" and test.results
    ]
    errors = [("", error.message) for error in report.errors]
    for title, result in failed:
        errors += [(f"{title}: ", error.message) for error in result.errors or [_Error(result.status)]]
    for _, message in errors:
        _raise_if_unable_to_run(message)
    messages = [title + message for title, message in errors]
    files = {a.name: a.path for _, result in reversed(failed) for a in result.attachments if a.path}
    if messages or not done.ok:
        return Result(
            False, "\n\n".join(messages) if messages and not done.overrun else done.summary(), files
        )
    # Playwright also runs the tests of the config's `dependencies`, which prove nothing about the spec.
    root = report.config.root_dir
    own = [test for file, _, test in tests if not root or os.path.normpath(os.path.join(root, file)) == spec]
    passes = sum(any(result.status == "passed" for result in test.results) for test in own)
    if not passes:
        return Result(False, "No test of the spec ran and passed: all were skipped or expected to fail.", {})
    return Result(True, f"{count(passes, 'test')} passed", {}, any(test.status == "flaky" for test in own))


def _raise_if_unable_to_run(message: str) -> None:
    if _NO_BROWSER.match(message):
        cause = "\n".join(message.splitlines()[:20])
        raise Unavailable(f"Playwright could not start its browser: {cause}")
    if taken := _PORT_TAKEN.match(message):
        raise Unavailable(
            f"The config's `webServer` needs {taken[1]}, which another program serves. Stop it."
        )
    if missing := _NO_PLAYWRIGHT.search(message):
        raise Unavailable(f"Playwright is not installed: {missing[0]}\nIn `setup`: {INSTALL}")


def _without_report(done: Finished) -> Result:
    """A failure, as for a config that doesn't load, unless Playwright itself is missing."""
    summary = done.summary()
    _raise_if_unable_to_run(summary)
    if not done.overrun and (done.code in (0, 126, 127) or _NO_PROGRAM.search(summary)):
        raise Unavailable(f"Playwright wrote no report: {summary}\nIf it is missing, in `setup`: {INSTALL}")
    return Result(False, summary, {})


def _tests(suite: _Suite) -> Iterator[tuple[str, _Test]]:
    yield from ((spec.title, test) for spec in suite.specs for test in spec.tests)
    for inner in suite.suites:
        yield from _tests(inner)
