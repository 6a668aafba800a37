"""A session: one run's state, from the first task of the graph to the last."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from ratchet_tasks.run.agenda import Agenda
from ratchet_tasks.run.judging import Judging, explain
from ratchet_tasks.run.progress import Progress
from ratchet_tasks.run.publish import publish, report_files
from ratchet_tasks.run.recorder import Recorder
from ratchet_tasks.run.stage import Stage
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.manifest import Invariant
from ratchet_tasks.system import git
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled
from ratchet_tasks.system.files import make_ignored_folder, remove
from ratchet_tasks.verdict.outcome import NOT_REACHED
from ratchet_tasks.verdict.report import build_report
from ratchet_tasks.verdict.run import UNSTORED, InvariantOutcome, Problem, Run


class Session:
    """`on_start` gets the run once it has its id, and `on_finish` before it is stored and reported."""

    def __init__(self, agenda: Agenda, *, stored: bool = True) -> None:
        report_files(agenda.options)
        self.agenda, self.run = agenda, agenda.run
        self.cancel = Cancel()
        self.stage = Stage(agenda, self.cancel)
        self.on_start: Callable[[Run], None] | None = None
        self.on_finish: Callable[[Run], None] | None = None
        self.exit_status: int | None = None
        self._runs = Runs(agenda.project)
        self._recorder = Recorder(self._runs, self.run) if stored else None
        self._progress = Progress(sum(not item.settled for item in agenda.planned))
        notice = self._recorder.notice if self._recorder else lambda: None
        self.judging = Judging(agenda, self.stage, self.cancel, self._progress, notice)
        self._asking_git = threading.Thread(target=self._ask_git, daemon=True)
        self._started = time.monotonic()

    def start(self) -> None:
        self.run.run_id = self._runs.new_id() if self._recorder else UNSTORED
        try:
            make_ignored_folder(self._runs.folder)
            if self._recorder is None:
                remove(self._runs.folder / UNSTORED)
            if self.on_start:
                self.on_start(self.run)
        except OSError as error:
            self.run.errors.append(Problem("run", f"The run's artifacts can't be stored: {explain(error)}."))
        if self._recorder:
            self._recorder.start()
        self.agenda.suite.remember()
        self._asking_git.start()
        self._progress.start()
        self.stage.open()

    def evaluate(self, invariant: Invariant) -> None:
        from ratchet_tasks.invariants import gate
        from ratchet_tasks.invariants.context import Context

        agenda, config, name = self.agenda, self.agenda.suite.config, f"invariant:{invariant.id}"
        artifacts = Artifacts.of_run(agenda.project.root, self.run.run_id).below("invariants", invariant.id)
        limit = invariant.timeout_ms or config.timeout_ms
        context = Context(
            agenda.project,
            config,
            self.run,
            agenda.reference,
            lambda: self.stage.bench().host,
            artifacts,
            limit,
        )
        # The tree's state is that before an invariant's command has written to it.
        self._asking_git.join()
        try:
            self.cancel.check()
            self._progress.began(name, announce=True)
            outcome = gate.evaluate(invariant, context)
        except Cancelled:
            return
        except Exception as error:
            outcome = InvariantOutcome(
                invariant.id, invariant.kind, "unevaluable", invariant.kind, explain(error)
            )
        finally:
            self._progress.ended(name)
        assert self.run.invariant_gate is not None
        self.run.invariant_gate.outcomes.append(outcome)
        self.run.invariant_gate.failing += [] if outcome.status == "pass" else [outcome.id]

    def finish(self) -> None:
        """Fold the outcomes into the run, store it and print it. It counts them against the agenda."""
        run, gate = self.run, self.run.invariant_gate
        self.judging.close()
        self.close()
        self._asking_git.join()
        unreached = any(outcome.reason == NOT_REACHED for outcome in run.verdicts.values())
        unevaluated = gate is not None and len(gate.outcomes) < len(self.agenda.invariants)
        run.interrupted = run.interrupted or bool(self.cancel.signal) or unreached or unevaluated
        if gate and unevaluated and not gate.outcomes:
            run.invariant_gate = None
        run.duration_ms = (run.duration_ms or 0) + round((time.monotonic() - self._started) * 1000)
        if self.on_finish:
            self.on_finish(run)
        if self._recorder:
            self._recorder.finish()
        report = build_report(run, self.agenda.reference)
        signal = self.cancel.signal if run.interrupted else 0
        if signal:
            report.status = "incomplete"
        status = publish(report, self.agenda.project, self.agenda.options)
        self.exit_status = 128 + signal if signal else status

    def close(self) -> None:
        self._progress.close()
        with suppress(OSError):
            self.stage.close()

    def _ask_git(self) -> None:
        if not self.run.merged_from:
            self.run.commit, self.run.dirty = git.head(self.agenda.project.root)
