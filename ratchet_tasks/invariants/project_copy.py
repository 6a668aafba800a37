"""The live project as a tree whose copies run their own code, not the original's."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.files import MIB
from ratchet_tasks.workspace.pack import freeze
from ratchet_tasks.workspace.scan import Treatment, checked_in, scan
from ratchet_tasks.workspace.sources import is_git_pointer
from ratchet_tasks.workspace.tree import Node, Tree, parent_of
from ratchet_tasks.workspace.workshop import Workshop

_TEXT_LIMIT = 16 * MIB
_PATH_CHARACTER = r"[\w.-]"


def read_project(project: Project, shop: Workshop) -> Tree:
    root = bytes(project.root)
    ours = {b".git", *(os.path.relpath(bytes(p), root) for p in (project.runs, shop.cache.resolve()))}

    def skip(path: bytes) -> bool:
        # The compiled finder of an editable install holds the live path, and would win over its source.
        is_stale_finder = b"__pycache__/" in path and b"editable" in path.rpartition(b"/")[2]
        return path in ours or is_stale_finder or is_git_pointer(root, path)

    listed = scan(root, _leaving, skip=skip)
    tree, _ = freeze(listed, shop.scratch.new_file_path(), root=root, leave=_is_large, busy=True)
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


def environment(shop: Workshop, folder: str) -> dict[str, str]:
    env = dict(shop.env)
    if installed := _editable_paths(shop.env, shop.live_paths):
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), *installed]))
    return {name: relocate(value, shop, folder) for name, value in env.items()}


def _editable_paths(env: Mapping[str, str], live_paths: list[str]) -> list[str]:
    """Where an environment outside the project imports the live code from. PYTHONPATH overrules that."""
    programs = (shutil.which(name, path=env.get("PATH")) for name in ("python", "python3", "pytest"))
    prefixes = {Path(program).parent.parent for program in programs if program}
    prefixes |= {Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)}
    live = rf"(?:{'|'.join(map(re.escape, live_paths))})(?:/[^'\n]*)?"
    found = []
    for packages in sorted(p for prefix in prefixes for p in prefix.glob("lib/python*/site-packages")):
        for file in packages.glob("*.pth"):
            found += re.findall(rf"^{live}$", file.read_text("utf-8", "replace"), re.MULTILINE)
        for file in packages.glob("*editable*.py"):
            found += map(os.path.dirname, re.findall(rf"'({live})'", file.read_text("utf-8", "replace")))
    return list(dict.fromkeys(found))
