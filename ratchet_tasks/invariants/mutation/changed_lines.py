"""The lines that a branch wrote."""

import ast
import os
import re
from pathlib import Path

from ratchet_tasks.trees.changes import Changes

_FILE = re.compile(rb"^diff --git ", re.MULTILINE)
_NEW_NAME = re.compile(rb"^\+\+\+ (.*?)\t?$", re.MULTILINE)
_HUNK = re.compile(rb"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def changed_lines(root: Path, commit: str | None) -> dict[str, set[int]]:
    """For each file, the numbers of its lines that the commit lacks. Moving a file changes none."""
    options = ("--unified=0", "--inter-hunk-context=0", "--find-renames", "--ignore-space-at-eol")
    patch = Changes(root, commit).patch(options=options)
    return {
        os.fsdecode(_unquoted(name[1])).removeprefix("b/"): {
            int(start) + offset for start, length in _HUNK.findall(part) for offset in range(int(length or 1))
        }
        for part in _FILE.split(patch)
        if (name := _NEW_NAME.search(part))
    }


def _unquoted(name: bytes) -> bytes:
    """Git writes a name that holds a quote or a control character as a C string."""
    if not name.startswith(b'"'):
        return name
    return str(ast.literal_eval(name.decode("latin-1"))).encode("latin-1")
