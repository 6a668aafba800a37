"""A run's folder in the system temp directory, and the sweeping of those that killed runs left."""

import itertools
import mmap
import os
import re
import shutil
import string
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ratchet_tasks.system.files import MIB, remove
from ratchet_tasks.system.git import repository_of
from ratchet_tasks.system.locks import try_lock
from ratchet_tasks.system.orphans import terminate_marked

_NAME = re.compile(r"ratchet-eval-([0-9a-f]{8}|[0-9a-f]{12})")
_DIGITS = string.digits + string.ascii_lowercase
SIDE_DIRS = len(_DIGITS) ** 3
# What the path of a copy adds to that of the temp directory, at the least.
_OWN_PART = len("/ratchet-eval-12345678/123/w")
_LONGEST_NAME = 255
_LEAST_USUAL_PATH = 64
# The path of a socket has a small limit, and a copy's leaves room for a name such as PostgreSQL's.
_LONGEST_USUAL_PATH = (103 if sys.platform == "darwin" else 107) - len("/.s.PGSQL.5432")


def temp_directory(project: Path) -> Path:
    """Never inside the project, where a tool that walks up from a copy would find the live files.

    One with a long path, such as macOS gives each user, yields to /tmp if that is on the same disk.
    """
    chosen, short = Path(os.environ.get("TMPDIR") or tempfile.gettempdir()).resolve(), Path("/tmp").resolve()
    if chosen.is_relative_to(repository_of(project)):
        return short
    if len(bytes(chosen)) + _OWN_PART > _LONGEST_USUAL_PATH or chosen.match("/private/var/folders/*/*/T"):
        with suppress(OSError):
            if chosen.stat().st_dev == short.stat().st_dev and os.access(short, os.W_OK):
                return short
    return chosen


def side_dir_name(number: int) -> str:
    return "".join(_DIGITS[number // len(_DIGITS) ** place % len(_DIGITS)] for place in (2, 1, 0))


def _marker(token: str) -> str:
    return f"RATCHET_OWNER_{token}"


class Scratch:
    """A run's temporary folder. It is locked while the run lives, so that no other run removes it."""

    def __init__(self, project: Path) -> None:
        parent = temp_directory(project)
        _sweep(parent)
        self._lock = None
        while self._lock is None:
            token = os.urandom(4).hex()
            self.folder = f"{parent}/ratchet-eval-{token}"
            os.mkdir(self.folder, 0o700)
            # Another run's sweep can take the folder before we have locked it.
            self._lock = _claim(self.folder)
        self.marker = _marker(token)
        self._numbers, self._copy_numbers = itertools.count(), itertools.count()
        shortest = len(bytes(parent)) + _OWN_PART
        self.path_lengths = range(shortest, shortest + _LONGEST_NAME)
        # Rounded up, so that a tree built here still fits where the temp directory is a little longer.
        rounded = max(_LEAST_USUAL_PATH, -(-shortest // 16) * 16)
        self.usual_path = max(shortest, min(rounded, _LONGEST_USUAL_PATH))
        self.hides_mapped_writes = _hides_mapped_writes(self.folder)

    def new_copy_path(self, length: int) -> str:
        """A path of exactly `length` bytes, so that it can replace another inside a binary file."""
        while True:
            with suppress(FileExistsError):
                os.mkdir(side_dir := f"{self.folder}/{side_dir_name(next(self._copy_numbers))}", 0o700)
                return self.copy_path(side_dir, length)

    def copy_path(self, side_dir: str, length: int) -> str:
        return f"{side_dir}/{'w' * (length - self.path_lengths.start + 1)}"

    def new_folder(self) -> str:
        os.mkdir(folder := f"{self.folder}/{next(self._numbers):x}.d")
        return folder

    def new_file_path(self) -> bytes:
        return os.fsencode(f"{self.folder}/{next(self._numbers):x}.pack")

    def is_full(self, slack: int = MIB) -> bool:
        usage = os.statvfs(self.folder)
        return shutil.disk_usage(self.folder).free < slack or (usage.f_files > 0 and usage.f_favail < 16)

    def close(self) -> None:
        with suppress(OSError):
            remove(Path(self.folder))
        if self._lock is not None:
            os.close(self._lock)


def _hides_mapped_writes(folder: str) -> bool:
    """On tmpfs, a page of a file that is read and then written through mmap moves only the access time."""
    with suppress(OSError), tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"a")
        os.utime(file.fileno(), (0, 0))
        with mmap.mmap(file.fileno(), 1) as page:
            page[0] += 1
        return os.fstat(file.fileno()).st_mtime == 0
    return False


def _claim(folder: str) -> int | None:
    try:
        fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    if try_lock(fd) and os.path.isdir(folder):
        return fd
    os.close(fd)
    return None


def _sweep(parent: Path) -> None:
    for name in os.listdir(parent):
        with suppress(OSError):
            found = _NAME.fullmatch(name)
            if not found or os.lstat(parent / name).st_uid != os.geteuid():
                continue
            if (lock := _claim(f"{parent}/{name}")) is not None:
                try:
                    terminate_marked(_marker(found[1]))
                    remove(parent / name)
                finally:
                    os.close(lock)
