"""A Python environment in a setup's tree, layered over the active one, which the setup must not change.

Every setup runs with one. It stays in the tree only if the setup used it.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from ratchet_tasks.setups.naming import expand
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import is_within
from ratchet_tasks.trees.tree import Node, Tree
from ratchet_tasks.workspace.workspace import Workspace

LAYER = ".ratchet-venv"
_LAYER = LAYER.encode()
_STAY_IN_THE_TREE = {
    "POETRY_VIRTUALENVS_CREATE": "true",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIPENV_VENV_IN_PROJECT": "1",
}
_LEAD_OUT = ("VIRTUAL_ENV", "PIP_USER", "UV_SYSTEM_PYTHON")
_MAY_LEAD_OUT = ("PIP_PREFIX", "PIP_PYTHON", "PIP_TARGET", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON")
_PIP_BY_PATH = (
    r"([~$/][^\s;&|()]*/(?:pip[\d.]*|python[\d.]*(?= +-m +pip)))(?: +-m +pip)? +(?:un)?install\b([^;&|\n]*)"
)
_OTHER_TARGET = r" (?:-t|--target|--prefix|--root)[ =]"
_GIT_WITHOUT_THE_LAYER = """case " $* " in *" clone "*) ;; *) exec "$git" "$@";; esac
mv "$layer" "$aside"; "$git" "$@"; status=$?
mv "$aside" "$layer"; exit $status
"""


def activated(env: Mapping[str, str], folder: str, venvs: list[str]) -> dict[str, str]:
    """With these environments of the copy active in place of the user's, the first foremost."""
    kept = {
        name: value
        for name, value in env.items()
        if name not in _LEAD_OUT and not (name in _MAY_LEAD_OUT and value.startswith(("/", "~")))
    }
    kept["PATH"] = os.pathsep.join([*(f"{folder}/{venv}/bin" for venv in venvs), env.get("PATH", os.defpath)])
    # Without VIRTUAL_ENV, uv and Poetry use the project's .venv, unless a conda environment is active.
    if venvs and (venvs[0] != LAYER or "CONDA_PREFIX" in env):
        kept["VIRTUAL_ENV"] = f"{folder}/{venvs[0]}"
    return kept | _STAY_IN_THE_TREE


def made_by_the_setup(before: Tree, after: Tree) -> list[str] | None:
    """The environments that its cases have active. None when the setup made none, not even in a subfolder."""
    made = [
        node.path.rpartition(b"/")[0]
        for node in after.nodes
        if node.path.endswith(b"/pyvenv.cfg") and not before.get(node.path)
    ]
    return [name for name in (".venv", LAYER) if name.encode() in made] if made else None


class PythonLayer:
    """The layer of one build. `outside` are the folders of the packages that it sees."""

    def __init__(self, workspace: Workspace, command: str) -> None:
        """Makes it, and changes the workspace's variables so that it is active."""
        self._folder = f"{workspace.folder}/{LAYER}"
        self.outside: list[bytes] = []
        self._as_made: dict[str, int] | None = None
        path = workspace.env.get("PATH", os.defpath)
        python = shutil.which("python3", path=path) or shutil.which("python", path=path)
        was_empty = not os.listdir(workspace.folder)
        if python:
            _refuse_installing_into(os.path.dirname(python), command, workspace.env)
        if python and not os.path.lexists(self._folder):
            script = str(Path(__file__).with_name("make_layer.py"))
            done = workspace.run([python, "-B", script, self._folder], env={"PYTHONPATH": ""})
            if done.ok:
                self.outside, self._as_made = done.stdout.read().split(b"\0")[1:], self._files()
            else:
                shutil.rmtree(self._folder, ignore_errors=True)
        workspace.env = activated(workspace.env, workspace.folder, [LAYER] if self._as_made else [])
        if self._as_made and "VIRTUAL_ENV" in command:
            workspace.env["VIRTUAL_ENV"] = self._folder
        if self._as_made and was_empty and "clone" in command:
            self._make_way_for_git(workspace)

    def _make_way_for_git(self, workspace: Workspace) -> None:
        """`git clone URL .` needs an empty folder, so a stand-in for git takes the layer out meanwhile."""
        if git := shutil.which("git", path=workspace.env["PATH"]):
            aside = workspace.host.scratch.new_folder()
            names = {"git": git, "layer": self._folder, "aside": f"{aside}/layer"}
            assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in names.items())
            Path(aside, "git").write_bytes(os.fsencode(f"#!/bin/sh\n{assignments}\n{_GIT_WITHOUT_THE_LAYER}"))
            Path(aside, "git").chmod(0o755)
            workspace.env["PATH"] = f"{aside}{os.pathsep}{workspace.env['PATH']}"

    def unless_unused(self, tree: Tree) -> Tree:
        """The set-up tree, without the layer if nothing was installed in it and nothing leads to it."""
        others = [node for node in tree.nodes if not is_within(node.path, _LAYER)]
        if self._as_made is None or self._files() != self._as_made or any(_leads(tree, n) for n in others):
            return tree
        self.outside = []
        return Tree(others, tree.stamps, tree.root)

    def _files(self) -> dict[str, int]:
        return {
            f"{folder}/{name}": os.lstat(f"{folder}/{name}").st_mtime_ns
            for folder, _, names in os.walk(self._folder)
            for name in names
        }


def _refuse_installing_into(programs: str, command: str, env: Mapping[str, str]) -> None:
    """Raises for a pip that is named by its path in the active environment, which no layer can stop."""
    for program, arguments in re.findall(_PIP_BY_PATH, re.sub("[\"']", "", command)):
        is_active = "VIRTUAL_ENV" not in program and os.path.dirname(expand(program, env)) == programs
        if is_active and not re.search(_OTHER_TARGET, arguments):
            name = os.path.basename(program)
            raise Unavailable(
                f"{program} would install into your active Python environment. Write `{name}` without its"
                " folder, in the setup and in the check, and the setup gets an environment of its own."
            )


def _leads(tree: Tree, node: Node) -> bool:
    """A venv's pyvenv.cfg only tells which command made it."""
    if not node.root_at or node.path.endswith(b"/pyvenv.cfg"):
        return _LAYER in node.target
    with tree.reading(node.origin) as fd:
        after_root = (node.offset + at + len(tree.root) + 1 for at in node.root_at)
        return any(os.pread(fd, len(_LAYER), offset) == _LAYER for offset in after_root)
