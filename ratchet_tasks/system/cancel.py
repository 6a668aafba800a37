"""Interruption as a flag that every wait can watch."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ratchet_tasks.system.errors import Cancelled

T = TypeVar("T")


class Cancel:
    """The flag that says that the run was interrupted. `fd` becomes readable when it is set."""

    def __init__(self) -> None:
        self.signal = 0
        self.urgent = False
        self.fd, self._wake = os.pipe()

    def __del__(self) -> None:
        os.close(self.fd)
        os.close(self._wake)

    def set(self, number: int = signal.SIGTERM) -> None:
        """A second call asks for commands to be killed without a grace period."""
        if self.signal:
            self.urgent = True
        else:
            self.signal = number
            os.write(self._wake, b"!")

    def check(self) -> None:
        if self.signal:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        poller = select.poll()
        poller.register(self.fd, select.POLLIN)
        poller.poll(max(seconds, 0) * 1000)
        self.check()

    def call(self, blocking: Callable[[], T], seconds: float) -> T:
        """Wait for a call that can't watch the flag. It is abandoned on a time-out or an interruption."""
        results: list[T] = []
        errors: list[Exception] = []

        def attempt() -> None:
            try:
                results.append(blocking())
            except Exception as error:
                errors.append(error)

        thread = threading.Thread(target=attempt, daemon=True)
        thread.start()
        deadline = time.monotonic() + seconds
        while thread.is_alive():
            self.check()
            if time.monotonic() > deadline:
                raise TimeoutError(f"no answer within {seconds:g} s")
            thread.join(0.05)
        if errors:
            raise errors[0]
        return results[0]

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # nohup ignores SIGHUP so that a run outlives its terminal.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        if threading.current_thread() is not threading.main_thread():
            numbers = []
        previous = {n: signal.signal(n, lambda number, _: self.set(number)) for n in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
