"""The live project as a tree whose copies run their own code, not the original's."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ratchet_tasks.invariants import python_redirect
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.files import MIB
from ratchet_tasks.workspace.pack import freeze
from ratchet_tasks.workspace.scan import Treatment, checked_in, scan
from ratchet_tasks.workspace.sources import is_git_pointer
from ratchet_tasks.workspace.tree import Node, Tree, parent_of
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workshop import Workshop

_TEXT_LIMIT = 16 * MIB
_PATH_CHARACTER = r"[\w.-]"


def read_project(project: Project, shop: Workshop, pack: bytes) -> Tree:
    root = bytes(project.root)
    output = (project.runs, shop.cache.resolve(), Path(shop.scratch.folder))
    left_out = {b".git", *(os.path.relpath(bytes(folder), root) for folder in output)}
    listed = scan(root, _leaving, skip=lambda path: path in left_out or is_git_pointer(root, path))
    tree, _ = freeze(listed, pack, root=root, leave=_is_large, busy=True)
    environments = tuple(parent_of(n.path) + b"/" for n in tree.nodes if n.path.endswith(b"/pyvenv.cfg"))
    # A root such as /app also stands in URLs and routes, so there only installed files are rewritten.
    everywhere = root.count(b"/") > 1

    def rewritten(node: Node) -> Node:
        installed = node.path.startswith(environments) or b"node_modules/" in node.path
        places = _whole_paths(tree, node) if everywhere or installed else ()
        return msgspec.structs.replace(node, root_at=places)

    return Tree([rewritten(node) if node.root_at else node for node in tree.nodes], tree.stamps, root)


def _is_large(node: Node) -> bool:
    return node.size >= _TEXT_LIMIT


def _leaving(target: bytes) -> Treatment:
    """A venv's interpreter works only as a link, and what can't be written needs no protection."""
    is_program = os.path.isfile(target) and os.access(target, os.X_OK) and b"/bin/" in target
    is_safe = os.path.exists(target) and not os.access(target, os.W_OK)
    return "link" if is_program or is_safe else checked_in(target)


def _whole_paths(tree: Tree, node: Node) -> tuple[int, ...]:
    """A copy's path has another length, which only a text file can take."""
    data, part_of_name = tree.read(node), re.compile(_PATH_CHARACTER.encode())
    if b"\0" in data:
        return ()
    neighbours = ((at, data[max(at - 1, 0) : at] + data[at + len(tree.root) :][:1]) for at in node.root_at)
    return tuple(at for at, around in neighbours if not part_of_name.search(around))


def relocate(text: str, shop: Workshop, folder: str) -> str:
    live = "|".join(map(re.escape, shop.live_paths))
    return re.sub(rf"(?<!{_PATH_CHARACTER})(?:{live})(?!{_PATH_CHARACTER})", lambda _: folder, text)


def environment(env: Mapping[str, str], shop: Workshop, copy: WorkingCopy) -> dict[str, str]:
    """For commands in the copy: nothing in it leads back to the live project."""
    moved = {name: relocate(value, shop, copy.folder) for name, value in env.items()}
    hook = Path(copy.yard, "python", "sitecustomize.py")
    hook.parent.mkdir()
    call = f"Redirect({shop.live_paths[0]!a}, {copy.folder!a}).install()\n"
    hook.write_bytes(Path(python_redirect.__file__).read_bytes() + call.encode())
    return moved | {"PYTHONPATH": os.pathsep.join(filter(None, [str(hook.parent), moved.get("PYTHONPATH")]))}
