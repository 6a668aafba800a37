"""Keeping the bytecode that Python and pytest wrote in a copy, for as long as its source is the same."""

import os
import re
import stat
from collections.abc import Collection

from ratchet_tasks.system.files import remove
from ratchet_tasks.trees.tree import Tree, parent_of

PYCACHE = b"__pycache__"
_COMPILED = re.compile(rb"([^.]+)\.[\w.-]+\.pyc")


def prune(root: bytes, tree: Tree, folder: bytes, rewritten: Collection[bytes]) -> bool:
    """Empty a `__pycache__` of all but the bytecode of untouched sources. Returns whether it is still there.

    Python's own test, by size and whole seconds, misses a quick edit. Here a source counts as touched
    when the copy had to write it again, as it does after any change by a case or in the project.
    """
    path, package = b"%b/%b" % (root, folder), tree.get(parent_of(folder))
    if not (package and package.is_folder and os.path.lexists(path)):
        return False
    mode = os.lstat(path).st_mode
    if not stat.S_ISDIR(mode) or (mode & 0o700 != 0o700 and not tree.get(folder)):
        if not tree.get(folder):
            remove(path)
        return False
    for name in os.listdir(path):
        compiled = _COMPILED.fullmatch(name)
        source = folder[: -len(PYCACHE)] + compiled[1] + b".py" if compiled else b"/"
        node = tree.get(source)
        # Not for a source that is a link: a change of its target would go unnoticed.
        if not (node and node.is_file and source not in rewritten) and not tree.get(
            b"%b/%b" % (folder, name)
        ):
            remove(b"%b/%b" % (path, name))
    return True
