"""The modules that some files offer for import, and the names that their projects are published under."""

import os
import re
import sys
from bisect import bisect_left
from contextlib import suppress

from ratchet_tasks.trees.tree import Tree

_PROJECT_FILES = (b"pyproject.toml", b"setup.cfg", b"setup.py")
_SOURCE_FOLDERS = (b"src/", b"lib/", b"python/")
_NAME = re.compile(rb"""(?:^|[(,])\s*name\s*=\s*(?:["']([\w.-]+)["']|([\w.-]+)\s*$)""", re.MULTILINE)
_PROJECT_FILE = re.compile(
    rb"((?:(?!\.|test|node_modules)[^/]+/){1,2})(?:pyproject\.toml|setup\.cfg|setup\.py)"
)
_MODULE = re.compile(rb"(\w+)\.py|((?:\w+/){0,2}\w+)/__init__\.py")


def project_folders(trees: list[Tree]) -> list[bytes]:
    """The root, and the packages of a monorepo. Each but the root ends in a slash."""
    found = (_PROJECT_FILE.fullmatch(node.path) for tree in trees for node in tree.having(*_PROJECT_FILES))
    return sorted({b"", *(match[1] for match in found if match)})


def modules(files: list[bytes], projects: list[bytes]) -> dict[str, str]:
    """The file of each top-level module and package, by its name. `files` are the sorted Python files."""
    packages = {path.removesuffix(b"__init__.py") for path in files if path.endswith(b"__init__.py")}
    found: dict[str, str] = {}
    for source in (project + folder for project in projects for folder in (*_SOURCE_FOLDERS, b"")):
        for file in files[bisect_left(files, source) :] if source not in packages else ():
            if not file.startswith(source):
                break
            # A folder without __init__.py may be a namespace, with packages below it.
            if match := _MODULE.fullmatch(file, len(source)):
                names = (match[1] or match[2]).split(b"/")
                above = (source + b"/".join(names[:depth]) + b"/" for depth in range(1, len(names)))
                if packages.isdisjoint(above) and names[0].decode() not in sys.stdlib_module_names:
                    found.setdefault(b".".join(names).decode(), os.fsdecode(file))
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
