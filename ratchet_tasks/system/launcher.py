"""Running commands with a time limit, their output kept, and nothing left behind."""

import itertools
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache

from ratchet_tasks.system import locale, shell
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import raise_open_file_limit
from ratchet_tasks.system.missing_programs import MissingPrograms
from ratchet_tasks.system.orphans import ORPHANS
from ratchet_tasks.system.process import OUTPUT_LIMIT, Finished, Process, Surroundings
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import duration


class Launcher:
    """The starter of one run's commands. Working copies lie in `folder` and in `kept`."""

    def __init__(
        self, folder: str, marker: str, secrets: Secrets, cancel: Cancel, kept: str | None = None
    ) -> None:
        self.folder = folder
        self._shared = Surroundings(folder, marker, secrets, cancel, (f"{folder}/", f"{kept or folder}/"))
        self.cancel = cancel
        self._bash = shutil.which("bash")
        self._lingering = ExitStack()
        self._numbers = itertools.count()
        self._nothing = os.open(os.devnull, os.O_RDONLY)
        ORPHANS.watch()
        raise_open_file_limit()

    def close(self) -> None:
        self._lingering.close()
        os.close(self._nothing)
        ORPHANS.unwatch()

    def run(
        self,
        command: str | list[str],
        cwd: str,
        env: Mapping[str, str],
        timeout_ms: int,
        *,
        stdin: bytes | None = None,
        linger: bool = False,
        watch: Callable[[Process], bool] | None = None,
    ) -> Finished:
        """With `linger`, what a successful command leaves running lives until `close`.

        `watch` is called many times a second. It tells of progress, which starts the time limit anew.
        """
        process = self._start(command, cwd, env, stdin)
        lingers = False
        try:
            try:
                process.wait(timeout_ms / 1000, lambda: self.cancel.signal or process.flooded(), watch)
                unfinished = process.code is None
            finally:
                process.stop()
            overrun = ""
            if unfinished or process.code:
                # A CI job that is cancelled signals every process at once. That is no failure of the command.
                self.cancel.check()
            if process.flooded():
                overrun = f"printed more than the limit of {OUTPUT_LIMIT >> 30} GiB"
            elif unfinished:
                overrun = f"timed out after {duration(timeout_ms)}"
            lingers = linger and not overrun and process.code == 0 and process.left_running()
            return process.result(process.code or 0, overrun, lingers)
        finally:
            if lingers:
                self._lingering.enter_context(_in_background(process, keep_output=False))
            else:
                process.release()

    @contextmanager
    def serve(self, command: str, cwd: str, env: Mapping[str, str]) -> Iterator[Process]:
        """Keep a command running for the length of the block."""
        process = self._start(command, cwd, env, None)
        with _in_background(process, keep_output=True):
            yield process

    def _start(
        self, command: str | list[str], cwd: str, env: Mapping[str, str], stdin: bytes | None
    ) -> Process:
        self.cancel.check()
        missing = None
        if isinstance(command, str):
            if self._bash is None:
                raise Unavailable("bash is not on PATH. Install it; every command runs under `bash -c`.")
            record = f"{self.folder}/missing-{next(self._numbers)}" if shell.is_compound(command) else None
            missing = MissingPrograms(command, self._bash, cwd, env.get("PATH"), record)
            if record:
                is_bash_3 = "\n" in command and _is_bash_3(self._bash)
                command, variables = shell.prepare(command, missing.recorder(), is_bash_3)
                env = {**env, **variables}
            command = [self._bash, "-c", command]
        if not locale.IS_UTF8 and not "".join([*command, *env.values()]).isascii():
            raise Unavailable("This process's locale is not UTF-8. Start it with PYTHONUTF8=1.")
        if stdin is None:
            return Process(self._shared, command, cwd, env, self._nothing, missing)
        with tempfile.TemporaryFile(dir=self.folder) as file:
            file.write(stdin)
            file.seek(0)
            return Process(self._shared, command, cwd, env, file.fileno(), missing)


@cache
def _is_bash_3(bash: str) -> bool:
    # With a socket as its stdin, bash would read the user's .bashrc.
    probe = subprocess.run([bash, "-c", "(( BASH_VERSINFO < 4 ))"], env={}, stdin=subprocess.DEVNULL)
    return probe.returncode == 0


@contextmanager
def _in_background(process: Process, *, keep_output: bool) -> Iterator[None]:
    done = threading.Event()
    process.detach_exit_watch()
    reader = threading.Thread(target=process.drain, args=(done,), kwargs={"keep": keep_output}, daemon=True)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
        try:
            process.stop()
        finally:
            process.release()
