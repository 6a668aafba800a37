"""The GitHub Actions workflow that `ratchet init --ci github` writes."""

import json
import os
import shlex
import string
from collections.abc import Iterator
from pathlib import Path

from ratchet_tasks.cli.init.files import Files
from ratchet_tasks.cli.init.proposal import HOW_TO_INSTALL
from ratchet_tasks.cli.init.python_project import PythonProject
from ratchet_tasks.cli.init.survey import propose
from ratchet_tasks.system import git

WORKFLOW = ".github/workflows/ratchet.yml"
# A merge queue's base can lie any number of commits back.
_DEPTH = "fetch-depth: ${{ github.event_name == 'merge_group' && '0' || '2' }}"
# A shallow submodule would lack the commit that it had on the base.
_WITH_SUBMODULES = "fetch-depth: 0\n          submodules: recursive"
_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}


class _Template(string.Template):
    """A template that leaves `$` to the shell and to GitHub."""

    delimiter = "%"


def write_workflow(root: Path) -> str:
    """Returns a line that says what was done. A workflow that exists is kept."""
    file = git.repository_of(root) / WORKFLOW
    label = os.path.relpath(file, root)
    if os.path.lexists(file):
        return f"kept     {label}"
    text = workflow(root)
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "x", encoding="utf-8") as stream:
        stream.write(text)
    return f"created  {label}; set the repository variable RATCHET_SOURCE to the git URL of ratchet"


def workflow(root: Path) -> str:
    top = git.repository_of(root)
    folder = root.relative_to(top)
    steps = [*_tool_steps(root, folder), "# Add here whatever else the tests need, such as a database."]
    return _Template(Path(__file__).with_name("github_workflow.yml").read_text("utf-8")).substitute(
        branch=_quoted(_default_branch(root)),
        folder=_quoted(folder),
        checkout=_WITH_SUBMODULES if (top / ".gitmodules").exists() else _DEPTH,
        tools="\n      ".join(steps),
        runs=f"{folder / '.ratchet/evals/runs'}/",
    )


def _quoted(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


def _default_branch(root: Path) -> str:
    if remote := git.ask(root, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"):
        return os.fsdecode(remote).strip().removeprefix("origin/")
    return "master" if git.resolve(root, "master") and not git.resolve(root, "main") else "main"


def _tool_steps(root: Path, folder: Path) -> Iterator[str]:
    """For the runners that `init` finds, and for the root's lock files, which any other suite may use."""
    files = Files(root)
    runners = propose(files)
    programs = [program for lock, program in _LOCKS.items() if lock in files]
    programs += [program for runner in runners for program in runner.install.programs]
    commands = [HOW_TO_INSTALL[program] for program in programs if program in HOW_TO_INSTALL]
    # A Python project without a lock file is judged in the active environment, which the job must fill.
    wanted = [runner.install.active_packages for runner in runners]
    if not any(wanted) and {"uv", "poetry"}.isdisjoint(programs):
        wanted = [PythonProject(files, ".").pip_arguments("pytest")]
    commands += [shlex.join(["pip", "install", *words]) for words in wanted if words]
    yield from (f"- run: {_quoted(command)}" for command in dict.fromkeys(commands))
    for module in files.packages("go.mod")[:1]:
        yield from (
            "- uses: actions/setup-go@v6",
            "  with:",
            f"    go-version-file: {_quoted(folder / module / 'go.mod')}",
        )
