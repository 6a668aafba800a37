"""Parsed files, kept by content hash so that an unchanged suite loads without its parsers."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.memo import Memo

V = TypeVar("V")


@cache
def _readers_digest() -> bytes:
    """Changes with this package's source, so no release trusts what another parsed."""
    folder = Path(__file__).parent
    sources = sorted(name for name in os.listdir(folder) if name.endswith(".py"))
    return digest(b"".join((folder / name).read_bytes() for name in sources)).encode()


class Parsed(Generic[V]):
    def __init__(self, file: Path, value_type: type[V]) -> None:
        self._memo = Memo(file, value_type)
        self._asked = 0

    def get(self, name: str, data: bytes, parse: Callable[[], V]) -> V:
        self._asked += 1
        key = digest(b"%b%b\0%b" % (_readers_digest(), name.encode(), data))
        value = self._memo.get(key)
        if value is None:
            value = parse()
            self._memo.put(key, value)
        return value

    def save(self) -> None:
        self._memo.save(most=2 * self._asked + 16)
