"""A project's folder in the temp directory, where working copies and packs wait for its next run.

A copy is `<id>`, `<id>.state` and `<id>.cache`, and belongs to the run that has locked `<id>.lock`.
"""

import os
import shutil
import stat
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.files import MIB, remove
from ratchet_tasks.system.locks import remove_unless_locked, try_lock
from ratchet_tasks.trees.tree import Node
from ratchet_tasks.workspace.scratch import SIDE_DIRS, Scratch, side_dir_name, temp_directory

# The folder's name is as long as that of a run's own, so a copy's path can have the same length in both.
_PREFIX = "ratchet-kept-"
_UNUSED_SECONDS = 7 * 24 * 3600
_MOST_KEPT = 64
_ENTRY_BYTES = 64 * 1024
_WORTH_KEEPING = 500
_LEAST_FREE = 1024 * MIB


def is_worth_keeping(nodes: list[Node]) -> bool:
    """Whether writing these takes a noticeable time."""
    return len(nodes) >= _WORTH_KEEPING or sum(1 + n.size / _ENTRY_BYTES for n in nodes) >= _WORTH_KEEPING


def is_never_kept(node: Node) -> bool:
    """A `.env` file holds secrets, which should lie around no longer than they are needed."""
    return b".env" in node.path.rpartition(b"/")[2] and node.is_file


@cache
def this_boot() -> str:
    """Nothing here is flushed to disk, so what was written before a crash of the machine may be damaged."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    import psutil

    return str(psutil.boot_time())


class Place:
    """The sole right to one copy's files in the kept folder."""

    def __init__(self, stem: str, lock: int) -> None:
        self.stem, self._lock = stem, lock

    @classmethod
    def claim(cls, stem: str) -> "Place | None":
        lock = os.open(f"{stem}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(FileNotFoundError):
            # Its last holder may have removed the file since we opened it.
            if try_lock(lock) and os.path.samestat(os.fstat(lock), os.stat(f"{stem}.lock")):
                os.utime(lock)
                return cls(stem, lock)
        os.close(lock)
        return None

    def release(self) -> None:
        os.close(self._lock)

    def clear(self) -> None:
        """Remove the files, and release it."""
        with suppress(OSError):
            for ending in (".state", "", ".cache", ".lock"):
                remove(Path(self.stem + ending))
        self.release()


class Kept:
    """The kept folder, as one run uses it. It is made when something is first kept."""

    def __init__(self, scratch: Scratch, project: str) -> None:
        self._scratch = scratch
        self.folder = str(_folder_of(Path(scratch.folder).parent, project))

    def is_usable(self) -> bool:
        """Its name can be guessed, so another user may have made it first."""
        with suppress(OSError):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            if _is_ours(self.folder):
                os.utime(self.folder)
                return True
        return False

    def has_room(self) -> bool:
        """On a disk, until it is nearly full. In memory, until half is used."""
        total, _, free = shutil.disk_usage(self._scratch.folder)
        return free >= (total / 2 if self._scratch.hides_mapped_writes else max(_LEAST_FREE, total / 20))

    def stem(self, name: str) -> str:
        """Two names may share one. That only costs time, since what is found there is checked."""
        return f"{self.folder}/{side_dir_name(int(digest(os.fsencode(name)), 16) % SIDE_DIRS)}"

    def claim(self, name: str, most: int) -> Place | None:
        """The first free one of the `most` places for copies of that name."""
        with suppress(OSError):
            for number in range(most if self.is_usable() else 0):
                if place := Place.claim(self.stem(f"{name} {number}")):
                    return place
        return None

    def close(self) -> None:
        """Remove what this project has too much of, and what no project has used for long."""
        _tidy(Path(self.folder), _MOST_KEPT)
        with suppress(OSError):
            for folder in Path(self.folder).parent.glob(f"{_PREFIX}*"):
                if time.time() - folder.lstat().st_mtime > _UNUSED_SECONDS:
                    _tidy(folder, 0)


def remove_kept(project: Path) -> None:
    """All that no run is using."""
    _tidy(_folder_of(temp_directory(project), str(project)), 0)


def _folder_of(temp: Path, project: str) -> Path:
    return temp / f"{_PREFIX}{digest(os.fsencode(f'{os.geteuid()} {project}'))[:8]}"


def _is_ours(folder: str | Path) -> bool:
    info = os.lstat(folder)
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and not info.st_mode & 0o077


def _tidy(folder: Path, most: int) -> None:
    with suppress(OSError):
        groups: dict[str, list[Path]] = {}
        for file in folder.iterdir() if _is_ours(folder) else ():
            groups.setdefault(file.name.partition(".")[0], []).append(file)
        ages = {name: time.time() - max(f.lstat().st_mtime for f in files) for name, files in groups.items()}
        for rank, name in enumerate(sorted(ages, key=ages.__getitem__)):
            if (rank >= most or ages[name] > _UNUSED_SECONDS) and (place := Place.claim(f"{folder}/{name}")):
                for file in groups[name]:
                    if file.suffix in (".pack", ".index", ".tmp"):
                        remove_unless_locked(file)
                place.clear()
        if not most and _is_ours(folder):
            folder.rmdir()
