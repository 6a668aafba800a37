"""One command: its process while it runs, and how it ended."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.missing_programs import MissingPrograms
from ratchet_tasks.system.orphans import GRACE_SECONDS, ORPHANS, TracedCommand
from ratchet_tasks.system.output import Output
from ratchet_tasks.system.secrets import Secrets

OUTPUT_LIMIT = 2 << 30
_TICK_SECONDS = 0.05
# A command that is watched may be waiting for an answer.
_WATCHED_TICK_SECONDS = 0.01
_POLL_SECONDS = 0.002
_STRAGGLER_SECONDS = 0.25
# A shell reports a child that a signal killed as 128 plus its number. SIGPIPE is no fault: `head` causes it.
_FATAL_SIGNALS = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 ALRM TERM XCPU XFSZ SYS"
_FATAL_STATUSES = {128 + signal.Signals[f"SIG{name}"] for name in _FATAL_SIGNALS.split()}


class Finished(msgspec.Struct):
    """How a command ended. `not_found` lists what its shell could not find, and it had no fallback for."""

    code: int
    stdout: Output
    stderr: Output
    overrun: str = ""
    left_running: bool = False
    not_found: tuple[str, ...] = ()

    @property
    def missing_program(self) -> str | None:
        """A program that the machine lacks. A missing `./script` is none: the judged code lacks that."""
        return next((name for name in self.not_found if "/" not in name or os.path.isabs(name)), None)

    def require_programs(self) -> None:
        """Raises for a command that looks like a success, although a part of it never ran."""
        if self.not_found:
            name = self.not_found[0]
            raise Unavailable(
                f"`{name}` was not found, so the command's result proves nothing. "
                f"Install it or, if it is optional, test for it with `command -v {name}`."
            )

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.overrun

    @property
    def cut_short(self) -> bool:
        return bool(self.overrun) or self.code < 0 or self.code in _FATAL_STATUSES

    @property
    def status(self) -> str:
        if self.overrun:
            return self.overrun
        if self.code < 0:
            return f"killed by signal {-self.code} ({signal.strsignal(-self.code)})"
        killed = f" ({signal.strsignal(self.code - 128)})" if self.code in _FATAL_STATUSES else ""
        return f"exit {self.code}{killed}"

    @property
    def streams(self) -> dict[str, Output]:
        return {"stdout": self.stdout, "stderr": self.stderr}

    def summary(self) -> str:
        """The exit status and the end of both streams."""
        tails = {name: output.tail() for name, output in self.streams.items()}
        return "\n".join([self.status, *(f"{name}:\n{tail}" for name, tail in tails.items() if tail)])


class Surroundings(NamedTuple):
    """What the commands of one run share. Each gets the variable `marker`, by which its daemons are found."""

    folder: str
    marker: str
    secrets: Secrets
    cancel: Cancel
    copy_prefixes: tuple[str, ...]


class Process:
    """A running command, in a session of its own.

    It prints to pipes, since `> /dev/stderr` would truncate a file.
    """

    def __init__(
        self,
        surroundings: Surroundings,
        argv: list[str],
        cwd: str,
        env: Mapping[str, str],
        stdin: int,
        missing: MissingPrograms | None,
    ) -> None:
        self._missing = missing
        self._cancel = surroundings.cancel
        self._traced = traced = TracedCommand(
            surroundings.marker, cwd, in_copy=cwd.startswith(surroundings.copy_prefixes)
        )
        self.stdout = Output(surroundings.folder, surroundings.secrets)
        self.stderr = Output(surroundings.folder, surroundings.secrets)
        self._pipes: dict[int, Output] = {}
        self._exit_fd: int | None = None
        self._poller = select.poll()
        write_ends = []
        ORPHANS.enter(traced)
        try:
            for output in (self.stdout, self.stderr):
                read_end, write_end = os.pipe()
                write_ends.append(write_end)
                self._pipes[read_end] = output
                self._poller.register(read_end, select.POLLIN)
            self._child = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**env, "PWD": cwd, traced.marker: traced.value},
                stdin=stdin,
                stdout=write_ends[0],
                stderr=write_ends[1],
                start_new_session=True,
            )
        except BaseException as error:
            self.release()
            if isinstance(error, ValueError):
                raise Unavailable("The command or the scenario's name holds a NUL. Remove it.") from None
            raise
        finally:
            for write_end in write_ends:
                os.close(write_end)
        traced.pid = self._child.pid
        # Only Linux has a descriptor that signals an exit. Without one, `wait` looks more often.
        with suppress(AttributeError, OSError):
            self._exit_fd = os.pidfd_open(self._child.pid)
            self._poller.register(self._exit_fd, select.POLLIN)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def code(self) -> int | None:
        return self._child.poll() if self._child.returncode is None else self._child.returncode

    def wait(
        self, seconds: float, give_up: Callable[[], object], watch: "Callable[[Process], bool] | None" = None
    ) -> None:
        deadline, next_reaping = time.monotonic() + seconds, time.monotonic() + _TICK_SECONDS
        tick = _WATCHED_TICK_SECONDS if watch else _TICK_SECONDS
        while True:
            self._pump(tick if self._exit_fd is not None else _POLL_SECONDS)
            now = time.monotonic()
            if watch and watch(self):
                deadline = now + seconds
            if self.code is not None or now >= deadline or give_up():
                return
            if now >= next_reaping:
                next_reaping = now + _TICK_SECONDS
                ORPHANS.reap()

    def send(self, signal_number: int) -> bool:
        """To the command's whole process group. Returns whether any of it is left."""
        try:
            os.killpg(self._child.pid, signal_number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def flooded(self) -> bool:
        return max(self.stdout.size, self.stderr.size) > OUTPUT_LIMIT

    def stop(self) -> None:
        """End the command if its shell still runs, and read what is on its way through the pipes."""
        self.detach_exit_watch()
        if self.code is None:
            try:
                self.send(signal.SIGTERM)
                deadline = time.monotonic() + GRACE_SECONDS
                while self._is_alive() and time.monotonic() < deadline and not self._cancel.urgent:
                    self._pump(_POLL_SECONDS)
                    ORPHANS.reap()
            finally:
                if self._is_alive():
                    self.send(signal.SIGKILL)
                    self._child.wait()
        # The `tee` of `exec > >(tee log)` passes on the last lines only after its shell has gone.
        deadline = time.monotonic() + _STRAGGLER_SECONDS
        while self._pipes and (left := deadline - time.monotonic()) > 0:
            self._pump(left)
        if self._pipes:
            self._pump(0, most=MIB)

    def result(self, code: int, overrun: str = "", left_running: bool = False) -> Finished:
        not_found = self._missing.names(code, self.stderr) if self._missing else ()
        return Finished(code, self.stdout, self.stderr, overrun, left_running, not_found)

    def left_running(self) -> bool:
        return ORPHANS.left_by(self._traced)

    def drain(self, until: threading.Event, *, keep: bool) -> None:
        """Read on, so that a process in the background never blocks on a full pipe."""
        while self._pipes and not until.is_set():
            try:
                self._pump(_TICK_SECONDS, keep=keep and not self.flooded())
            except OSError:
                keep = False

    def detach_exit_watch(self) -> None:
        if self._exit_fd is not None:
            self._forget(self._exit_fd)
            self._exit_fd = None

    def release(self) -> None:
        """End everything that the command started."""
        ORPHANS.end(self._traced, lambda: self._cancel.urgent)
        self.detach_exit_watch()
        for fd in list(self._pipes):
            self._forget(fd)

    def _is_alive(self) -> bool:
        """A shell ends at once on a signal, while its program may still be cleaning up."""
        return self.code is None or self.send(0)

    def _pump(self, seconds: float, *, keep: bool = True, most: int = 1 << 16) -> None:
        for fd, events in self._poller.poll(seconds * 1000):
            if fd not in self._pipes:
                continue
            data = os.read(fd, most) if events & select.POLLIN else b""
            if not data:
                self._forget(fd)
            elif keep:
                self._pipes[fd].append(data)

    def _forget(self, fd: int) -> None:
        self._poller.unregister(fd)
        self._pipes.pop(fd, None)
        os.close(fd)
