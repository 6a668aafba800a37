"""`ratchet init`."""

import os
from argparse import Namespace
from pathlib import Path

from ratchet_tasks.cli.hook.install import install_hook
from ratchet_tasks.cli.init.example import EXAMPLE
from ratchet_tasks.cli.init.files import Files
from ratchet_tasks.cli.init.proposal import spec_text
from ratchet_tasks.cli.init.survey import left_out, propose, to_do
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import git
from ratchet_tasks.system.console import OUT, show
from ratchet_tasks.system.text import count, plain, some

IMPORT_LINE = "from ratchet_tasks import DOIT_CONFIG, task_eval  # noqa: F401\n"
SPEC = ".ratchet/evals/specs/tests.yaml"


def init(arguments: Namespace) -> int:
    root = Path.cwd()
    # First, since it may refuse.
    hooks = [install_hook(root, arguments.hook)] if arguments.hook else []
    lines, first = _write_suite(root)
    lines += [_write_dodo(root), *hooks]
    if arguments.ci:
        from ratchet_tasks.cli.github import write_workflow

        lines.append(write_workflow(root))
    lines += ["", *(f"First: {step}" for step in first), "Next: ratchet eval run"]
    show(OUT, "".join(f"{plain(line)}\n" for line in lines))
    return 0


def _write_suite(root: Path) -> tuple[list[str], list[str]]:
    """Returns what was done, and what the user must do before the first run."""
    if _has_suite(Project(root)):
        return ["kept     .ratchet/, which already has a suite"], []
    files = Files(root)
    runners = propose(files)
    created = {SPEC: spec_text(runners)} if runners else EXAMPLE
    for name, text in created.items():
        _create(root / name, text)
    lines = [f"found    {runner.describe()}" for runner in runners]
    lines = lines or ["found    no test runner that ratchet knows, so the suite is an example"]
    if others := left_out(files, runners):
        lines.append(f"left out {count(len(others), 'test file')}: {some(others, 2)}")
    lines += [f"created  {name}" for name in created]
    return lines, to_do(files, runners)


def _has_suite(project: Project) -> bool:
    return (
        any((project.home / "features").rglob("*.feature"))
        or any(project.files(str(project.specs), (".yaml", ".yml")))
        or any(os.path.lexists(project.root / name) for name in (SPEC, *EXAMPLE))
    )


def _write_dodo(root: Path) -> str:
    if not os.path.lexists(dodo := root / "dodo.py"):
        _create(dodo, IMPORT_LINE)
        is_ignored = git.ask(root, "check-ignore", "dodo.py")
        return "created  dodo.py" + (", which git ignores; only `doit eval` needs it" if is_ignored else "")
    if dodo.is_file() and b"ratchet_tasks" in dodo.read_bytes():
        return "kept     dodo.py"
    return f"kept     dodo.py; for `doit eval`, add: {IMPORT_LINE.strip()}"


def _create(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "x", encoding="utf-8") as stream:
        stream.write(text)
