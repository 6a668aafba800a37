"""The ledger, which alone writes to a run once it has started."""

import threading
import time
from contextlib import ExitStack, suppress

import msgspec

from ratchet_tasks.ledger.events import (
    BASE,
    ChecksRead,
    CommitRead,
    EvaluatedAsOnBase,
    Event,
    Judged,
    SetupFailed,
    Warned,
    Withdrawn,
)
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.system.errors import describe
from ratchet_tasks.verdict.outcome import NOT_REACHED, Outcome
from ratchet_tasks.verdict.run import CaseRecord, InvariantOutcome, Problem, Run, SetupRecord

_CHECKPOINT_SECONDS = 2


class Ledger:
    """A run that is being made from events, and kept on disk if `runs` is given.

    Until `finish`, the stored run says that it was interrupted, so a kill can't leave it green.
    """

    def __init__(self, run: Run, runs: Runs | None) -> None:
        self.run, self._runs = run, runs
        self.setup_failures: dict[str, str] = {}
        self._started = time.monotonic()
        self._hold = ExitStack()
        self._finished = threading.Event()
        self._saver = threading.Thread(target=self._save_often, daemon=True)
        self._changed = False
        self._base_tests: dict[str, CaseRecord] = {}
        self._check_hashes: dict[str, str] = {}

    def start(self) -> None:
        # `finish` tries again, and reports what goes wrong.
        with suppress(OSError):
            if self._runs:
                self._hold.enter_context(self._runs.holding(self.run.run_id))
                self._checkpoint()
                self._saver.start()

    def record(self, event: Event) -> None:
        run = self.run
        match event:
            case Judged() if event.part and run.base:
                self._verdicts_of(event.part).update(event.outcomes)
                self._base_tests |= {case.id: case for case in event.new_cases}
            case Withdrawn() if event.part:
                for case_id in event.ids:
                    self._verdicts_of(event.part).pop(case_id, None)
            case ChecksRead():
                self._check_hashes |= event.checks_hash
            case EvaluatedAsOnBase() if run.base:
                run.base.invariants.append(event.invariant)
            case Judged():
                run.verdicts.update(event.outcomes)
                run.cases += event.new_cases
            case Withdrawn():
                gone = {case_id for case_id in event.ids if run.verdicts.pop(case_id, None)}
                run.cases = [case for case in run.cases if case.id not in gone]
            case SetupRecord():
                run.setups.append(event)
                if event.failure:
                    self.setup_failures[event.name] = f"The setup failed: {event.failure}"
            case SetupFailed():
                self.setup_failures[event.name] = event.message
            case InvariantOutcome() if run.invariant_gate:
                run.invariant_gate.outcomes.append(event)
                run.invariant_gate.failing += [] if event.status == "pass" else [event.id]
            case Problem():
                run.errors.append(event)
            case Warned():
                run.warnings.append(event.message)
            case CommitRead():
                run.commit, run.dirty = event.commit, event.dirty
            case _:
                return
        self._changed = True

    def finish(self, invariants: int, *, cancelled: bool, stopped: bool) -> None:
        """Store the run. It counts as interrupted unless every case and all the `invariants` were reached."""
        run, gate = self.run, self.run.invariant_gate
        parts = [run.verdicts, *((run.base.cross, run.base.old) if run.base else ())]
        unreached = any(outcome.reason == NOT_REACHED for part in parts for outcome in part.values())
        unevaluated = gate is not None and len(gate.outcomes) < invariants
        run.interrupted = run.interrupted or cancelled or unreached or unevaluated
        run.stopped = stopped and run.interrupted and not cancelled
        if gate and unevaluated and not gate.outcomes:
            run.invariant_gate = None
        run.cases.sort(key=lambda case: case.id)
        for case in run.cases:
            case.checks_hash = self._check_hashes.get(case.id, case.checks_hash)
        if run.base:
            run.base.cases += (case for i, case in self._base_tests.items() if i not in run.verdicts)
        run.setups.sort(key=lambda record: record.name)
        run.duration_ms = (run.duration_ms or 0) + round((time.monotonic() - self._started) * 1000)
        self._finished.set()
        if self._saver.is_alive():
            self._saver.join()
        with self._hold:
            try:
                if self._runs:
                    self._runs.save(run)
            except OSError as error:
                run.errors.append(Problem("run", f"The run can't be stored: {describe(error)}."))

    def _verdicts_of(self, part: str) -> dict[str, Outcome]:
        assert self.run.base is not None
        return self.run.base.old if part == BASE else self.run.base.cross

    def _save_often(self) -> None:
        pause: float = _CHECKPOINT_SECONDS
        while not self._finished.wait(pause):
            if self._changed:
                started = time.monotonic()
                self._checkpoint()
                # A large run is saved less often, so that saving takes a fixed share of the time.
                pause = max(_CHECKPOINT_SECONDS, 30 * (time.monotonic() - started))

    def _checkpoint(self) -> None:
        assert self._runs is not None
        self._changed = False
        try:
            self._runs.save(msgspec.structs.replace(self.run, interrupted=True))
        except OSError:
            self._changed = True
