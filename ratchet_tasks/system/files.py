"""Reading with a limit, writing atomically, and removing whatever a command left."""

import os
import resource
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ratchet_tasks.system.errors import Refusal

MIB = 1 << 20
# The second is the most that macOS grants.
_ENOUGH_OPEN_FILES, _MANY_OPEN_FILES = 1024, 10_240


def raise_open_file_limit() -> None:
    """macOS starts with 256, which parallel commands use up. Commands inherit it, so a usual one stays."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _ENOUGH_OPEN_FILES:
        most = _MANY_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MANY_OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def read_limited(path: str | Path, limit: int, label: str) -> bytes:
    try:
        with open(path, "rb") as file:
            # A pipe reports a size of 0.
            size = os.fstat(file.fileno()).st_size or limit
            data = file.read(size + 1) if size <= limit else None
    except OSError as error:
        raise Refusal(f"{label}: can't be read: {error.strerror}.") from None
    if data is None or len(data) > limit:
        raise Refusal(f"{label}: larger than the limit of {limit // MIB} MiB.")
    return data


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends, whole or not at all."""
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError):
            error.filename = str(path)
        raise
    if sync:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_atomic(path: Path, data: bytes, *, sync: bool = True) -> None:
    with replacing(path, sync=sync) as file:
        file.write(data)


def make_ignored_folder(folder: Path) -> None:
    ignore = folder / ".gitignore"
    if not ignore.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_atomic(ignore, b"*\n", sync=False)


def remove(path: bytes | Path) -> None:
    """Remove a file, link or tree. Never follows a link, and opens up read-only folders."""
    try:
        mode = os.lstat(path).st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISDIR(mode):
        os.unlink(path)
        return
    try:
        _remove_folder(path)
    except RecursionError:
        # A runaway command can nest folders deeper than Python can follow.
        os.waitpid(os.posix_spawn("/bin/rm", ("rm", "-rf", "--", path), {}), 0)


def _remove_folder(path: bytes | Path) -> None:
    import shutil

    try:
        shutil.rmtree(path)
    except PermissionError:
        os.chmod(path, 0o700)
        for parent, folders, _ in os.walk(os.fsencode(path)):
            for name in folders:
                if not os.path.islink(folder := os.path.join(parent, name)):
                    os.chmod(folder, 0o700)
        shutil.rmtree(path)


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder.rstrip(b"/") + b"/")


def safe_name(name: str) -> str:
    """One path component that stands for `name`, and that any file system and CI's artifact store take."""
    encoded = name.encode()
    allowed = name.isprintable() and set(name).isdisjoint('/\\":<>|*?')
    if allowed and len(encoded) <= 200 and name not in ("", ".", ".."):
        return name
    from ratchet_tasks.system.digests import digest

    readable = "".join(c if c.isascii() and c.isalnum() else "-" for c in name[:120])
    return f"{readable}-{digest(encoded)[:12]}"
