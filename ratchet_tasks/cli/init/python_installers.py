"""How a Python project gets its dependencies: from uv, Poetry or pip, or from the active environment."""

import os
import re
import shlex
import shutil
import subprocess
from functools import cache
from posixpath import relpath
from typing import NamedTuple

from ratchet_tasks.cli.init.files import Files, Table, folder_of, join, strings, table, upwards
from ratchet_tasks.cli.init.proposal import Install, in_folder
from ratchet_tasks.cli.init.python_project import PythonProject, make_placeholders, mentions
from ratchet_tasks.system import git
from ratchet_tasks.system.text import some

_UNPINNED = re.compile(r"(?m)^(?![#\s-]|$)(?!.*(==|@))|^-e")
_MADE_BY_INSTALLING = re.compile(r"(version_*\.py|\.so)$")
_LIST_INSTALLED = "import importlib.metadata as m; print(*(d.metadata['Name'] for d in m.distributions()))"


class _Locked(NamedTuple):
    """A lock file, the files and projects that belong to it, and its tool's commands."""

    tool: str
    file: str
    inputs: list[str]
    editable: list[PythonProject]
    install_all: str
    install_dependencies: str
    install_project: str
    install_more: str


def installer(files: Files, folder: str, needs: list[str]) -> Install:
    """`needs` are the packages that run the tests, the runner's first."""
    project = PythonProject(files, folder)
    for home in upwards(folder):
        for tool, read in (("uv", _uv), ("poetry", _poetry)):
            if (lock := join(home, f"{tool}.lock")) in files:
                active = _instead_of(tool, files, project, needs)
                return active or _from_lock(files, read(files, lock, needs[0]), folder, needs)
    return _pip(files, project, needs) or _active_environment(files, project, needs)


def _instead_of(tool: str, files: Files, project: PythonProject, needs: list[str]) -> Install | None:
    """The active environment, if the lock file's tool is missing and the project is installed there."""
    if shutil.which(tool) or _normal(project.name) not in _installed_packages():
        return None
    install = _active_environment(files, project, needs)
    install.summary += f", since {tool} is not on PATH"
    return None if install.advice else install


def _uv(files: Files, lock: str, runner: str) -> _Locked:
    home, sources = folder_of(lock), _sources(files, lock)

    def paths(*kinds: str) -> list[str]:
        return files.present(home, *strings([source.get(kind) for source in sources for kind in kinds]))

    local = {folder: PythonProject(files, folder) for folder in (home, *paths("editable", "virtual"))}
    is_workspace = "workspace" in table(local[home].settings, "tool", "uv")
    members = list(local.values()) if is_workspace else [local[home]]
    words = ["uv", "sync", "--frozen", *(["--all-packages"] if is_workspace else [])]
    words += dict.fromkeys(f"--group={name}" for member in members for name in member.groups_for(runner))
    words += dict.fromkeys(f"--extra={name}" for member in members for name in member.extras_for(runner))
    editable, sync = [local[folder] for folder in paths("editable")], shlex.join(words)
    return _Locked(
        tool="uv",
        file=lock,
        inputs=[
            *files.present(".", *(project.manifest for project in local.values()), lock),
            *files.present(home, "uv.toml", ".python-version"),
            *paths("directory", "path"),
        ],
        editable=editable,
        install_all=sync,
        install_dependencies=shlex.join([*words, *(f"--no-install-package={p.name}" for p in editable)]),
        install_project=f"{sync} --inexact --quiet",
        install_more="uv pip install --python .venv",
    )


def _poetry(files: Files, lock: str, runner: str) -> _Locked:
    project = PythonProject(files, folder_of(lock))
    local = strings([s.get("url") for s in _sources(files, lock) if s.get("type") in ("directory", "file")])
    groups = table(project.settings, "tool", "poetry", "group")
    words = ["poetry", "install", "--no-interaction"]
    words += [f"--with={name}" for name in project.groups_for(runner) if table(groups, name).get("optional")]
    words += [f"--extras={name}" for name in project.extras_for(runner)]
    return _Locked(
        tool="Poetry",
        file=lock,
        inputs=files.present(project.folder, "pyproject.toml", "poetry.lock", "poetry.toml", *local),
        editable=[project] if project.is_package else [],
        install_all=shlex.join(words),
        install_dependencies=shlex.join([*words, "--no-root"]),
        install_project="poetry install --only-root --quiet",
        install_more="poetry run pip install",
    )


def _sources(files: Files, lock: str) -> list[Table]:
    return [table(package, "source") for package in files.toml(lock).get("package", [])]


def _from_lock(files: Files, locked: _Locked, start: str, needs: list[str]) -> Install:
    """The project is installed too, for its metadata, its scripts and what its build generates.

    The setup does that without the sources where it can. Otherwise each start of the runner in `start` does.
    """
    home = folder_of(locked.file)
    install = Install(f"installed by {locked.tool} from {locked.file}", programs=[locked.tool.lower()])
    install.inputs = locked.inputs
    generated = [path for project in locked.editable for path in project.generated_files()]
    install.ignored_files = [path for path in generated if not _MADE_BY_INSTALLING.search(path)]
    # ratchet itself activates a .venv in the root.
    if home != ".":
        install.before_tests = [f"source {shlex.quote(relpath(join(home, '.venv/bin/activate'), start))}"]
    variables = {name for project in locked.editable if (name := project.version_variable())}
    version = "".join(f"{name}={_last_version(files)} " for name in sorted(variables))
    placeholders = [project.placeholders() for project in locked.editable]
    if None in placeholders:
        commands = [locked.install_dependencies]
        install.before_tests += in_folder(home, [version + locked.install_project], start)
    else:
        install.setup = make_placeholders([path for paths in placeholders for path in paths or ()])
        commands = [version + locked.install_all]
    if missing := [name for name in needs if f'name = "{name}"\n' not in files.text(locked.file)]:
        commands.append(f"{locked.install_more} {' '.join(missing)}")
    install.setup += in_folder(home, commands)
    return install


def _last_version(files: Files) -> str:
    tags = git.ask(files.root, "tag", "--list", "--sort=-version:refname") or b""
    found = re.search(rb"(?m)^v?(\d+(?:\.\d+)+)$", tags)
    return found[1].decode() if found else "0.0.0"


def _pip(files: Files, project: PythonProject, needs: list[str]) -> Install | None:
    """Requirements files are a lock when they pin every version."""
    wanted, read = project.requirements(), project.all_requirements()
    text = "\n".join(map(files.text, read))
    if "==" not in text or _UNPINNED.search(text):
        return None
    words = [word for path in wanted for word in ("-r", path)]
    # On a line of their own, since pip wants hashes for all packages of a command or for none.
    unlisted = [name for name in needs if not mentions(text, name)]
    return Install(
        f"installed by pip from {', '.join(wanted)}",
        setup=[shlex.join(["pip", "install", *each]) for each in (words, unlisted) if each],
        inputs=read,
        ignored_files=project.generated_files(),
    )


def _active_environment(files: Files, project: PythonProject, needs: list[str]) -> Install:
    install = Install("run in the active Python environment", ignored_files=project.generated_files())
    installed = _installed_packages()
    in_src = any(relpath(path, project.folder).startswith("src/") for path in project.modules())
    if in_src and _normal(project.name) not in installed:
        install.before_tests = ['export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"']
    declared = list(map(_normal, project.dependencies(needs[0])))
    install.active_packages = [*project.pip_arguments(needs[0]), *(n for n in needs if n not in declared)]
    if missing := [name for name in dict.fromkeys([*needs, *declared]) if name not in installed]:
        activate = join(project.folder, ".venv/bin/activate")
        is_inactive = (files.root / activate).exists() and not os.environ.get("VIRTUAL_ENV")
        command = ["source", activate] if is_inactive else ["pip", "install", *install.active_packages]
        install.advice = [f"{shlex.join(command)}  # the active environment lacks {some(missing, 3)}"]
    return install


@cache
def _installed_packages() -> set[str]:
    """Of the Python on PATH, which need not be the one that runs ratchet."""
    python = shutil.which("python") or shutil.which("python3")
    if not python:
        return set()
    done = subprocess.run(
        [python, "-c", _LIST_INSTALLED], capture_output=True, cwd="/", stdin=subprocess.DEVNULL
    )
    return set(map(_normal, done.stdout.decode(errors="replace").split()))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
