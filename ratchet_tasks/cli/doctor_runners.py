"""`ratchet doctor` on a runner: whether this machine can start it. It runs none of the project's code."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

from ratchet_tasks.runners.python import find_python
from ratchet_tasks.runners.start import adapter_of
from ratchet_tasks.suite.bindings import Runner
from ratchet_tasks.system.shell_syntax import BadSyntax, parse

_VERSION_SECONDS = 20
_PYTHON_VERSION = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"
_NODE_PROGRAMS = ("vitest", "jest", "cucumber-js")
_INSTALLERS = ("uv", "poetry", "npm", "pnpm", "yarn")
_SHELL_WORDS = ("cd", "export", "set", "source", ".", "exec", "if", "test", "[", "unset", "umask", "ulimit")


class Readiness(NamedTuple):
    """What was found, and the remedy if that is not enough."""

    detail: str
    remedy: str | None = None


def examine_runner(runner: Runner) -> Readiness:
    """Only a run shows what a setup installs, so of a setup only its own programs are checked."""
    needs = adapter_of(runner).needs
    brings_programs = runner.setup or runner.fixture or any("node_modules" in i for i in runner.include)
    for program in _needed_programs(runner.setup or runner.run or ""):
        if not shutil.which(program) and not (program in _NODE_PROGRAMS and brings_programs):
            return Readiness(f"{program} is not on PATH", f"# Install {program}.")
    if runner.type in _NODE_PROGRAMS and not shutil.which("node"):
        return Readiness("node is not on PATH", "# Install Node.js.")
    if runner.setup:
        return Readiness(f"its setup must install {needs}; doctor doesn't run it")
    if runner.type in _NODE_PROGRAMS and not (brings_programs or shutil.which(runner.type)):
        return Readiness(
            "a working copy has no node_modules", "# Give the runner a `setup`, such as `npm ci`."
        )
    if runner.run or runner.type in _NODE_PROGRAMS:
        return Readiness(f"it must start {needs}; doctor doesn't run it")
    if runner.type == "go":
        return _check_version(["go", "env", "GOVERSION"], needs, f"# Install {needs}.")
    python = find_python(os.environ)
    install = f"{python} -m pip install --upgrade {runner.type}"
    return _check_version([python, "-c", _PYTHON_VERSION, runner.type], needs, install)


def _needed_programs(command: str) -> list[str]:
    """The first, unless the shell or the project provides it, and each installer that it doesn't install."""
    try:
        programs = [pipeline.programs[0] for pipeline in parse(command).pipelines if pipeline.programs]
    except (BadSyntax, RecursionError):
        return []
    first = [name for name in programs[:1] if re.fullmatch(r"[\w.+-]+", name) and name not in _SHELL_WORDS]
    later = [name for name in programs if name in _INSTALLERS]
    return first + [
        name for name in later if not re.search(rf"corepack|curl|install [^\n;&]*\b{name}\b", command)
    ]


def _check_version(argv: list[str], needs: str, remedy: str) -> Readiness:
    name = needs.split()[0]
    try:
        printed = subprocess.run(
            argv, cwd="/", capture_output=True, text=True, timeout=_VERSION_SECONDS
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        printed = ""
    version = _version_in(printed)
    if not version:
        return Readiness(f"{name} is not installed", remedy)
    found = f"{name} {'.'.join(map(str, version))}"
    return Readiness(f"{found} is too old", remedy) if version < _version_in(needs) else Readiness(found)


def _version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, found[0].split("."))) if found else ()
