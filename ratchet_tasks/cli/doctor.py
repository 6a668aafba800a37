"""`ratchet doctor`: what this project needs of this machine. It installs and changes nothing."""

import os
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import msgspec

from ratchet_tasks.agents.adapters import ADAPTERS, NoReply
from ratchet_tasks.agents.calling import find_program
from ratchet_tasks.agents.transports import open_transport
from ratchet_tasks.agents.transports.protocol import NotReady
from ratchet_tasks.cli.common import answer
from ratchet_tasks.cli.doctor_runners import examine_runner
from ratchet_tasks.judges.web import playwright
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.gate import resolve_gate
from ratchet_tasks.suite.bindings import Binding, LlmJudge, Runner, Web
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, Agent, as_agent
from ratchet_tasks.suite.manifest import Mutation, load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB
from ratchet_tasks.workspace.scratch import temp_directory

_LEAST_FREE = 100 * MIB
_API_SECONDS = 20
_API_LABELS = {"ollama": "Ollama", "openai": "OpenAI API", "anthropic": "Anthropic API"}
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_PLAYWRIGHT_HOMES = ("~/.cache/ms-playwright", "~/Library/Caches/ms-playwright")


class Diagnosis(msgspec.Struct, frozen=True):
    """The result of one check. `remedy` is a line for the shell."""

    id: str
    label: str
    status: Literal["pass", "fail"]
    severity: Literal["required", "optional"]
    detail: str
    remedy: str | None


def _found(
    name: str, label: str, detail: str, remedy: str | None = None, *, required: bool = True
) -> Diagnosis:
    """It fails when there is a remedy."""
    severity: Literal["required", "optional"] = "required" if required else "optional"
    return Diagnosis(name, label, "fail" if remedy else "pass", severity, detail, remedy)


def doctor(arguments: Namespace) -> int:
    suite = Suite(Project.find())
    bindings = suite.specs.bindings()
    checks = [
        _program("bash"),
        _folder("temp", temp_directory(suite.project.root), "TMPDIR", required=True),
        _folder("cache", suite.cache.parent, "RATCHET_CACHE_DIR", required=False),
        *([_program("git")] if any(b.include or b.setup_include for b in bindings) else []),
        *dict.fromkeys(map(_agent, dict.fromkeys(_agents(suite, bindings)))),
    ]
    if webs := [binding for binding in bindings if isinstance(binding, Web)]:
        checks += [_playwright(suite.project, webs), _browser()]
    for name, entry in suite.specs.runners.items():
        if isinstance(entry.binding, Runner):
            checks.append(_found(f"runner:{name}", f"runner {name}", *examine_runner(entry.binding)))
        else:
            checks.append(_found(f"runner:{name}", f"runner {name}", entry.fault or "", "ratchet eval check"))
    if suite.config.scheduler:
        checks.append(_dask())
    checks = [msgspec.structs.replace(c, detail=suite.project.secrets.mask(c.detail)) for c in checks]
    ok = all(check.status == "pass" or check.severity == "optional" for check in checks)
    answer(arguments, {"ok": ok, "checks": checks}, "\n".join(map(_describe, checks)))
    return 0 if ok else 1


def _describe(check: Diagnosis) -> str:
    state = "ok" if check.status == "pass" else "FAIL" if check.severity == "required" else "warn"
    return f"{state:<5} {check.label}: {check.detail}" + (f"\n      {check.remedy}" if check.remedy else "")


def _install(package: str, apt: str = "") -> str:
    return f"brew install {package}" if sys.platform == "darwin" else f"sudo apt-get install {apt or package}"


def _program(name: str) -> Diagnosis:
    path = shutil.which(name)
    return _found(name, name, path or "not on PATH", None if path else _install(name))


def _folder(name: str, folder: Path, variable: str, *, required: bool) -> Diagnosis:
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


def _agents(suite: Suite, bindings: list[Binding | Runner]) -> Iterator[Agent]:
    config, override = suite.config, os.environ.get(OVERRIDE_VARIABLE)
    gate = resolve_gate(config, Options(suite.project.root))
    for binding in bindings if "llm-judge" in gate else ():
        if isinstance(binding, LlmJudge):
            yield from config.seating(binding, override).seats
    with suppress(Refusal):
        if "invariants" in gate and any(
            isinstance(i, Mutation) and i.seeder == "agent" for i in load_manifest(suite.project).active()
        ):
            yield as_agent(config.agent, override)
    if config.agent and "llm-judge" in gate:
        yield as_agent(config.agent, override)


def _agent(agent: Agent) -> Diagnosis:
    if agent.is_api:
        return _api(agent)
    if agent.name:
        path = find_program(agent.name, os.environ)
        return _found(
            agent.name, agent.name, path or "not on PATH", None if path else ADAPTERS[agent.name].install
        )
    return _found("agent-command", "agent command", f"`{agent.command}` is set; doctor doesn't run it")


def _api(agent: Agent) -> Diagnosis:
    name = str(agent.name)
    try:
        detail = open_transport(agent, os.environ, Cancel()).diagnose(_API_SECONDS)
    except NotReady as failure:
        return _found(name, _API_LABELS[name], failure.problem, failure.remedy)
    except NoReply as failure:
        remedy = (
            "ollama serve"
            if name == "ollama"
            else "# Check `model` and `baseUrl`, and that the server is up."
        )
        return _found(name, _API_LABELS[name], str(failure), remedy)
    return _found(name, _API_LABELS[name], detail)


def _playwright(project: Project, bindings: list[Web]) -> Diagnosis:
    if not shutil.which("node"):
        return _found("playwright", "Playwright", "node is not on PATH", _install("node", apt="npm"))
    for binding in bindings:
        if not _gets_playwright(project, binding):
            has_fixture = binding.fixture and (project.fixtures / binding.fixture).is_dir()
            folder = project.fixtures / (binding.fixture or "") if has_fixture else project.root
            detail = f"nothing installs it for {binding.spec}: add it, and a `setup` such as `npm ci`"
            remedy = f"cd {shlex.quote(str(folder))} && {playwright.INSTALL}"
            return _found("playwright", "Playwright", detail, remedy)
    return _found("playwright", "Playwright", "each web binding has it, or a setup that installs it")


def _gets_playwright(project: Project, binding: Web) -> bool:
    """The project's own node_modules is no help, since a working copy lies elsewhere."""
    fixture = [project.fixtures / binding.fixture] if binding.fixture else []
    if any(os.path.exists(folder / "node_modules/.bin/playwright") for folder in fixture):
        return True
    # Installed by npm for the whole machine. Python's package has a program of that name too.
    if "node_modules" in os.path.realpath(shutil.which("playwright") or "/"):
        return True
    folders = fixture + ([project.root] if binding.include or binding.setup_include else [])
    return bool(binding.setup) and ("playwright" in (binding.setup or "") or any(map(_declares, folders)))


def _declares(folder: Path) -> bool:
    with suppress(OSError):
        return b"playwright" in (folder / "package.json").read_bytes()
    return False


def _browser() -> Diagnosis:
    """Optional, because only the fixture's Playwright config knows which browser it takes."""
    chosen = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    homes = [Path(home).expanduser() for home in ([chosen] if chosen else _PLAYWRIGHT_HOMES)]
    downloaded = (str(home) for home in homes if any(home.glob("*-[0-9]*")))
    found = next(downloaded, None) or next(filter(None, map(shutil.which, _BROWSERS)), None)
    remedy = None if found else "npx playwright install chromium"
    return _found(
        "browser", "browser", found or "none of Playwright's, and none on PATH", remedy, required=False
    )


def _dask() -> Diagnosis:
    if find_spec("distributed"):
        return _found("dask", "Dask", "installed")
    return _found(
        "dask", "Dask", "not installed", f"{shlex.quote(sys.executable)} -m pip install distributed"
    )
