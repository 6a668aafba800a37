"""File locks. The kernel drops them when their holder dies, so none is ever stale."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ratchet_tasks.system.errors import Unavailable

Pause = Callable[[float], None]


def try_lock(fd: int, *, shared: bool = False) -> bool:
    try:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def remove_unless_locked(file: Path) -> None:
    with suppress(OSError), open(file, "rb") as opened:
        if try_lock(opened.fileno()):
            file.unlink()


@contextmanager
def locked(
    path: str | Path, *, shared: bool = False, pause: Pause = time.sleep, patience: float = float("inf")
) -> Iterator[None]:
    """Hold a lock on the file. Raises TimeoutError after `patience` seconds of waiting."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        deadline = time.monotonic() + patience
        while not try_lock(fd, shared=shared):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{path} is locked")
            pause(0.01)
        yield
    finally:
        # A command being spawned holds a copy of the descriptor for a moment, so closing is not enough.
        fcntl.flock(fd, fcntl.LOCK_UN)
        os.close(fd)


@contextmanager
def shared_or_exclusive(path: str, *, alone: bool, pause: Pause) -> Iterator[None]:
    """Hold the lock together with others, or alone. While one waits to hold it alone, newcomers wait too."""
    holding = locked(path, shared=not alone, pause=pause)
    with locked(f"{path}.queue", shared=not alone, pause=pause):
        holding.__enter__()
    try:
        yield
    finally:
        holding.__exit__(None, None, None)


def machine_lock(name: str) -> str:
    """A lock file that this user's processes agree on, whatever their TMPDIR."""
    folder = f"/tmp/ratchet-locks-{os.getuid()}"
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if os.lstat(folder).st_uid != os.getuid():
        raise Unavailable(f"{folder} belongs to another user. Remove it.")
    return f"{folder}/{name}"
