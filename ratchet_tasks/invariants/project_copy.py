"""The live project as a tree whose copies run their own code, not the original's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ratchet_tasks.invariants.context import Context, marked
from ratchet_tasks.suite.manifest import Invariant
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.text import whole_paths
from ratchet_tasks.trees.pack import snapshot
from ratchet_tasks.trees.scan import Treatment, checked_in, is_git_pointer, is_interpreter, scan
from ratchet_tasks.trees.tree import Node, Tree, parent_of
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.redirect import Redirect
from ratchet_tasks.workspace.workspace import CopyWorkspace


class ProjectCopies:
    """The live project as one invariant read it, and copies in which nothing leads back to it.

    `folder` is for the files that those copies are made from.
    """

    def __init__(self, context: Context, invariant: Invariant, folder: str) -> None:
        self.host, self.folder, self._timeout_ms = context.host(), folder, context.timeout_ms
        self._env = marked(self.host.env, invariant)
        self.tree = _read(context.project, self.host, os.fsencode(f"{self.folder}/project"))
        self._redirect = Redirect(self.host, [self.tree], whole=True)

    @contextmanager
    def lend(self, tree: Tree, commands: str = "") -> Iterator[CopyWorkspace]:
        """A pristine copy of the project's tree, or of one laid over it, in which to run the commands."""
        with self.host.copies.lend(tree) as copy:
            env = {name: relocate(value, self.host, copy.folder) for name, value in self._env.items()}
            env |= self._redirect.variables(env, copy.folder)
            env |= self._redirect.shims(env, copy.folder, os.fsencode(commands))
            yield CopyWorkspace(self.host, copy.folder, env, self._timeout_ms, copy)

    def close(self) -> None:
        self.host.copies.drop(self.tree)


def _read(project: Project, host: Host, pack: bytes) -> Tree:
    root = bytes(project.root)
    output = (project.runs, host.cache.resolve(), Path(host.scratch.folder))
    left_out = {b".git", *(os.path.relpath(bytes(folder), root) for folder in output)}

    def is_left_out(path: bytes) -> bool:
        # Older versions of pytest give a test's cached code the path that it was compiled at.
        is_pytest_bytecode = path.endswith(b".pyc") and b"-pytest-" in os.path.basename(path)
        return path in left_out or is_pytest_bytecode or is_git_pointer(root, path) or _is_locked(root, path)

    listed = scan(root, _leaving, skip=is_left_out)
    listed.root = root
    environments = tuple(parent_of(n.path) + b"/" for n in listed.nodes if n.path.endswith(b"/pyvenv.cfg"))

    def rewrites(node: Node) -> bool:
        """A root such as /app also stands in URLs and routes, so there only installed files are rewritten."""
        return root.count(b"/") > 1 or node.path.startswith(environments) or b"node_modules/" in node.path

    return snapshot(listed, pack, busy=True, rewrites=rewrites)


def _is_locked(root: bytes, path: bytes) -> bool:
    """Such as a container's data folder. The tests can't read it in the project either."""
    place = os.path.join(root, path)
    return not (os.access(place, os.R_OK) or os.path.islink(place))


def _leaving(target: bytes) -> Treatment:
    """A venv's interpreter works only as a link, and what can't be written needs no protection."""
    is_safe = os.path.exists(target) and not os.access(target, os.W_OK)
    return "link" if is_interpreter(target) or is_safe else checked_in(target)


def relocate(text: str, host: Host, folder: str) -> str:
    return whole_paths(host.live_paths).sub(lambda _: folder, text)
