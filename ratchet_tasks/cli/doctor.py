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
from ratchet_tasks.cli.doctor_runners import Readiness, examine_runner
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
_LABELS = {
    "temp": "temp folder",
    "cache": "cache folder",
    "agent-command": "agent command",
    "ollama": "Ollama",
    "openai": "OpenAI API",
    "anthropic": "Anthropic API",
    "playwright": "Playwright",
    "dask": "Dask",
}
# Only the fixture's Playwright config knows which browser it takes.
_OPTIONAL = ("cache", "browser")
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


def doctor(arguments: Namespace) -> int:
    suite = Suite(Project.find())
    checks = [
        Diagnosis(
            id=name,
            label=_LABELS.get(name, name.replace(":", " ", 1)),
            status="fail" if remedy else "pass",
            severity="optional" if name in _OPTIONAL else "required",
            detail=suite.project.secrets.mask(detail),
            remedy=remedy,
        )
        for name, (detail, remedy) in dict.fromkeys(_examine(suite))
    ]
    ok = all(check.status == "pass" or check.severity == "optional" for check in checks)
    answer(arguments, {"ok": ok, "checks": checks}, "\n".join(map(_describe, checks)))
    return 0 if ok else 1


def _examine(suite: Suite) -> Iterator[tuple[str, Readiness]]:
    """Each thing that the project needs, by its id."""
    bindings = suite.specs.bindings()
    yield "bash", _program("bash")
    yield "temp", _folder(temp_directory(suite.project.root), "TMPDIR", must_exist=True)
    yield "cache", _folder(suite.cache.parent, "RATCHET_CACHE_DIR", must_exist=False)
    if any(binding.include or binding.setup_include for binding in bindings):
        yield "git", _program("git")
    for agent in dict.fromkeys(_agents(suite, bindings)):
        yield agent.name or "agent-command", _agent(agent)
    if webs := [binding for binding in bindings if isinstance(binding, Web)]:
        yield "playwright", _playwright(suite.project, webs)
        yield "browser", _browser()
    for name, entry in suite.specs.runners.items():
        if isinstance(entry.binding, Runner):
            yield f"runner:{name}", examine_runner(entry.binding)
        else:
            yield f"runner:{name}", Readiness(entry.fault or "", "ratchet eval check")
    if suite.config.scheduler:
        yield "dask", _dask()


def _describe(check: Diagnosis) -> str:
    state = "ok" if check.status == "pass" else "FAIL" if check.severity == "required" else "warn"
    return f"{state:<5} {check.label}: {check.detail}" + (f"\n      {check.remedy}" if check.remedy else "")


def _install(package: str, apt: str = "") -> str:
    return f"brew install {package}" if sys.platform == "darwin" else f"sudo apt-get install {apt or package}"


def _program(name: str) -> Readiness:
    path = shutil.which(name)
    return Readiness(path) if path else Readiness("not on PATH", _install(name))


def _folder(folder: Path, variable: str, *, must_exist: bool) -> Readiness:
    """The cache is made when it is needed, so there the nearest folder that exists counts."""
    existing = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    remedy = f'export {variable}="$(mktemp -d /var/tmp/ratchet.XXXX)"'
    if (must_exist and existing != folder) or not (
        existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)
    ):
        return Readiness(f"{folder} can't be written", remedy)
    free = shutil.disk_usage(existing).free
    return Readiness(f"{folder}, {free / (1 << 30):.1f} GiB free", remedy if free < _LEAST_FREE else None)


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


def _agent(agent: Agent) -> Readiness:
    if not agent.name:
        return Readiness(f"`{agent.command}` is set; doctor doesn't run it")
    if not agent.is_api:
        path = find_program(agent.name, os.environ)
        return Readiness(path) if path else Readiness("not on PATH", ADAPTERS[agent.name].install)
    try:
        return Readiness(open_transport(agent, os.environ, Cancel()).diagnose(_API_SECONDS))
    except NotReady as failure:
        return Readiness(failure.problem, failure.remedy)
    except NoReply as failure:
        advice = "# Check `model` and `baseUrl`, and that the server is up."
        return Readiness(str(failure), "ollama serve" if agent.name == "ollama" else advice)


def _playwright(project: Project, bindings: list[Web]) -> Readiness:
    if not shutil.which("node"):
        return Readiness("node is not on PATH", _install("node", apt="npm"))
    for binding in bindings:
        if not _gets_playwright(project, binding):
            has_fixture = binding.fixture and (project.fixtures / binding.fixture).is_dir()
            folder = project.fixtures / (binding.fixture or "") if has_fixture else project.root
            detail = f"nothing installs it for {binding.spec}: add it, and a `setup` such as `npm ci`"
            return Readiness(detail, f"cd {shlex.quote(str(folder))} && {playwright.INSTALL}")
    return Readiness("each web binding has it, or a setup that installs it")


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


def _browser() -> Readiness:
    chosen = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    homes = [Path(home).expanduser() for home in ([chosen] if chosen else _PLAYWRIGHT_HOMES)]
    downloaded = (str(home) for home in homes if any(home.glob("*-[0-9]*")))
    if found := next(downloaded, None) or next(filter(None, map(shutil.which, _BROWSERS)), None):
        return Readiness(found)
    return Readiness("none of Playwright's, and none on PATH", "npx playwright install chromium")


def _dask() -> Readiness:
    if find_spec("distributed"):
        return Readiness("installed")
    return Readiness("not installed", f"{shlex.quote(sys.executable)} -m pip install distributed")
