"""Finding, in the output of a failure, the files that the project has and the copy lacks."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator

from ratchet_tasks.system.text import some
from ratchet_tasks.trees.tree import Tree

_LOOKED_AT = 20_000
_MOST_FOLDERS = 20
# A plain word is a name only in quotes, or where a program's message sets it off with colons.
_PATH = re.compile(
    r"""[\w@./+~\[\]-]*[./][\w@./+~\[\]-]*\w|(?<=['"`\u2018])[\w@-]+(?=['"`\u2019])|(?<=: )[\w-]+(?=:)"""
)
_PYTHON_MODULE = re.compile(r"No module named '([\w.]+)'|cannot import name '(\w+)' from [^'\n]*'([\w.]+)'")
_NODE_MODULE = re.compile(
    r"""(?:[Cc]annot find (?:module|package)|Failed to (?:resolve import|load url)) ['"]?([^'"\s]+)"""
)
_PYTHON_FORMS = ("", ".py", ".so", ".*.so")
_NODE_FORMS = ("", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".json")


def hint(output: str, copy: str, tree: Tree, live: str, key: str) -> str | None:
    """A line for the report, if `output` names something that the copy of `tree` would need.

    `key` is the key of the binding that would bring it.
    """
    text = output[-_LOOKED_AT:].replace(f"file://{copy}/", "").replace(f"{copy}/", "")
    paths = [path for path in dict.fromkeys(map(posixpath.normpath, _PATH.findall(text))) if _is_inside(path)]
    # An import is relative to the file that makes it, which the output names too.
    near = dict.fromkeys(posixpath.dirname(path) for path in paths if tree.get(os.fsencode(path)))
    folders = list(dict.fromkeys(["", "src", *near]))[:_MOST_FOLDERS]
    lacking = [
        path
        for path in dict.fromkeys([*_modules(text, folders, live), *paths])
        if _is_inside(path)
        and not tree.get(os.fsencode(path))
        and os.path.lexists(f"{live}/{path}")
        and not os.path.lexists(f"{copy}/{path}")
    ]
    if not lacking:
        return None
    return (
        f"The project has {some(lacking, 3)}, which the copy lacks. Add it to `{key}`, "
        "with the whole path of each file that git ignores, or let `setup` make it."
    )


def _is_inside(path: str) -> bool:
    return path.partition("/")[0] not in ("", ".", "..", ".git", ".ratchet") and "__pycache__" not in path


def _modules(text: str, folders: list[str], live: str) -> Iterator[str]:
    """The project's files for the modules that could not be imported."""
    wanted: list[tuple[str, tuple[str, ...]]] = [
        ((module or f"{package}.{name}").replace(".", "/"), _PYTHON_FORMS)
        for module, name, package in _PYTHON_MODULE.findall(text)
    ]
    for module in _NODE_MODULE.findall(text):
        wanted += [(module, _NODE_FORMS), (f"node_modules/{module}", _NODE_FORMS)]
    for stem, forms in dict.fromkeys(wanted):
        for folder in folders:
            start = glob.escape(posixpath.normpath(posixpath.join(folder, stem)))
            for form in forms:
                yield from glob.glob(start + form, root_dir=live)
