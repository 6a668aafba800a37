"""Set-up trees, kept between runs.

An entry is one file named `<slot>.<key>.<digest of its bytes>`. It appears by a rename and is never
changed, so one that is half built doesn't exist, and one that is damaged no longer fits its name.
"""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from ratchet_tasks.setups.key import SetupKey
from ratchet_tasks.system.digests import digest, file_digest
from ratchet_tasks.system.files import make_ignored_folder, remove
from ratchet_tasks.system.locks import Pause, locked, try_lock
from ratchet_tasks.system.text import plain, some
from ratchet_tasks.trees.hashes import Hashes
from ratchet_tasks.trees.pack import read_archive, write_archive
from ratchet_tasks.trees.tree import Tree

_UNUSED_SECONDS = 30 * 24 * 3600
_ABANDONED_SECONDS = 3600


class _Notes(msgspec.Struct):
    machine: str
    outline: dict[str, str]
    system_links: list[bytes]


class Hit(NamedTuple):
    """The entry isn't removed while `holder` is open."""

    tree: Tree
    foreign: bool
    holder: BinaryIO


@cache
def this_machine() -> str:
    identity = os.uname().nodename.encode(errors="replace")
    with suppress(OSError):
        identity += Path("/etc/machine-id").read_bytes()
    return digest(identity)[:16]


class SetupCache:
    def __init__(self, cache: Path, hashes: Hashes) -> None:
        self._cache = cache
        self._folder = cache / "setups"
        self._hashes = hashes

    def find(self, slot: str, key: SetupKey, path_lengths: range) -> Hit | str:
        """The entry, or why there is none."""
        reasons = []
        for file in self._newest_first(slot):
            try:
                found = self._open(file, key, path_lengths)
            except (OSError, ValueError, OverflowError, MemoryError, msgspec.DecodeError):
                found = "its cache entry is damaged"
            if isinstance(found, Hit):
                with suppress(OSError):
                    (self._folder / slot).touch()
                return found
            reasons.append(found)
        return reasons[0] if reasons else "it is not in the cache"

    def _open(self, file: Path, key: SetupKey, path_lengths: range) -> Hit | str:
        _, stored_key, checksum = file.name.split(".")
        with ExitStack() as stack:
            holder = stack.enter_context(open(file, "rb", buffering=0))
            if not try_lock(holder.fileno(), shared=True) or self._hashes.of_file(bytes(file)) != checksum:
                raise ValueError(file)
            tree, raw_notes = read_archive(bytes(file))
            notes = msgspec.msgpack.decode(raw_notes, type=_Notes)
            if stored_key != key.digest:
                then, now = notes.outline, key.outline()
                changed = sorted(plain(name) for name in then | now if then.get(name) != now.get(name))
                return f"{some(changed) or 'an input'} changed"
            if tree.holds_root and len(tree.root) not in path_lengths:
                return "it holds its own path, and this temp directory has no path of that length"
            if gone := [link for link in notes.system_links if not os.path.exists(link)]:
                return f"it links to {gone[0].decode(errors='replace')}, which is gone"
            stack.pop_all()
            return Hit(tree, notes.machine != this_machine(), holder)

    @contextmanager
    def building(self, slot: str, pause: Pause) -> Iterator[None]:
        """Wait for another run that builds the same setup. A cache that can't be written has no lock."""
        with ExitStack() as stack:
            with suppress(OSError):
                make_ignored_folder(self._cache)
                self._folder.mkdir(exist_ok=True)
                stack.enter_context(locked(self._folder / slot, pause=pause))
                (self._folder / slot).touch()
            yield

    def store(self, slot: str, key: SetupKey, tree: Tree, pack: bytes) -> None:
        links = [n.target for n in tree.nodes if n.target.startswith(b"/") and os.path.exists(n.target)]
        draft = self._folder / f".{os.urandom(6).hex()}.tmp"
        try:
            with open(draft, "xb") as file:
                write_archive(tree, pack, _Notes(this_machine(), key.outline(), links), file)
            entry = self._folder / f"{slot}.{key.digest}.{file_digest(bytes(draft))}"
            self.drop(slot)
            if not entry.exists():
                draft.rename(entry)
        finally:
            with suppress(OSError):
                draft.unlink()

    def entry_names(self, slot: str) -> list[str]:
        return [file.name for file in self._entries(slot)]

    def drop(self, slot: str) -> None:
        for file in self._entries(slot):
            _remove_unless_used(file)

    def tidy(self, slots: Collection[str]) -> None:
        """Drop what no binding of these fixtures asks for any more, and what nobody has used for long."""
        fixtures = {slot.partition("-")[0] for slot in slots}
        for file in self._entries():
            with suppress(OSError):
                slot, age = file.name.partition(".")[0], time.time() - file.stat().st_mtime
                if not slot and age > _ABANDONED_SECONDS:
                    file.unlink()
                elif file.name == slot and slot in slots:
                    for superseded in self._newest_first(slot)[1:]:
                        _remove_unless_used(superseded)
                elif file.name == slot and (slot.partition("-")[0] in fixtures or age > _UNUSED_SECONDS):
                    self.drop(slot)
                    _remove_unless_used(file)

    def _newest_first(self, slot: str) -> list[Path]:
        times = {}
        for file in self._entries(slot):
            with suppress(OSError):
                times[file] = file.stat().st_mtime_ns
        return sorted(times, key=lambda file: -times[file])

    def _entries(self, slot: str | None = None) -> list[Path]:
        try:
            names = sorted(os.listdir(self._folder))
        except OSError:
            return []
        return [self._folder / name for name in names if slot is None or name.startswith(f"{slot}.")]


def clear_cache(cache: Path) -> None:
    """Setups, hermetic passes and parsed files. An entry that a run is using stays."""
    for file in cache.rglob("[!.]*"):
        if file.is_file():
            _remove_unless_used(file)


def _remove_unless_used(file: Path) -> None:
    with suppress(OSError):
        fd = os.open(file, os.O_RDONLY)
        try:
            if try_lock(fd):
                remove(file)
        finally:
            os.close(fd)
