"""Pointing the base's tests at a Python or JavaScript module that the branch renamed or moved."""

import os
import re
from collections.abc import Iterable

_SOURCE = re.compile(r"(.*?)(?:/__init__|/index)?\.(?:py|[cm]?[jt]sx?)")
_NAMES_A_MODULE = re.compile(rb"^\s*(?:from|import)\b|\bfrom [\"']|\b(?:require|import|mock|patch|setattr)\(")
_QUOTED = rb""""[^"]*"|'[^']*'|`[^`]*`"""


class MovedModules:
    """The source files that a branch removed and added, as the names by which a test imports them."""

    def __init__(self, removed: Iterable[str], added: Iterable[str]) -> None:
        old, new = _modules(removed), _modules(added)
        self.any = bool(old and new)
        self._gone = re.compile(rb"\b%b\b" % _one_of(module[-1] for module in old))
        name = _one_of(name for module in (*old, *new) for name in module)
        self._path = rb"\b%b(?:[./]%b)*\b" % (name, name)

    def follow(self, old: bytes, new: bytes) -> bytes:
        """The base's test, with each line of the branch's that differs only in a moved module's name."""
        kept, lines = set(new.splitlines(keepends=True)), old.splitlines(keepends=True)
        added = {self._without_names(line): line for line in sorted(kept.difference(lines))}
        return b"".join(
            added.get(self._without_names(line), line)
            if line not in kept and self._gone.search(line)
            else line
            for line in lines
        )

    def _without_names(self, line: bytes) -> bytes:
        """Outside an import or a mock, a string may be an expected value, which must stay the base's."""
        if _NAMES_A_MODULE.search(line):
            return re.sub(self._path, b"\0", line)
        return re.sub(rb"(%b)|%b(?=\.)" % (_QUOTED, self._path), lambda found: found[1] or b"\0", line)


def is_module(path: str) -> bool:
    return bool(_SOURCE.fullmatch(path))


def _modules(paths: Iterable[str]) -> list[list[bytes]]:
    return [os.fsencode(found[1]).split(b"/") for path in paths if (found := _SOURCE.fullmatch(path))]


def _one_of(names: Iterable[bytes]) -> bytes:
    return b"(?:%b)" % b"|".join(map(re.escape, sorted(set(names), reverse=True)))
