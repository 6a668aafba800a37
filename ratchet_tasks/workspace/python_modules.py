"""The Python modules that a tree offers for import, and the names that its projects are published under."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from ratchet_tasks.trees.tree import Tree

_PROJECT_FILES = (b"pyproject.toml", b"setup.cfg", b"setup.py")
_SOURCE_FOLDERS = (b"src/", b"lib/", b"python/")
_NAME = re.compile(rb"""(?:^|[(,])\s*name\s*=\s*(?:["']([\w.-]+)["']|([\w.-]+)\s*$)""", re.MULTILINE)
_DEEPEST = 2


def project_folders(tree: Tree) -> list[bytes]:
    """The root, and the packages of a monorepo. Each but the root ends in a slash."""
    found, level = [b""], [b""]
    for _ in range(_DEEPEST):
        level = [path + b"/" for above in level for path in _subfolders(tree, above)]
        found += [folder for folder in level if any(tree.get(folder + name) for name in _PROJECT_FILES)]
    return found


def modules(tree: Tree, projects: list[bytes]) -> dict[str, str]:
    """The file of each top-level module and package, by its name."""
    found: dict[str, str] = {}
    for project in projects:
        for source in (*(project + folder for folder in _SOURCE_FOLDERS), project):
            if not tree.get(source + b"__init__.py"):
                for file in _module_files(tree, source, 0):
                    path = os.fsdecode(file[len(source) :]).removesuffix(".py").removesuffix("/__init__")
                    if path.partition("/")[0] not in sys.stdlib_module_names:
                        found.setdefault(path.replace("/", "."), os.fsdecode(file))
    return found


def published_names(trees: list[Tree], projects: list[bytes], live: str) -> list[str] | None:
    """As installers spell them. None when the project's files don't tell."""
    texts = {(p, name): _read(trees, p + name, live) for p in projects for name in _PROJECT_FILES}
    names = {
        re.sub(r"[-_.]+", "_", (found[1] or found[2]).decode().lower())
        for (_, name), text in texts.items()
        for found in _NAME.finditer(text)
        if found[1] or name == b"setup.cfg"
    }
    is_computed = not names and any(texts[project, b"setup.py"] for project in projects)
    return None if is_computed or not (names or os.path.isdir(live)) else sorted(names)


def _read(trees: list[Tree], path: bytes, live: str) -> bytes:
    for tree in trees:
        if (node := tree.get(path)) and node.is_file:
            return tree.read(node)
    with suppress(OSError), open(os.path.join(os.fsencode(live), path), "rb") as file:
        return file.read()
    return b""


def _module_files(tree: Tree, folder: bytes, depth: int) -> Iterator[bytes]:
    """A folder without `__init__.py` may be a namespace, with packages below it."""
    for node in tree.listing(folder.rstrip(b"/")):
        name = os.fsdecode(node.path[len(folder) :])
        if not node.is_folder:
            if not depth and name.endswith(".py") and name[:-3].isidentifier():
                yield node.path
        elif name.isidentifier() and name != "node_modules":
            if tree.get(package := node.path + b"/__init__.py"):
                yield package
            elif depth < _DEEPEST:
                yield from _module_files(tree, node.path + b"/", depth + 1)


def _subfolders(tree: Tree, folder: bytes) -> Iterator[bytes]:
    for node in tree.listing(folder.rstrip(b"/")):
        if node.is_folder and not node.path[len(folder) :].startswith((b".", b"test", b"node_modules")):
            yield node.path
