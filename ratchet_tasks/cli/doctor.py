"""`ratchet doctor`: what this project needs of this machine. It installs and changes nothing."""

import os
import shlex
import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from ratchet_tasks.agents.adapters import ADAPTERS, NoReply
from ratchet_tasks.agents.calling import find_program
from ratchet_tasks.cli.common import answer
from ratchet_tasks.judges.ollama.server import NotReady, Server
from ratchet_tasks.judges.web import playwright
from ratchet_tasks.suite.bindings import Binding, LlmJudge, Web
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, Agent, as_agent
from ratchet_tasks.suite.manifest import Mutation, load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.workspace.scratch import temp_directory

_LEAST_FREE = 100 * MIB
_OLLAMA_SECONDS = 5


class Finding(msgspec.Struct):
    id: str
    label: str
    status: Literal["pass", "fail"]
    severity: Literal["required", "optional"]
    detail: str
    remedy: str | None


def _found(
    name: str, label: str, detail: str, remedy: str | None = None, *, required: bool = True
) -> Finding:
    """It fails when there is a remedy."""
    severity: Literal["required", "optional"] = "required" if required else "optional"
    return Finding(
        name, label, "fail" if remedy else "pass", severity, Secrets(os.environ).mask(detail), remedy
    )


def doctor(arguments: Namespace) -> int:
    suite = Suite(Project.find())
    bindings = [entry.binding for entry in suite.specs.entries.values() if entry.binding]
    checks = [
        _program("bash"),
        _folder("temp", temp_directory(suite.project.root), "TMPDIR", required=True),
        _folder("cache", suite.cache.parent, "RATCHET_CACHE_DIR", required=False),
        *([_program("git")] if any(b.include or b.setup_include for b in bindings) else []),
        *map(_agent, dict.fromkeys(_agents(suite, bindings))),
    ]
    if webs := [binding for binding in bindings if isinstance(binding, Web)]:
        checks.append(_playwright(suite.project, webs))
    if suite.config.scheduler:
        checks.append(_dask())
    ok = all(check.status == "pass" or check.severity == "optional" for check in checks)
    answer(arguments, {"ok": ok, "checks": checks}, "\n".join(map(_describe, checks)))
    return 0 if ok else 1


def _describe(check: Finding) -> str:
    state = "ok" if check.status == "pass" else "FAIL" if check.severity == "required" else "warn"
    return f"{state:<5} {check.label}: {check.detail}" + (f"\n      {check.remedy}" if check.remedy else "")


def _install(package: str) -> str:
    return f"brew install {package}" if os.uname().sysname == "Darwin" else f"sudo apt-get install {package}"


def _program(name: str) -> Finding:
    path = shutil.which(name)
    return _found(name, name, path or "not on PATH", None if path else _install(name))


def _folder(name: str, folder: Path, variable: str, *, required: bool) -> Finding:
    """The cache is made when it is needed, so there the nearest folder that exists counts."""
    existing = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    usable = (
        os.access(existing, os.W_OK | os.X_OK) and existing.is_dir() and (existing == folder or not required)
    )
    free = shutil.disk_usage(existing).free
    detail = f"{folder}, {free / (1 << 30):.1f} GiB free" if usable else f"{folder} can't be written"
    remedy = (
        None if usable and free >= _LEAST_FREE else f'export {variable}="$(mktemp -d /var/tmp/ratchet.XXXX)"'
    )
    return _found(name, f"{name} folder", detail, remedy, required=required)


def _agents(suite: Suite, bindings: list[Binding]) -> Iterator[Agent]:
    config, override = suite.config, os.environ.get(OVERRIDE_VARIABLE)
    for binding in bindings:
        if isinstance(binding, LlmJudge):
            yield from config.seating(binding, override).seats
    try:
        mutates = any(isinstance(invariant, Mutation) for invariant in load_manifest(suite.project).active())
    except Refusal:
        mutates = False
    if mutates or config.agent:
        yield as_agent(config.agent, override)


def _agent(agent: Agent) -> Finding:
    if agent.name == "ollama":
        return _ollama(agent)
    if agent.name:
        path = find_program(agent.name, os.environ)
        return _found(
            agent.name, agent.name, path or "not on PATH", None if path else ADAPTERS[agent.name].install
        )
    return _found("agent-command", "agent command", f"`{agent.command}` is set; doctor doesn't run it")


def _ollama(agent: Agent) -> Finding:
    server = Server(os.environ, Cancel(), _OLLAMA_SECONDS)
    try:
        model = server.model(agent)
    except NotReady as failure:
        return _found("ollama", "Ollama", failure.problem, failure.remedy)
    except NoReply as failure:
        return _found("ollama", "Ollama", str(failure), "ollama serve")
    abilities = f"{model.context} tokens, {'with' if model.sees else 'no'} vision"
    return _found("ollama", "Ollama", f"{model.name} at {server.address} ({abilities})")


def _playwright(project: Project, bindings: list[Web]) -> Finding:
    if not shutil.which("npx"):
        return _found("playwright", "Playwright", "npx is not on PATH", _install("npm"))
    for binding in bindings:
        folders = [project.fixtures / binding.fixture] if binding.fixture else []
        folders += [project.root] if binding.include or binding.setup_include else []
        if not shutil.which("playwright") and not any(
            _provides_playwright(f, binding.setup) for f in folders
        ):
            detail = (
                f"nothing installs it for {binding.spec}; the binding also needs a `setup` such as `npm ci`"
            )
            return _found(
                "playwright",
                "Playwright",
                detail,
                f"cd {shlex.quote(str(folders[0]))} && {playwright.INSTALL}",
            )
    return _found("playwright", "Playwright", "each web binding has it, or a setup that installs it")


def _provides_playwright(folder: Path, setup: str | None) -> bool:
    package = folder / "package.json"
    declared = package.is_file() and b"playwright" in package.read_bytes()
    return (folder / "node_modules/.bin/playwright").exists() or bool(
        setup and (declared or "playwright" in setup)
    )


def _dask() -> Finding:
    from importlib.util import find_spec

    missing = find_spec("distributed") is None
    return _found(
        "dask",
        "Dask",
        "not installed" if missing else "installed",
        "pip install distributed" if missing else None,
    )
