"""Keeping the run on disk while it is being made."""

import threading
import time
from contextlib import ExitStack

import msgspec

from ratchet_tasks.store.runs import Runs
from ratchet_tasks.system.errors import describe
from ratchet_tasks.verdict.run import Problem, Run

_CHECKPOINT_SECONDS = 2


class Recorder:
    """Until `finish`, the stored run says that it was interrupted, so a kill can't leave it green."""

    def __init__(self, runs: Runs, run: Run) -> None:
        self._runs, self._run = runs, run
        self._hold = ExitStack()
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._keep_up, daemon=True)
        self._changed = False

    def start(self) -> None:
        try:
            self._hold.enter_context(self._runs.holding(self._run.run_id))
        except OSError:
            # `finish` tries again, and reports it.
            return
        self._checkpoint()
        self._thread.start()

    def notice(self) -> None:
        self._changed = True

    def finish(self) -> None:
        """A run that can't be stored gains an error."""
        self._finished.set()
        if self._thread.is_alive():
            self._thread.join()
        with self._hold:
            try:
                self._runs.save(self._run)
            except OSError as error:
                self._run.errors.append(Problem("run", f"The run can't be stored: {describe(error)}."))

    def _keep_up(self) -> None:
        pause: float = _CHECKPOINT_SECONDS
        while not self._finished.wait(pause):
            if self._changed:
                started = time.monotonic()
                self._checkpoint()
                # A large run is saved less often, so that saving takes a fixed share of the time.
                pause = max(_CHECKPOINT_SECONDS, 30 * (time.monotonic() - started))

    def _checkpoint(self) -> None:
        self._changed = False
        try:
            self._runs.save(msgspec.structs.replace(self._run, interrupted=True))
        except OSError:
            self._changed = True
