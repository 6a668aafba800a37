"""Keeping the uncommitted work that an invariant's command overwrites or deletes in the live project."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ratchet_tasks.invariants.context import Context
from ratchet_tasks.system import git
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.text import some

# What is set aside before each command, the smallest files first.
_MOST_BYTES = 256 * MIB


class _Earlier(NamedTuple):
    """A file before the command. `offset` is where its bytes lie in the backup, if they fitted."""

    path: str
    status: os.stat_result
    offset: int | None


@contextmanager
def keeping_uncommitted(context: Context, notes: list[str]) -> Iterator[None]:
    """Adds to `notes` what became of the uncommitted files that changed during the block."""
    root = context.project.root
    with tempfile.TemporaryFile(dir=context.host().scratch.folder) as backup:
        before = _back_up(root, backup)
        try:
            yield
        finally:
            kept, lost = [], []
            for file in before:
                if not _may_have_changed(root / file.path, file.status):
                    continue
                if file.offset is None:
                    lost.append(file.path)
                elif not _holds(root / file.path, data := _read(backup, file)):
                    kept.append(file.path)
                    notes += _keep(context, file.path, data)
            if kept:
                folder = context.artifacts.below("overwritten").prefix
                notes.insert(0, f"The earlier content of {_listed(kept)} is in {folder}/.")
            if lost:
                notes.append(f"The earlier content of {_listed(lost)} was too large to keep.")


def _uncommitted(root: Path) -> list[str]:
    try:
        changed = git.changed_files(root)
    except git.GitError:
        changed = None
    # Where git can't tell, any file may be the only copy.
    return (git.files_by_ignore_rules(root) or []) if changed is None else changed


def _back_up(root: Path, backup: BinaryIO) -> list[_Earlier]:
    found = []
    for path in _uncommitted(root):
        with suppress(OSError):
            if stat.S_ISREG((status := os.lstat(root / path)).st_mode):
                found.append((path, status))
    before = []
    for path, status in sorted(found, key=lambda item: item[1].st_size):
        offset = backup.tell() if backup.tell() + status.st_size <= _MOST_BYTES else None
        with suppress(FileNotFoundError, PermissionError):
            if offset is not None:
                backup.write((root / path).read_bytes())
            before.append(_Earlier(path, status, offset))
    return before


def _may_have_changed(file: Path, before: os.stat_result) -> bool:
    try:
        now = os.lstat(file)
    except OSError:
        return True
    return (now.st_ino, now.st_size, now.st_ctime_ns) != (before.st_ino, before.st_size, before.st_ctime_ns)


def _read(backup: BinaryIO, file: _Earlier) -> bytes:
    backup.seek(file.offset or 0)
    return backup.read(file.status.st_size)


def _holds(file: Path, data: bytes) -> bool:
    return file.is_file() and file.stat().st_size == len(data) and file.read_bytes() == data


def _keep(context: Context, path: str, data: bytes) -> list[str]:
    """Runs get uploaded, so a file that holds a secret is masked there, and kept whole in a private place."""
    masked, label = context.project.secrets.mask_bytes(data), context.project.label(path)
    folder, _, name = f"overwritten/{label}".rpartition("/")
    if context.artifacts.below(folder).keep(name, masked) and masked == data:
        return []
    fd, private = tempfile.mkstemp(prefix="ratchet-kept-")
    with open(fd, "wb") as file:
        file.write(data)
    return [f"The run can't hold all of {label}, so its exact earlier content is in {private}."]


def _listed(paths: list[str]) -> str:
    return some(sorted(os.fsencode(path).decode(errors="replace") for path in paths), 20)
