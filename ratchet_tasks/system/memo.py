"""A table on disk that only saves time: damage or a read-only folder just empties it."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from ratchet_tasks.system.digests import seal, unseal
from ratchet_tasks.system.files import make_ignored_folder, write_atomic

V = TypeVar("V")


class Memo(Generic[V]):
    """A cache of values by key, in one file that is read on first use and written by `save`."""

    def __init__(self, file: Path, value_type: type[V]) -> None:
        self._file = file
        self._decoder = msgspec.msgpack.Decoder(value_type)
        self._lock = threading.Lock()
        self._stored: dict[str, msgspec.Raw] | None = None
        self._changes: dict[str, msgspec.Raw | None] = {}

    def get(self, key: str) -> V | None:
        with self._lock:
            if self._stored is None:
                self._stored = self._read()
            raw = self._changes.get(key, self._stored.get(key))
        try:
            return None if raw is None else self._decoder.decode(raw)
        except msgspec.DecodeError:
            return None

    def put(self, key: str, value: V | None) -> None:
        """None forgets the key."""
        with self._lock:
            self._changes[key] = None if value is None else msgspec.Raw(msgspec.msgpack.encode(value))

    def save(self, most: int) -> None:
        """Keep the newest `most` entries, including those that another run has saved meanwhile."""
        with self._lock:
            changes = dict(self._changes)
        if not changes:
            return
        entries = [entry for entry in self._read().items() if entry[0] not in changes]
        entries += [(key, raw) for key, raw in changes.items() if raw is not None]
        with suppress(OSError):
            make_ignored_folder(self._file.parent)
            write_atomic(self._file, seal(msgspec.msgpack.encode(dict(entries[-most:]))), sync=False)

    def _read(self) -> dict[str, msgspec.Raw]:
        try:
            return msgspec.msgpack.decode(unseal(self._file.read_bytes()), type=dict[str, msgspec.Raw])
        except (OSError, ValueError, msgspec.DecodeError):
            return {}
