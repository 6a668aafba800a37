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


class TracedCommand:
    """A command, with the marks by which a process is traced back to it: session, variable and folder."""

    _numbers = itertools.count(1)

    def __init__(self, marker: str, folder: str, *, in_copy: bool) -> None:
        self.marker = marker
        self.value = str(next(self._numbers))
        self.folder = folder
        self.in_copy = in_copy
        self.pid: int | None = None
        self.has_exited = False


class OrphanReaper:
    """The record of which commands may have started each process, by which it is ended with them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._adopting = False
        self._active: set[TracedCommand] = set()
        self._origins: dict[int, frozenset[TracedCommand] | None] = {}

    def watch(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._adopting = os.path.exists(_children_file()) and _adopt_orphans(True)
                self._origins = dict.fromkeys(self._candidates())

    def unwatch(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0 and self._adopting:
                _adopt_orphans(False)

    def enter(self, command: TracedCommand) -> None:
        with self._lock:
            self._active.add(command)

    def left_by(self, command: TracedCommand) -> bool:
        self.reap()
        traced, command.has_exited = self._trace(), True
        return any(command in origins and _is_running(pid) for pid, origins in traced.items())

    def end(self, command: TracedCommand, hurry: Callable[[], bool]) -> None:
        """End every process that no running command can have started."""
        for _ in range(10):
            if not (traced := self._trace(leaving=command)):
                return
            with self._lock:
                abandoned = [pid for pid, origins in traced.items() if self._active.isdisjoint(origins)]
            if not abandoned:
                return
            terminate(abandoned, hurry)
            self.reap()

    def reap(self) -> None:
        """Collect adopted processes that have ended. To `kill -0`, a zombie is still alive."""
        if not self._adopting:
            return
        traced = self._trace()
        with self._lock:
            shells = {command.pid for command in self._active}
        for pid in traced:
            with suppress(ChildProcessError, ProcessLookupError):
                # Popen must collect a shell's status itself. One that just started has no known pid yet.
                if pid not in shells and not (None in shells and os.getsid(pid) == pid):
                    os.waitpid(pid, os.WNOHANG)

    def _candidates(self) -> list[int]:
        if not self._adopting:
            import psutil

            return psutil.pids()
        fd, listing = os.open(_children_file(), os.O_RDONLY), b""
        try:
            while chunk := os.read(fd, 65536):
                listing += chunk
        finally:
            os.close(fd)
        return list(map(int, listing.split()))

    def _trace(self, leaving: TracedCommand | None = None) -> dict[int, frozenset[TracedCommand]]:
        pids = self._candidates()
        with self._lock:
            known = self._origins
            self._origins = {pid: known[pid] if pid in known else self._origins_of(pid) for pid in pids}
            if leaving:
                self._active.discard(leaving)
            return {pid: origins for pid, origins in self._origins.items() if origins is not None}

    def _origins_of(self, pid: int) -> frozenset[TracedCommand] | None:
        """The commands that may have started the process, or None when it isn't ours."""
        import psutil

        try:
            session = os.getsid(pid)
        except OSError:
            return None
        if session == os.getsid(0):
            return None
        if found := frozenset(command for command in self._active if command.pid == session):
            return found
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            variables = process.environ()
            if found := frozenset(c for c in self._active if variables.get(c.marker) == c.value):
                return found
            # A server that rewrites its title hides its variables, so its working directory has to tell.
            # That is safe only in a copy and without a terminal: otherwise it may be the user's own program.
            folder = f"{process.cwd()}/"
            inside = frozenset(c for c in self._active if c.in_copy and folder.startswith(f"{c.folder}/"))
            if inside and process.terminal() is None:
                return inside
        running = frozenset(command for command in self._active if not command.has_exited)
        return (running or frozenset(self._active)) if self._adopting else None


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
