"""How a Python plug-in talks to ratchet: through files beside this one. It must run on Python 3.7."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_TEXT_LIMIT = 100_000
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def _read(name: str) -> Any:
    with open(os.path.join(_FOLDER, name), encoding="utf-8") as file:
        return json.load(file)


def shorten(text: str) -> str:
    half = _TEXT_LIMIT // 2
    return text if len(text) <= _TEXT_LIMIT else text[:half] + "\n...\n" + text[-half:]


class Channel:
    """One process's connection. Each event is one unbuffered write, so it survives a crash or a hang."""

    def __init__(self) -> None:
        self.request = _read("request.json")
        events = os.open(os.path.join(_FOLDER, "events"), os.O_WRONLY | os.O_APPEND)
        # Taken now, since tests replace the clock and the file system.
        self._write = open(events, "ab", buffering=0, closefd=False).write  # noqa: SIM115
        self._access, self.now = os.access, time.perf_counter
        self._stop_file = os.path.join(_FOLDER, "stop")
        self._known: set[int] = set()
        self._failed = False
        self._started_at = 0.0

    def hide_arguments(self) -> None:
        ours = self.request["arguments"]
        for at in reversed(range(len(sys.argv))):
            if sys.argv[at : at + len(ours)] == ours:
                del sys.argv[at : at + len(ours)]

    def send(self, *event: object) -> None:
        self._write(_encode(event).encode("utf-8", "replace") + b"\n")

    def order(self, count: int, session: str = "", asks: bool = True) -> list[int]:
        """The keys of the tests to run. One process of a `session` sends all `count` of them, and `asks`."""
        if not self.request["ask"]:
            return list(range(count))
        answer = f"order-{session or os.urandom(8).hex()}.json"
        if asks:
            self.send("ask", answer)
        while not os.access(os.path.join(_FOLDER, answer), os.F_OK):
            if not os.access(_FOLDER, os.F_OK):
                raise SystemExit("ratchet has gone.")
            time.sleep(0.002)
        order = _read(answer)
        self._known = set(order["known"])
        return list(order["run"])

    def start(self, key: int) -> None:
        self._write(b'["started",%d]\n' % key)
        self._started_at = self.now()

    def end(self, key: int, verdict: str, message: str = "", failure: str = "test") -> None:
        seconds = self.now() - self._started_at
        if verdict == "pass":
            self._write(b'["ended",%d,"pass",%.6f]\n' % (key, seconds))
        else:
            self.send("ended", key, verdict, seconds, shorten(message), failure)
            self._failed = self._failed or (verdict == "fail" and key not in self._known)

    def fail_shared(self, path: str, cause: BaseException | str, own_folder: str = "") -> None:
        """Report a file that other tests need. Frames in the runner's `own_folder` are left out."""
        if not isinstance(cause, str):
            import traceback

            trace = traceback.format_exception(type(cause), cause, cause.__traceback__)
            cause = trace[-1] + "".join(
                line for line in trace if own_folder not in line and "<frozen " not in line
            )
        self.send("unloaded", path, "fail", cause)
        self.send("problem", f"{path} could not be loaded, so the tests that need it did not run.\n{cause}")

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For long work that sets nothing up. Being told to stop ends it as Ctrl-C would."""

        def interrupt(*_: object) -> None:
            if self.should_stop():
                raise KeyboardInterrupt

        is_wanted = self.request["fail_fast"] and threading.current_thread() is threading.main_thread()
        usual = signal.signal(signal.SIGURG, interrupt) if is_wanted else None
        try:
            yield
        finally:
            if usual is not None and signal.getsignal(signal.SIGURG) is interrupt:
                signal.signal(signal.SIGURG, usual)

    def should_stop(self) -> bool:
        return bool(self.request["fail_fast"]) and (self._failed or self._access(self._stop_file, os.F_OK))
