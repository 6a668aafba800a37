"""Finding what changed in a copy. A large one is looked over by a process, so that cores can share it."""

import marshal
import subprocess
import sys
import threading
from contextlib import suppress

from ratchet_tasks.workspace import stamps
from ratchet_tasks.workspace.stamps import UNKNOWN, Stamp, differing

# Threads that each make thousands of short system calls spend their time handing over the interpreter.
_ONE_AT_A_TIME = threading.Lock()
_WORTH_A_PROCESS = 2000


class Inspector:
    def __init__(self, *, distrust_reads: bool) -> None:
        self._distrust_reads = distrust_reads
        self._helper: subprocess.Popen[bytes] | None = None
        self._sent: list[bytes] | None = None

    def __del__(self) -> None:
        if self._helper:
            self._helper.kill()
            with suppress(OSError):
                self._helper.communicate()

    def changed(self, paths: list[bytes], known: list[Stamp]) -> list[int]:
        if len(known) < _WORTH_A_PROCESS or len(known) - known.count(UNKNOWN) < _WORTH_A_PROCESS:
            with _ONE_AT_A_TIME:
                return differing(paths, known, self._distrust_reads)
        if self._helper is None:
            pipe, argv = subprocess.PIPE, [sys.executable, "-I", "-S", stamps.__file__]
            # A group of its own keeps the terminal's Ctrl-C from it. It ends when its input does.
            self._helper = subprocess.Popen(argv, stdin=pipe, stdout=pipe, cwd="/", process_group=0)
        assert self._helper.stdin and self._helper.stdout
        question = marshal.dumps((None if paths is self._sent else paths, known, self._distrust_reads))
        self._helper.stdin.write(len(question).to_bytes(8) + question)
        self._helper.stdin.flush()
        self._sent, answer = paths, self._helper.stdout.readline()
        if not answer.endswith(b"\n"):
            raise ChildProcessError("the process that compares a working copy was killed")
        return list(map(int, answer.split()))
