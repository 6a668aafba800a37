"""A folder that is made equal to a tree once, and after each use only where it was changed."""

import os
import stat
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import compress, count
from operator import ne
from pathlib import Path

import msgspec

from ratchet_tasks.system.digests import file_digest
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB, remove
from ratchet_tasks.trees.tree import Node, Tree, parent_of
from ratchet_tasks.workspace.kept import Place, is_never_kept, this_boot
from ratchet_tasks.workspace.repair import Mark, Repair, place_of

# Threads that each make thousands of short system calls lose more time on the GIL than they gain.
_ONE_AT_A_TIME = threading.Lock()
_MANY = 32
_UNKNOWN = (-1, -1)
# The time to make one entry, and to wait for the file system's clock, each as the bytes written meanwhile.
_ENTRY_COST, _TICK_COST = 64 * 1024, 2 * MIB
_LONGEST_TICK_MS = 20


class _State(msgspec.Struct, array_like=True, gc=False):
    """What a kept copy holds, for the run that uses it next."""

    boot: str
    folder: bytes
    root: bytes
    nodes: list[Node]
    marks: list[Mark]
    pycaches: set[bytes]


class WorkingCopy:
    """A copy of a tree in `folder`. Its parent, `side_dir`, is this copy's own place for side files.

    With `distrust_reads`, a file that was read counts as changed. A `warm` copy keeps Python's bytecode.
    One that is `kept_as` a name is kept for the next run, if a `place` was free for it.
    """

    in_process = True

    def __init__(self, folder: str, *, distrust_reads: bool = False, warm: bool = False) -> None:
        self._distrust_reads, self.warm = distrust_reads, warm
        self.kept_as: str | None = None
        self.place: Place | None = None
        self.is_closed = False
        self.tree = Tree.empty()
        self._marks = [_UNKNOWN]
        self._pycaches: set[bytes] = set()
        self._settle_in(folder)

    @property
    def cache_dir(self) -> str:
        """A folder that lasts as long as the copy, for caches that check their entries by content."""
        os.makedirs(folder := f"{self.side_dir}.cache", exist_ok=True)
        return folder

    def sync(self, tree: Tree) -> None:
        """Make the folder one that can't be told from a fresh copy of the tree."""
        self._clear_side_dir()
        retimed = self._switch(tree) if tree is not self.tree else []
        changed = self.changed()
        with _one_at_a_time(len(changed) + len(retimed)):
            repair = Repair(tree, self._root, self._marks, self._owner, self._pycaches if self.warm else None)
            marked = repair.run(changed, retimed)
        self._forget_racy(marked)

    def adopt(self, tree: Tree) -> None:
        """Become a copy of `tree`, which was just read from this folder, without writing anything."""
        self.tree, self._marks = tree, [_UNKNOWN] * len(tree.nodes)
        is_moved = tree.root != self._root
        for position, node in enumerate(tree.nodes):
            with suppress(OSError):
                info = os.lstat(place_of(node, self._root))
                # pnpm and uv link files from a shared store, and a write would go through to it.
                is_own = node.is_file and info.st_nlink == 1 and not (is_moved and node.root_at)
                if is_own and (info.st_mode, info.st_size) == (node.mode, node.size):
                    self._marks[position] = info.st_ino, info.st_ctime_ns
        self._forget_racy(list(range(len(tree.nodes))))

    def move(self, folder: str) -> None:
        """To another side_dir, in place of what is there. `adopt` must follow."""
        old, old_side_dir = self.folder, self.side_dir
        remove(Path(folder).parent)
        self._settle_in(folder)
        os.rename(old, folder)
        remove(Path(old_side_dir))

    def changed(self) -> list[int]:
        """The positions of the entries that may differ from the tree."""
        try:
            root = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            return list(range(len(self._marks)))
        lstat, positions, distrust_reads = os.lstat, [], self._distrust_reads
        try:
            with _one_at_a_time(len(self._marks)):
                for position, path, mark in zip(count(), self.tree.paths, self._marks):
                    try:
                        if mark is not _UNKNOWN:
                            info = lstat(path or b".", dir_fd=root)
                            same = info.st_ctime_ns == mark[1] and info.st_ino == mark[0]
                            if same and not (distrust_reads and self._was_read(path, info)):
                                continue
                    except OSError:
                        pass
                    positions.append(position)
        finally:
            os.close(root)
        return positions

    def load(self) -> None:
        """Learn what an earlier run left here. Without that, the next `sync` writes everything."""
        with suppress(OSError, msgspec.DecodeError):
            state = msgspec.msgpack.decode(Path(f"{self.side_dir}.state").read_bytes(), type=_State)
            if (state.boot, state.folder) == (this_boot(), self._root):
                self.tree, self._marks = Tree(state.nodes, {}, state.root), state.marks
                self._pycaches = state.pycaches

    def save(self) -> None:
        """Undo what the last case did, and note what is here for the next run."""
        self.sync(self.tree)
        for position, node in enumerate(self.tree.nodes):
            if node.origin and not node.digest:
                self._marks[position] = _UNKNOWN
        for node in filter(is_never_kept, self.tree.having(b".env")):
            remove(place_of(node, self._root))
        state = _State(this_boot(), self._root, self.tree.root, self.tree.nodes, self._marks, self._pycaches)
        # ext4 writes a file to the disk at once when it replaces another. A partial one fails to decode.
        remove(file := Path(f"{self.side_dir}.state"))
        file.write_bytes(msgspec.msgpack.encode(state))

    def close(self, *, keep: bool = False) -> None:
        """Remove the copy, unless it has a place and is to be kept there."""
        place, self.place, self.is_closed = self.place, None, True
        if keep and place:
            with suppress(OSError, Unavailable):
                self.save()
                return place.release()
        self.remove_files()
        return place.clear() if place else None

    def remove_files(self) -> None:
        with suppress(OSError), _one_at_a_time(len(self._marks)):
            remove(os.fsencode(self.side_dir))

    def _settle_in(self, folder: str) -> None:
        self.folder, self.side_dir, self._root = folder, os.path.dirname(folder), os.fsencode(folder)
        os.makedirs(self.side_dir, 0o700, exist_ok=True)
        info = os.stat(self.side_dir)
        self._owner, self._side_dir_inode = (info.st_uid, info.st_gid), info.st_ino

    def _clear_side_dir(self) -> None:
        info = os.lstat(self.side_dir)
        if info.st_ino != self._side_dir_inode or not stat.S_ISDIR(info.st_mode):
            raise NotADirectoryError(f"{self.side_dir} was replaced")
        if info.st_mode & 0o777 != 0o700:
            os.chmod(self.side_dir, 0o700)
        for name in os.listdir(self.side_dir):
            if (path := f"{self.side_dir}/{name}") != self.folder:
                remove(os.fsencode(path))

    def _switch(self, tree: Tree) -> list[int]:
        """Keep the marks of what the two trees share. Returns the files that differ only in their time."""
        old, self.tree, retimed = self.tree, tree, []
        before: list[Node | None] = list(old.nodes)
        if old.paths != tree.paths:
            old_positions = dict(zip(old.paths, count()))
            positions = list(map(old_positions.get, tree.paths))
            before = [None if position is None else old.nodes[position] for position in positions]
            self._marks = [_UNKNOWN if position is None else self._marks[position] for position in positions]
            for folder in {parent_of(path) for path in old_positions.keys() - tree.paths}:
                if tree.get(folder):
                    self._marks[tree.position(folder)] = _UNKNOWN
        for position in compress(count(), map(ne, before, tree.nodes)):
            was, node = before[position], tree.nodes[position]
            is_same = was and node.digest and (was.content, was.root_at) == (node.content, node.root_at)
            if not (was and is_same) or (node.root_at and old.root != tree.root):
                self._marks[position] = _UNKNOWN
            elif was.mtime != node.mtime:
                retimed.append(position)
        return retimed

    def _was_read(self, path: bytes, info: os.stat_result) -> bool:
        """Each file is written with its access time equal to its mtime."""
        if info.st_atime_ns == info.st_mtime_ns or not stat.S_ISREG(info.st_mode):
            return False
        # Writing a source again would cost its bytecode, so its bytes are compared.
        node = self.warm and path.endswith(b".py") and self.tree.get(path)
        return not node or file_digest(place_of(node, self._root)) != node.digest

    def _forget_racy(self, positions: list[int]) -> None:
        """Distrust entries made in this tick of the file system's clock: a write now would keep ctime."""
        for _ in range(_LONGEST_TICK_MS if positions else 0):
            positions = self._racy(positions)
            # Linux 6.13 and later give a finer time to a file whose time was just asked for.
            if any(self.tree.nodes[position].is_file for position in positions):
                positions = self._racy(positions)
            cost = sum(self.tree.nodes[position].size + _ENTRY_COST for position in positions)
            if not positions or (cost < _TICK_COST and not self.warm):
                break
            # Without the wait, a large file would be distrusted, and so written again, for every case.
            time.sleep(0.001)
        for position in positions:
            self._marks[position] = _UNKNOWN

    def _racy(self, positions: list[int]) -> list[int]:
        os.utime(self.side_dir)
        now = os.stat(self.side_dir).st_ctime_ns
        return [position for position in positions if self._marks[position][1] >= now]


def _one_at_a_time(entries: int) -> AbstractContextManager[object]:
    return _ONE_AT_A_TIME if entries > _MANY else nullcontext()
