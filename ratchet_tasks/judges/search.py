"""Regex searches, in processes of their own: the engine has no time limit, and holds the GIL.

Starting Python takes far longer than a usual search, so a process stays for the next one.
"""

import atexit
import os
import pickle
import select
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO, cast

from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.python import module_command


class _Searcher:
    """A process that answers one search at a time. It ends when its stdin closes or its time runs out."""

    def __init__(self) -> None:
        argv, env = module_command(__name__, os.environ)
        pipe = subprocess.PIPE
        # In a group of its own, Ctrl-C doesn't reach it.
        self._child = subprocess.Popen(
            argv, env=env, cwd="/", stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
        )

    def ask(self, question: tuple[str, bytes, float], cancel: Cancel) -> bool:
        stdin, stdout = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        with suppress(BrokenPipeError):
            pickle.dump(question, stdin)
            stdin.flush()
        poller = select.poll()
        poller.register(stdout, select.POLLIN)
        poller.register(cancel.fd, select.POLLIN)
        poller.poll()
        if not cancel.signal and (answer := stdout.read(1)):
            return answer == b"y"
        complaint = self.close()
        cancel.check()
        if self._child.returncode == -signal.SIGALRM:
            raise TimeoutError
        raise Unavailable(f"The regex search broke down: {complaint or 'it was killed'}")

    def close(self) -> str:
        """Returns the last line of its stderr."""
        self._child.kill()
        return self._child.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]


_idle: list[_Searcher] = []


def search(pattern: str, text: bytes, seconds: float, cancel: Cancel) -> bool:
    """Whether the pattern is found. Raises TimeoutError."""
    try:
        searcher = _idle.pop()
    except IndexError:
        searcher = _Searcher()
    found = searcher.ask((pattern, text, seconds), cancel)
    _idle.append(searcher)
    return found


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _serve() -> None:
    from regress import Regex

    # The alarm's default action ends this process, even if ratchet has been killed meanwhile.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    while True:
        pattern, text, seconds = pickle.load(sys.stdin.buffer)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        found = Regex(pattern).find(text.decode(errors="replace"))
        signal.setitimer(signal.ITIMER_REAL, 0)
        os.write(1, b"y" if found else b"n")


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
