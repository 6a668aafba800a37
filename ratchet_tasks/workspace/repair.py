"""Putting the entries of a working copy back as its tree has them."""

import fcntl
import os
import stat
import subprocess
from contextlib import ExitStack, suppress

from ratchet_tasks.system.files import remove
from ratchet_tasks.trees.pack import copy_range
from ratchet_tasks.trees.tree import Node, Tree, parent_of
from ratchet_tasks.workspace import bytecode
from ratchet_tasks.workspace.bytecode import PYCACHE

# An entry's inode and ctime. Any write changes one of them, and a command can't put either back.
Mark = tuple[int, int]
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def place_of(node: Node, root: bytes) -> bytes:
    return b"%b/%b" % (root, node.path) if node.path else root


def _signed(node: Node, path: bytes) -> os.stat_result:
    """On arm64, macOS kills a program whose bytes no longer fit its signature. Only macOS has codesign."""
    os.chmod(path, 0o700)
    with suppress(FileNotFoundError):
        options = ("--force", "--sign", "-", "--preserve-metadata=entitlements")
        subprocess.run(["codesign", *options, path], stdin=subprocess.DEVNULL, capture_output=True)
    os.chmod(path, stat.S_IMODE(node.mode))
    os.utime(path, ns=(node.mtime, node.mtime))
    return os.lstat(path)


class Repair:
    """One pass over the changed entries of a copy. It updates `marks` as it goes.

    With `pycaches`, the copy's known `__pycache__` folders, bytecode is kept and that set is updated.
    """

    def __init__(
        self,
        tree: Tree,
        root: bytes,
        marks: list[Mark],
        owner: tuple[int, int],
        pycaches: set[bytes] | None,
    ) -> None:
        self.tree, self.root, self.pycaches = tree, root, pycaches
        self.marks, self.owner = marks, owner
        self.opened: set[int] = set()
        self.made: set[int] = set()
        self.source = ExitStack()
        self.source_name, self.source_fd = b"", -1

    def run(self, changed: list[int], retimed: list[int]) -> list[int]:
        """`retimed` files need only their time set. Returns the positions that were marked anew."""
        with self.source:
            for position in changed:
                if position not in self.made:
                    self._restore(position)
        retimed = [position for position in retimed if position not in self.made]
        if self.pycaches:
            rewritten = {self.tree.paths[position] for position in self.made}
            self.pycaches -= {
                f for f in self.pycaches if not bytecode.prune(self.root, self.tree, f, rewritten)
            }
        # Deepest first: filling a folder changes its time, and may need a mode that it won't keep.
        for position in [*retimed, *sorted(self.opened, reverse=True)]:
            node, path = self.tree.nodes[position], self._place(position)
            os.chmod(path, stat.S_IMODE(node.mode))
            os.utime(path, ns=(node.mtime, node.mtime))
            self._mark(position, os.lstat(path))
        return [*self.made, *self.opened, *retimed]

    def _place(self, position: int) -> bytes:
        return place_of(self.tree.nodes[position], self.root)

    def _restore(self, position: int) -> None:
        tree, node = self.tree, self.tree.nodes[position]
        if node.is_folder and self._reuse_folder(position):
            return
        if position and (parent := tree.position(parent_of(node.path))) not in self.opened:
            self._open(parent, tree.nodes[parent].mode)
        remove(self._place(position))
        for made in (position, *tree.below(node.path)):
            self._make(made)

    def _reuse_folder(self, position: int) -> bool:
        path, folder = self._place(position), self.tree.paths[position]
        try:
            info = os.lstat(path)
        except FileNotFoundError:
            return False
        if not stat.S_ISDIR(info.st_mode) or (info.st_uid, info.st_gid) != self.owner:
            return False
        self._open(position, info.st_mode)
        if self.pycaches is not None and os.path.basename(folder) == PYCACHE:
            self.pycaches.add(folder)
            return True
        for name in set(os.listdir(path)) - self.tree.names_in(folder):
            if self.pycaches is not None and name == PYCACHE:
                self.pycaches.add(os.path.join(folder, name))
            else:
                remove(b"%b/%b" % (path, name))
        return True

    def _open(self, position: int, mode: int) -> None:
        self.opened.add(position)
        if mode & 0o700 != 0o700:
            os.chmod(self._place(position), 0o700)

    def _make(self, position: int) -> None:
        node, path = self.tree.nodes[position], self._place(position)
        self.made.add(position)
        if node.is_file:
            self._mark(position, self._write(node, path))
            return
        if node.is_folder:
            os.mkdir(path, 0o700)
            self.opened.add(position)
            return
        if stat.S_ISLNK(node.mode):
            os.symlink(
                os.path.join(self.root, node.target).rstrip(b"/") if node.rooted else node.target, path
            )
        else:
            os.mkfifo(path)
            os.chmod(path, stat.S_IMODE(node.mode))
        os.utime(path, ns=(node.mtime, node.mtime), follow_symlinks=False)
        self._mark(position, os.lstat(path))

    def _write(self, node: Node, path: bytes) -> os.stat_result:
        if node.origin != self.source_name:
            self.source.close()
            self.source_name = node.origin
            self.source_fd = self.source.enter_context(self.tree.reading(node.origin))
        is_program = node.mode & 0o100 and node.mode & 0o400
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            if is_program:
                fcntl.flock(fd, fcntl.LOCK_EX)
            done = 0
            for at in node.root_at:
                copy_range(self.source_fd, node.offset + done, at - done, fd)
                os.write(fd, self.root)
                done = at + len(self.tree.root)
            copy_range(self.source_fd, node.offset + done, node.size - done, fd)
            is_mach_o = bool(node.root_at) and os.pread(self.source_fd, 4, node.offset) in _MACH_O
            os.fchmod(fd, stat.S_IMODE(node.mode))
            os.utime(fd, ns=(node.mtime, node.mtime))
            info = os.fstat(fd)
        finally:
            os.close(fd)
        if is_program:
            # A command that another thread is spawning holds our descriptor for a moment, and until it
            # lets go, running this file fails with "Text file busy". The lock lasts exactly that long.
            with open(path, "rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                fcntl.flock(file, fcntl.LOCK_UN)
        return _signed(node, path) if is_mach_o else info

    def _mark(self, position: int, info: os.stat_result) -> None:
        self.marks[position] = info.st_ino, info.st_ctime_ns
