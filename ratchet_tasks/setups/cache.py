"""Set-up trees, kept between runs.

An entry is one file named `<slot>.<key>.<digest of its bytes>`. It appears by a rename and is never
changed, so one that is half built doesn't exist, and one that is damaged no longer fits its name.
The file `<slot>` is locked while the setup is built, and lists its keys, the last used first.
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
from ratchet_tasks.system.files import make_ignored_folder
from ratchet_tasks.system.locks import Pause, locked, remove_unless_locked, try_lock
from ratchet_tasks.system.text import plain, some
from ratchet_tasks.trees.hashes import Hashes
from ratchet_tasks.trees.pack import read_archive, write_archive
from ratchet_tasks.trees.tree import Tree

_ENTRIES_KEPT = 4
_UNUSED_SECONDS = 30 * 24 * 3600
_ABANDONED_SECONDS = 3600


class _Notes(msgspec.Struct):
    """What an entry records beside its tree."""

    machine: str
    outline: dict[str, str]
    system_links: list[bytes]
    outside_packages: dict[bytes, str] = {}


class Hit(NamedTuple):
    """A usable entry. It isn't removed while `holder` is open."""

    tree: Tree
    foreign: bool
    holder: BinaryIO


class NoEntry(Exception):
    """The cache has no usable entry. The message says why."""


@cache
def this_machine() -> str:
    identity = os.uname().nodename.encode(errors="replace")
    with suppress(OSError):
        identity += Path("/etc/machine-id").read_bytes()
    return digest(identity)[:16]


class SetupCache:
    """The folder of entries. A setup has a slot in it, with an entry for each of its last few keys."""

    def __init__(self, cache: Path, hashes: Hashes) -> None:
        self._cache = cache
        self._folder = cache / "setups"
        self._hashes = hashes

    def find(self, slot: str, key: SetupKey, path_lengths: range) -> Hit:
        """Raises NoEntry."""
        if not (entries := self._last_used_first(slot)):
            raise NoEntry("it is not in the cache")
        # Without a match, the entry that was used last tells what has changed.
        file = next((file for file in entries if _key_of(file) == key.digest), entries[0])
        try:
            hit = self._open(file, key, path_lengths)
        except (OSError, ValueError, OverflowError, MemoryError, msgspec.DecodeError):
            raise NoEntry("its cache entry is damaged") from None
        self._note_use(slot, key)
        return hit

    def _open(self, file: Path, key: SetupKey, path_lengths: range) -> Hit:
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
                raise NoEntry(f"{some(changed) or 'an input'} changed")
            if len(tree.root) not in path_lengths and tree.holds_root:
                raise NoEntry("it holds its own path, and this temp directory has no path of that length")
            if gone := [link for link in notes.system_links if not os.path.exists(link)]:
                raise NoEntry(f"it links to {gone[0].decode(errors='replace')}, which is gone")
            for folder, listing in notes.outside_packages.items():
                if _listing(folder) != listing:
                    raise NoEntry(f"the packages in {folder.decode(errors='replace')} changed")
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

    def store(
        self, slot: str, key: SetupKey, tree: Tree, pack: bytes, package_folders: Collection[bytes] = ()
    ) -> None:
        """The entry holds only while the same Python packages are installed in `package_folders`."""
        links = [n.target for n in tree.nodes if n.target.startswith(b"/") and os.path.exists(n.target)]
        notes = _Notes(this_machine(), key.outline(), links, {f: _listing(f) for f in package_folders})
        draft = self._folder / f".{os.urandom(6).hex()}.tmp"
        try:
            with open(draft, "xb") as file:
                write_archive(tree, pack, notes, file)
            entry = self._folder / f"{slot}.{key.digest}.{file_digest(bytes(draft))}"
            self.drop(f"{slot}.{key.digest}")
            if not entry.exists():
                draft.rename(entry)
            self._note_use(slot, key)
        finally:
            with suppress(OSError):
                draft.unlink()

    def entry_names(self, slot: str) -> list[str]:
        return [file.name for file in self._entries(slot)]

    def drop(self, prefix: str) -> None:
        """Remove the entries of a slot, or of `<slot>.<key>`."""
        for file in self._entries(prefix):
            remove_unless_locked(file)

    def tidy(self, slots: Collection[str]) -> None:
        """Keep the last few entries of each slot in use, and the last few other slots of its fixture.

        Those belong to other branches. The slots of other fixtures go when nobody has used them for long.
        """
        ages = {}
        for file in self._entries():
            with suppress(OSError):
                ages[file] = time.time() - file.stat().st_mtime
        spare = {slot.partition("-")[0]: _ENTRIES_KEPT for slot in slots}
        for file in sorted(ages, key=ages.__getitem__):
            slot, fixture = file.name, file.name.partition("-")[0]
            if file.name.startswith(".") and ages[file] > _ABANDONED_SECONDS:
                remove_unless_locked(file)
            elif "." not in slot:
                if fixture in spare and slot not in slots:
                    spare[fixture] -= 1
                if slot in slots or (spare.get(fixture, 1) > 0 and ages[file] <= _UNUSED_SECONDS):
                    self._trim(slot)
                else:
                    self.drop(slot)
                    remove_unless_locked(file)

    def _trim(self, slot: str) -> None:
        keys: set[str] = set()
        for file in self._last_used_first(slot):
            if _key_of(file) in keys or len(keys) == _ENTRIES_KEPT:
                remove_unless_locked(file)
            else:
                keys.add(_key_of(file))

    def _note_use(self, slot: str, key: SetupKey) -> None:
        keys = list(dict.fromkeys([key.digest, *self._keys(slot)]))
        with suppress(OSError):
            (self._folder / slot).write_text("\n".join(keys[:_ENTRIES_KEPT]))

    def _keys(self, slot: str) -> list[str]:
        try:
            return (self._folder / slot).read_text().split()
        except (OSError, ValueError):
            return []

    def _last_used_first(self, slot: str) -> list[Path]:
        """Of two entries with one key, the newer comes first."""
        ranks, order = {key: rank for rank, key in enumerate(self._keys(slot))}, {}
        for file in self._entries(slot):
            with suppress(OSError):
                order[file] = ranks.get(_key_of(file), len(ranks)), -file.stat().st_mtime_ns
        return sorted(order, key=order.__getitem__)

    def _entries(self, prefix: str | None = None) -> list[Path]:
        try:
            names = sorted(os.listdir(self._folder))
        except OSError:
            return []
        return [self._folder / name for name in names if prefix is None or name.startswith(f"{prefix}.")]


def _key_of(entry: Path) -> str:
    return entry.name.split(".")[1]


def _listing(folder: bytes) -> str:
    """Each installed package has a folder here that is named with its version."""
    try:
        return digest(b"/".join(sorted(name for name in os.listdir(folder) if name != b"__pycache__")))
    except OSError:
        return ""


def clear_cache(cache: Path) -> None:
    """Setups, hermetic passes and parsed files. An entry that a run is using stays."""
    for file in cache.rglob("[!.]*"):
        if file.is_file():
            remove_unless_locked(file)
