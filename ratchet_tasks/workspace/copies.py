"""The pool of working copies. It holds about as many as there are workers."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.kept import Kept, Place, is_worth_keeping
from ratchet_tasks.workspace.scratch import Scratch
from ratchet_tasks.workspace.working_copy import WorkingCopy

_LARGE = 2000


def _is_large(tree: Tree) -> bool:
    return len(tree.nodes) >= _LARGE


class Copies:
    """The pool. A copy that a case gives back is repaired for the next case on the same tree.

    A tree that is given a `name` has its copies kept for the next run.
    """

    def __init__(self, scratch: Scratch, kept: Kept, workers: int) -> None:
        self._scratch, self._kept = scratch, kept
        self._workers = workers
        self._idle: list[WorkingCopy] = []
        self._large: WorkingCopy | None = None
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, tree: Tree, name: str | None = None, *, warm: bool = False) -> Iterator[WorkingCopy]:
        copy = self._take(tree.base, name, warm)
        if copy is not None and not self._repaired(copy, tree):
            copy = None
        if copy is None and name and (place := self._place(name, warm)):
            copy = self._from_place(place, tree, warm)
        if copy is None:
            copy = self.fresh(tree, warm=warm)
        copy.kept_as = name
        try:
            yield copy
        finally:
            self._give(copy)

    def fresh(self, tree: Tree, *, warm: bool = False) -> WorkingCopy:
        copy = self._new(self._scratch.new_copy_path(self._length(tree)), tree, warm)
        try:
            copy.sync(tree)
        except BaseException:
            copy.close()
            raise
        return copy

    def adopt(self, site: WorkingCopy, tree: Tree, name: str) -> None:
        """Let the copy that a setup ran in serve its cases. `tree` was just read from it."""
        if is_worth_keeping(tree.nodes):
            site.kept_as, site.place = name, self._place(name, warm=False)
        try:
            if site.place:
                site.move(self._scratch.copy_path(site.place.stem, len(tree.root)))
            site.adopt(tree)
        except OSError:
            return site.close()
        return self._give(site)

    def drop(self, base: Tree) -> None:
        with self._lock:
            done = [copy for copy in self._idle if copy.tree.base is base]
            self._idle = [copy for copy in self._idle if copy not in done]
        self._close(done)

    def close(self) -> None:
        self._close(self._idle)

    def _length(self, tree: Tree) -> int:
        keeps_length = not tree.base.any_length and tree.base.root and tree.base.holds_root
        return len(tree.root) if keeps_length else self._scratch.usual_path

    def _place(self, name: str, warm: bool) -> Place | None:
        return self._kept.claim(f"{name} {warm}", self._workers)

    def _from_place(self, place: Place, tree: Tree, warm: bool) -> WorkingCopy | None:
        try:
            folder = self._scratch.copy_path(place.stem, self._length(tree))
            # A runner's copy is checked only twice in a run, which takes less time than starting a process.
            if warm and os.path.exists(folder):
                copy = WorkingCopy(folder, distrust_reads=self._scratch.hides_mapped_writes, warm=warm)
            else:
                copy = self._new(folder, tree, warm)
            copy.load()
        except OSError:
            place.clear()
            return None
        copy.place = place
        return copy if self._repaired(copy, tree) else None

    def _repaired(self, copy: WorkingCopy, tree: Tree) -> bool:
        try:
            copy.sync(tree)
        except OSError:
            # An earlier case damaged it beyond repair. The next one must not fail for that.
            copy.close()
            return False
        except BaseException:
            copy.close()
            raise
        return True

    def _new(self, folder: str, tree: Tree, warm: bool) -> WorkingCopy:
        """Python uses one core, so this process handles one large copy, and each other gets its own."""
        distrust_reads = self._scratch.hides_mapped_writes
        with self._lock:
            if _is_large(tree) and self._large and not self._large.is_closed:
                from ratchet_tasks.workspace.subprocess_copy import SubprocessCopy

                return SubprocessCopy(folder, self._scratch.marker, distrust_reads=distrust_reads, warm=warm)
            copy = WorkingCopy(folder, distrust_reads=distrust_reads, warm=warm)
            if _is_large(tree):
                self._large = copy
            return copy

    def _take(self, base: Tree, name: str | None, warm: bool) -> WorkingCopy | None:
        with self._lock:
            for copy in reversed(self._idle):
                if copy.tree.base is base and (copy.kept_as, copy.warm) == (name, warm):
                    self._idle.remove(copy)
                    return copy
        return None

    def _give(self, copy: WorkingCopy) -> None:
        with self._lock:
            self._idle.append(copy)
            if _is_large(copy.tree) and copy.in_process:
                self._large = copy
            others = [idle for idle in self._idle if idle.tree.base is not copy.tree.base]
            surplus = others[: max(len(others) - self._workers, 0)]
            for idle in surplus:
                self._idle.remove(idle)
        self._close(surplus)

    def _close(self, copies: list[WorkingCopy]) -> None:
        if not copies:
            return
        keep = {"keep": self._kept.has_room()}
        threads = [threading.Thread(target=copy.close, kwargs=keep) for copy in copies if not copy.in_process]
        for thread in threads:
            thread.start()
        for copy in copies:
            if copy.in_process:
                copy.close(**keep)
        for thread in threads:
            thread.join()
