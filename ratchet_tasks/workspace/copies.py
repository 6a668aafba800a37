"""The pool of working copies. It holds about as many as there are workers."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.scratch import Scratch
from ratchet_tasks.workspace.working_copy import WorkingCopy

_LARGE = 2000


def _is_large(tree: Tree) -> bool:
    return len(tree.nodes) >= _LARGE


class Copies:
    def __init__(self, scratch: Scratch, workers: int) -> None:
        self._scratch = scratch
        self._workers = workers
        self._idle: list[WorkingCopy] = []
        self._own: WeakKeyDictionary[WorkingCopy, Tree] = WeakKeyDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, tree: Tree) -> Iterator[WorkingCopy]:
        copy = self._take(tree.base)
        if copy is not None:
            try:
                copy.sync(tree)
            except OSError:
                # Whatever the last case did here is beyond repair, which is not the next one's problem.
                copy.discard()
                copy = None
        if copy is None:
            keeps_length = tree.base.holds_root and not tree.base.any_length
            copy = self.fresh(tree, len(tree.root) if keeps_length else None)
        try:
            yield copy
        finally:
            self.give(copy)

    def fresh(self, tree: Tree, length: int | None = None) -> WorkingCopy:
        folder = self._scratch.new_copy_path(length or self._scratch.usual_path)
        copy = self._new(folder, tree)
        try:
            copy.sync(tree)
        except BaseException:
            copy.discard()
            raise
        return copy

    def _new(self, folder: str, tree: Tree) -> WorkingCopy:
        """This process has one core's worth of time to give, so it looks after one large copy at most."""
        distrust_reads = self._scratch.hides_mapped_writes
        with self._lock:
            own = (copy for copy, first in self._own.items() if _is_large(first) or _is_large(copy.tree))
            if not (_is_large(tree) and any(os.path.exists(copy.side_dir) for copy in own)):
                copy = WorkingCopy(folder, distrust_reads=distrust_reads)
                self._own[copy] = tree
                return copy
        from ratchet_tasks.workspace.subprocess_copy import SubprocessCopy

        return SubprocessCopy(folder, self._scratch.marker, distrust_reads=distrust_reads)

    def close(self) -> None:
        self._discard(self._idle)

    def give(self, copy: WorkingCopy) -> None:
        with self._lock:
            self._idle.append(copy)
            others = [idle for idle in self._idle if idle.tree.base is not copy.tree.base]
            surplus = others[: max(len(others) - self._workers, 0)]
            for idle in surplus:
                self._idle.remove(idle)
        for idle in surplus:
            idle.discard()

    def drop(self, base: Tree) -> None:
        self._discard(list(iter(lambda: self._take(base), None)))

    def _discard(self, copies: list[WorkingCopy]) -> None:
        tended = [threading.Thread(target=copy.discard) for copy in copies if copy not in self._own]
        for thread in tended:
            thread.start()
        for copy in copies:
            if copy in self._own:
                copy.discard()
        for thread in tended:
            thread.join()

    def _take(self, base: Tree) -> WorkingCopy | None:
        with self._lock:
            for copy in reversed(self._idle):
                if copy.tree.base is base:
                    self._idle.remove(copy)
                    return copy
        return None
