"""Keeping the uncommitted work that an invariant's command overwrites or deletes in the live project."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.invariants.context import Context
from ratchet_tasks.system import git
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.text import some
from ratchet_tasks.trees.tree import Stamp, stamp_of

# What is read before each command, the smallest files first.
_MOST_BYTES = 256 * MIB


class _Earlier(NamedTuple):
    """A file before the command, with its content if that fitted."""

    path: str
    stamp: Stamp
    data: bytes | None


@contextmanager
def keeping_uncommitted(context: Context, notes: list[str]) -> Iterator[None]:
    """Adds to `notes` what became of the uncommitted files that changed during the block."""
    root = context.project.root
    before = list(_back_up(root))
    try:
        yield
    finally:
        kept, lost = [], []
        for path, _, data in (file for file in before if _has_changed(root, file)):
            if data is None:
                lost.append(path)
            else:
                kept.append(path)
                notes += _keep(context, path, data)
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


def _back_up(root: Path) -> Iterator[_Earlier]:
    found, room = {}, _MOST_BYTES
    for path in _uncommitted(root):
        with suppress(OSError):
            if stat.S_ISREG((status := os.lstat(root / path)).st_mode):
                found[path] = status
    for path, status in sorted(found.items(), key=lambda item: item[1].st_size):
        room -= status.st_size
        with suppress(FileNotFoundError, PermissionError):
            yield _Earlier(path, stamp_of(status), (root / path).read_bytes() if room >= 0 else None)


def _has_changed(root: Path, before: _Earlier) -> bool:
    """A file that was written again with the same bytes has not."""
    file, data = root / before.path, before.data
    with suppress(OSError):
        if stamp_of(os.lstat(file)) == before.stamp:
            return False
        if data is not None and file.is_file() and file.stat().st_size == len(data):
            return file.read_bytes() != data
    return True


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
