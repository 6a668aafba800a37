"""The pool of working copies. It holds about as many as there are workers."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.scratch import Scratch
from ratchet_tasks.workspace.working_copy import WorkingCopy

_LARGE = 2000


def _is_large(tree: Tree) -> bool:
    return len(tree.nodes) >= _LARGE


class Copies:
    """The pool. A copy that a case gives back is repaired for the next case on the same tree."""

    def __init__(self, scratch: Scratch, workers: int) -> None:
        self._scratch = scratch
        self._workers = workers
        self._idle: list[WorkingCopy] = []
        self._large: WorkingCopy | None = None
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, tree: Tree) -> Iterator[WorkingCopy]:
        copy = self._take(tree.base)
        if copy is not None:
            try:
                copy.sync(tree)
            except OSError:
                # The last case damaged it beyond repair. The next case must not fail for that.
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
        """Python uses one core, so this process handles one large copy, and each other gets its own."""
        distrust_reads = self._scratch.hides_mapped_writes
        with self._lock:
            if not _is_large(tree):
                return WorkingCopy(folder, distrust_reads=distrust_reads)
            if self._large is None or not os.path.exists(self._large.side_dir):
                self._large = WorkingCopy(folder, distrust_reads=distrust_reads)
                return self._large
        from ratchet_tasks.workspace.subprocess_copy import SubprocessCopy

        return SubprocessCopy(folder, self._scratch.marker, distrust_reads=distrust_reads)

    def close(self) -> None:
        self._discard(self._idle)

    def give(self, copy: WorkingCopy) -> None:
        with self._lock:
            self._idle.append(copy)
            if _is_large(copy.tree) and copy.in_process:
                self._large = copy
            others = [idle for idle in self._idle if idle.tree.base is not copy.tree.base]
            surplus = others[: max(len(others) - self._workers, 0)]
            for idle in surplus:
                self._idle.remove(idle)
        for idle in surplus:
            idle.discard()

    def drop(self, base: Tree) -> None:
        self._discard(list(iter(lambda: self._take(base), None)))

    def _discard(self, copies: list[WorkingCopy]) -> None:
        threads = [threading.Thread(target=copy.discard) for copy in copies if not copy.in_process]
        for thread in threads:
            thread.start()
        for copy in copies:
            if copy.in_process:
                copy.discard()
        for thread in threads:
            thread.join()

    def _take(self, base: Tree) -> WorkingCopy | None:
        with self._lock:
            for copy in reversed(self._idle):
                if copy.tree.base is base:
                    self._idle.remove(copy)
                    return copy
        return None
