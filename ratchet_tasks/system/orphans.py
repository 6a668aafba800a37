"""Finding and ending what commands leave running, daemons included.

On Linux this process adopts orphans, so one read of /proc shows whether there are any. Elsewhere the
process table is searched for the session and the marker variable of each command.
"""

import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36


class Owner:
    """A command, as something that processes can be traced back to."""

    _numbers = itertools.count(1)

    def __init__(self, marker: str, folder: str, *, in_copy: bool) -> None:
        self.marker = marker
        self.value = str(next(self._numbers))
        self.folder = folder
        self.in_copy = in_copy
        self.pid: int | None = None
        self.has_exited = False


class OrphanReaper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._adopting = False
        self._active: set[Owner] = set()
        self._suspects: dict[int, frozenset[Owner] | None] = {}

    def watch(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._adopting = os.path.exists(_children_file()) and _adopt_orphans(True)
                self._suspects = dict.fromkeys(self._candidates())

    def unwatch(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0 and self._adopting:
                _adopt_orphans(False)

    def enter(self, owner: Owner) -> None:
        with self._lock:
            self._active.add(owner)

    def left_by(self, owner: Owner) -> bool:
        self.reap()
        traced, owner.has_exited = self._trace(), True
        return any(owner in suspects and _is_running(pid) for pid, suspects in traced.items())

    def end(self, owner: Owner, hurry: Callable[[], bool]) -> None:
        """End every process that no command still at work can have started."""
        for _ in range(10):
            traced = self._trace(leaving=owner)
            with self._lock:
                doomed = [pid for pid, suspects in traced.items() if self._active.isdisjoint(suspects)]
            if not doomed:
                return
            terminate(doomed, hurry)
            self.reap()

    def reap(self) -> None:
        """Collect adopted processes that have ended. To `kill -0`, a zombie is still alive."""
        if not self._adopting:
            return
        traced = self._trace()
        with self._lock:
            shells = {owner.pid for owner in self._active}
        for pid in traced:
            with suppress(ChildProcessError, ProcessLookupError):
                # The exit status of a shell, even one whose pid isn't known yet, belongs to its Popen.
                if pid not in shells and not (None in shells and os.getsid(pid) == pid):
                    os.waitpid(pid, os.WNOHANG)

    def _candidates(self) -> list[int]:
        if not self._adopting:
            import psutil

            return psutil.pids()
        fd = os.open(_children_file(), os.O_RDONLY)
        try:
            listing = b"".join(iter(lambda: os.read(fd, 65536), b""))
        finally:
            os.close(fd)
        return [int(pid) for pid in listing.split()]

    def _trace(self, leaving: Owner | None = None) -> dict[int, frozenset[Owner]]:
        pids = self._candidates()
        with self._lock:
            known = self._suspects
            self._suspects = {pid: known[pid] if pid in known else self._blame(pid) for pid in pids}
            if leaving:
                self._active.discard(leaving)
            return {pid: suspects for pid, suspects in self._suspects.items() if suspects is not None}

    def _blame(self, pid: int) -> frozenset[Owner] | None:
        """The commands that may have started the process, or None when it isn't ours."""
        import psutil

        try:
            session = os.getsid(pid)
        except OSError:
            return None
        if session == os.getsid(0):
            return None
        if found := frozenset(owner for owner in self._active if owner.pid == session):
            return found
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            variables = process.environ()
            if found := frozenset(o for o in self._active if variables.get(o.marker) == o.value):
                return found
            # A server that rewrites its title loses its variables, but seldom its folder. The user's own
            # programs work in the project, and a terminal of theirs may look into a copy.
            folder = f"{process.cwd()}/"
            inside = frozenset(o for o in self._active if o.in_copy and folder.startswith(f"{o.folder}/"))
            if inside and process.terminal() is None:
                return inside
        at_work = frozenset(owner for owner in self._active if not owner.has_exited)
        return (at_work or frozenset(self._active)) if self._adopting else None


ORPHANS = OrphanReaper()


def terminate(pids: Iterable[int], hurry: Callable[[], bool] = bool) -> None:
    """TERM, a grace period, then KILL, for the processes and their descendants."""
    import psutil

    family: list[psutil.Process] = []
    for pid in pids:
        with suppress(psutil.Error):
            if _is_running(pid):
                process = psutil.Process(pid)
                family += [process, *process.children(recursive=True)]
    for stop, patient in ((psutil.Process.terminate, True), (psutil.Process.kill, False)):
        for process in family:
            with suppress(psutil.Error):
                stop(process)
        deadline = time.monotonic() + GRACE_SECONDS
        while family := [process for process in family if process.is_running() and _is_running(process.pid)]:
            if time.monotonic() > deadline or (patient and hurry()):
                break
            time.sleep(0.003)


def terminate_marked(marker: str) -> None:
    """End what the commands of a killed process left behind."""
    import psutil

    found = psutil.process_iter(["environ"])
    terminate(p.pid for p in found if marker in (p.info["environ"] or ()) and p.pid != os.getpid())


def _is_running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _children_file() -> str:
    return f"/proc/self/task/{os.getpid()}/children"


def _adopt_orphans(on: bool) -> bool:
    import ctypes

    flag, unused = ctypes.c_ulong(on), ctypes.c_ulong(0)
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    return prctl is not None and prctl(_PR_SET_CHILD_SUBREAPER, flag, unused, unused, unused) == 0
