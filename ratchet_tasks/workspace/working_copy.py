"""A folder that is made equal to a tree once, and after each use only where it was changed."""

import fcntl
import os
import stat
import subprocess
import threading
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress

from ratchet_tasks.system.files import MIB, remove
from ratchet_tasks.trees.pack import copy_range
from ratchet_tasks.trees.tree import Node, Tree, parent_of

# Threads that each make thousands of short system calls lose more time on the GIL than they gain.
_ONE_AT_A_TIME = threading.Lock()
_MANY = 32
_UNKNOWN = (-1, -1)
# The time to make one entry, and to wait for the file system's clock, each as the bytes written meanwhile.
_ENTRY_COST, _TICK_COST = 64 * 1024, 2 * MIB
_LONGEST_TICK_MS = 20
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class WorkingCopy:
    """A copy of a tree in `folder`. Its parent, `side_dir`, is this copy's own place for side files.

    With `distrust_reads`, a file that was read counts as changed.
    """

    in_process = True

    def __init__(self, folder: str, *, distrust_reads: bool = False) -> None:
        self._distrust_reads = distrust_reads
        self.folder = folder
        self.side_dir = os.path.dirname(folder)
        self.tree = Tree.empty()
        self._root = os.fsencode(folder)
        self._paths = [self._root]
        self._stamps = [_UNKNOWN]
        os.makedirs(self.side_dir, 0o700, exist_ok=True)
        info = os.stat(self.side_dir)
        self._owner, self._side_dir_inode = (info.st_uid, info.st_gid), info.st_ino

    def sync(self, tree: Tree) -> None:
        """Make the folder one that can't be told from a fresh copy of the tree."""
        self._clear_side_dir()
        if tree is not self.tree:
            self._switch(tree)
        changed = self.changed()
        with _one_at_a_time(len(changed)):
            stamped = _Repair(self, self._paths, self._stamps, self._owner).run(changed)
        self._forget_racy(stamped)

    def adopt(self, tree: Tree) -> None:
        """Become a copy of `tree`, which was just read from this folder, without writing anything."""
        self.tree = Tree.empty()
        self._stamps = [_UNKNOWN]
        self._switch(tree)
        for position, node in enumerate(tree.nodes):
            with suppress(OSError):
                info = os.lstat(self._paths[position])
                # pnpm and uv link files from a shared store, and a write would go through to it.
                if (
                    node.is_file
                    and info.st_nlink == 1
                    and (info.st_mode, info.st_size) == (node.mode, node.size)
                ):
                    self._stamps[position] = info.st_ino, info.st_ctime_ns
        self._forget_racy(list(range(len(tree.nodes))))

    def changed(self) -> list[int]:
        """The positions of the entries that may differ from the tree."""
        lstat, positions, distrust_reads = os.lstat, [], self._distrust_reads
        with _one_at_a_time(len(self._stamps)):
            for position, stamp in enumerate(self._stamps):
                try:
                    if stamp is not _UNKNOWN:
                        info = lstat(self._paths[position])
                        same = info.st_ctime_ns == stamp[1] and info.st_ino == stamp[0]
                        if same and not (distrust_reads and _was_read(info)):
                            continue
                except OSError:
                    pass
                positions.append(position)
        return positions

    def discard(self) -> None:
        with suppress(OSError), _one_at_a_time(len(self._stamps)):
            remove(os.fsencode(self.side_dir))

    def _clear_side_dir(self) -> None:
        info = os.lstat(self.side_dir)
        if info.st_ino != self._side_dir_inode or not stat.S_ISDIR(info.st_mode):
            raise NotADirectoryError(f"{self.side_dir} was replaced")
        if info.st_mode & 0o777 != 0o700:
            os.chmod(self.side_dir, 0o700)
        for name in os.listdir(self.side_dir):
            if (path := f"{self.side_dir}/{name}") != self.folder:
                remove(os.fsencode(path))

    def _switch(self, tree: Tree) -> None:
        kept = {
            node: stamp for node, stamp in zip(self.tree.nodes, self._stamps, strict=True) if node.is_file
        }
        self._stamps = [kept.get(node, _UNKNOWN) for node in tree.nodes]
        self._paths = [b"%b/%b" % (self._root, node.path) if node.path else self._root for node in tree.nodes]
        self.tree = tree

    def _forget_racy(self, positions: list[int]) -> None:
        """Distrust entries made in this tick of the file system's clock: a write now would keep ctime."""
        for _ in range(_LONGEST_TICK_MS if positions else 0):
            positions = self._racy(positions)
            # Linux 6.13 and later give a finer time to a file whose time was just asked for.
            if any(self.tree.nodes[position].is_file for position in positions):
                positions = self._racy(positions)
            if sum(self.tree.nodes[position].size + _ENTRY_COST for position in positions) < _TICK_COST:
                break
            # Without the wait, a large file would be distrusted, and so written again, for every case.
            time.sleep(0.001)
        for position in positions:
            self._stamps[position] = _UNKNOWN

    def _racy(self, positions: list[int]) -> list[int]:
        os.utime(self.side_dir)
        now = os.stat(self.side_dir).st_ctime_ns
        return [position for position in positions if self._stamps[position][1] >= now]


def _one_at_a_time(entries: int) -> AbstractContextManager[object]:
    return _ONE_AT_A_TIME if entries > _MANY else nullcontext()


def _was_read(info: os.stat_result) -> bool:
    """Each file is written with its access time equal to its mtime."""
    return info.st_atime_ns != info.st_mtime_ns and stat.S_ISREG(info.st_mode)


def _signed(node: Node, path: bytes) -> os.stat_result:
    """On arm64, macOS kills a program whose bytes no longer fit its signature. Only macOS has codesign."""
    os.chmod(path, 0o700)
    with suppress(FileNotFoundError):
        options = ("--force", "--sign", "-", "--preserve-metadata=entitlements")
        subprocess.run(["codesign", *options, path], stdin=subprocess.DEVNULL, capture_output=True)
    os.chmod(path, stat.S_IMODE(node.mode))
    os.utime(path, ns=(node.mtime, node.mtime))
    return os.lstat(path)


class _Repair:
    """One pass that puts the changed entries of a copy back as its tree has them."""

    def __init__(
        self, copy: WorkingCopy, paths: list[bytes], stamps: list[tuple[int, int]], owner: tuple[int, int]
    ) -> None:
        self.tree, self.root = copy.tree, paths[0]
        self.paths, self.stamps, self.owner = paths, stamps, owner
        self.opened: set[int] = set()
        self.made: set[int] = set()
        self.source = ExitStack()
        self.source_name, self.source_fd = b"", -1

    def run(self, changed: list[int]) -> list[int]:
        """Returns the positions that were stamped anew."""
        with self.source:
            for position in changed:
                if position not in self.made:
                    self._restore(position)
        # Deepest first: filling a folder changes its time, and may need a mode that it won't keep.
        for position in sorted(self.opened, reverse=True):
            node, path = self.tree.nodes[position], self.paths[position]
            os.chmod(path, stat.S_IMODE(node.mode))
            os.utime(path, ns=(node.mtime, node.mtime))
            self._stamp(position, os.lstat(path))
        return [*self.made, *self.opened]

    def _restore(self, position: int) -> None:
        node, path = self.tree.nodes[position], self.paths[position]
        if node.is_folder and self._reuse_folder(position):
            return
        if position and (parent := self.tree.index[parent_of(node.path)]) not in self.opened:
            self._open(parent, self.tree.nodes[parent].mode)
        remove(path)
        pending = [position]
        while pending:
            position = pending.pop()
            self._make(position)
            pending += self.tree.children.get(self.tree.nodes[position].path, {}).values()

    def _reuse_folder(self, position: int) -> bool:
        path = self.paths[position]
        try:
            info = os.lstat(path)
        except FileNotFoundError:
            return False
        if not stat.S_ISDIR(info.st_mode) or (info.st_uid, info.st_gid) != self.owner:
            return False
        self._open(position, info.st_mode)
        expected = self.tree.children[self.tree.nodes[position].path]
        for name in os.listdir(path):
            if name not in expected:
                remove(b"%b/%b" % (path, name))
        return True

    def _open(self, position: int, mode: int) -> None:
        self.opened.add(position)
        if mode & 0o700 != 0o700:
            os.chmod(self.paths[position], 0o700)

    def _make(self, position: int) -> None:
        node, path = self.tree.nodes[position], self.paths[position]
        self.made.add(position)
        if node.is_file:
            self._stamp(position, self._write(node, path))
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
        self._stamp(position, os.lstat(path))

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

    def _stamp(self, position: int, info: os.stat_result) -> None:
        self.stamps[position] = info.st_ino, info.st_ctime_ns
