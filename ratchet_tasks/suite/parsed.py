"""Parsed files, kept by content hash so that an unchanged suite loads without its parsers."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any, Generic, TypeVar

import msgspec

from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.memo import Memo

V = TypeVar("V")
_SPARE_ENTRIES = 2000


@cache
def _readers_digest() -> bytes:
    """Changes with this package's source, so no release trusts what another parsed."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return digest(b"".join(source.read_bytes() for source in sources)).encode()


class Parsed(Generic[V]):
    """A cache of parsed files. It is keyed by name, so a call that reads a few files keeps the others."""

    def __init__(self, project: Project, file: Path, value_type: type[V]) -> None:
        self._project = project
        entry_type: Any = GenericAlias(tuple, (str, value_type))
        self._memo: Memo[tuple[str, V]] = Memo(file, entry_type)
        self._asked = 0

    def get(self, name: str, data: bytes, parse: Callable[[], V]) -> V:
        self._asked += 1
        stamp = digest(_readers_digest() + data)
        entry = self._memo.get(name)
        if entry is not None and entry[0] == stamp:
            return entry[1]
        value = parse()
        # CI uploads the cache. An escape or a wrapped line can hide a secret in one form, but not the other.
        if all(self._project.secrets.mask_bytes(form) == form for form in (data, msgspec.json.encode(value))):
            self._memo.put(name, (stamp, value))
        elif entry is not None:
            self._memo.put(name, None)
        return value

    def save(self) -> None:
        self._memo.save(most=self._asked + _SPARE_ENTRIES)
