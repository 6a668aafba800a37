"""The work of the setup and case tasks. Failure is recorded as data, so that the graph always runs out."""

import os
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.agenda import Agenda
from ratchet_tasks.run.jobs import make_job, setup_artifacts
from ratchet_tasks.run.probe import Probes
from ratchet_tasks.run.progress import Progress
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.run.stage import Stage
from ratchet_tasks.setups.sources import MissingFixture
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled, Unavailable, describe
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain
from ratchet_tasks.trees.tree import Changed, Tree
from ratchet_tasks.verdict.baseline import Baseline
from ratchet_tasks.verdict.outcome import Outcome, decided, errored

_READINGS = 3


def explain(error: Exception) -> str:
    expected = isinstance(error, (Unavailable, OSError))
    text = describe(error) if expected else f"A bug in ratchet:\n{''.join(traceback.format_exception(error))}"
    return Secrets(os.environ).mask(plain(text))


class Judging:
    def __init__(
        self, agenda: Agenda, stage: Stage, cancel: Cancel, progress: Progress, on_change: Callable[[], None]
    ) -> None:
        self._agenda, self._stage, self._cancel, self._progress = agenda, stage, cancel, progress
        self._on_change = on_change
        self._reuse, self._probes = Reuse(agenda), Probes()
        self._lock = threading.Lock()
        self._sources: dict[str, Tree] = {}
        self._jobs: dict[str, Job] = {}
        self._users = Counter(setup.slot for setup in map(agenda.setup_of, agenda.planned) if setup)
        self._at_work = self._starts = 0
        self._in_company: list[Planned] = []
        self._unprepared: dict[str, Outcome] = {}
        baseline = agenda.reference
        self._sound_setups = (
            {c.setup_hash for c in baseline.cases} if isinstance(baseline, Baseline) else set()
        )

    def setup_is_current(self, setup: SetupSpec) -> bool:
        with suppress(Exception):
            if setup.command and not self._cancel.signal:
                source = self._sources[setup.slot] = self._stage.sources().before_setup(setup)
                return self._stage.place().adopt_cached(setup, source)
        return False

    def set_up(self, setup: SetupSpec) -> None:
        try:
            self._cancel.check()
            with self._working(f"setup:{setup.name}", announce=True) if setup.command else nullcontext():
                self._prepare(setup)
        except Cancelled:
            pass
        except MissingFixture as missing:
            self._unprepared[setup.slot] = decided("fixture", False, str(missing))
        except Exception as error:
            self._unprepared[setup.slot] = errored(f"The setup could not run: {explain(error)}")

    def setup_failure(self, setup: SetupSpec) -> str | None:
        if setup.slot in self._unprepared:
            return self._unprepared[setup.slot].reason
        records = (r for r in self._agenda.run.setups if r.name == setup.name and r.state == "failed")
        return next((f"The setup failed: {record.failure}" for record in records), None)

    def may_reuse(self, item: Planned) -> bool:
        resumes = self._agenda.resumed is not None and isinstance(item.binding, LlmJudge)
        return resumes or bool(item.binding and item.binding.hermetic)

    def case_is_current(self, item: Planned) -> bool:
        with suppress(Exception):
            job = self._jobs[item.case.id] = self._job(item)
            overlay = self._stage.sources().overlay(job.binding)
            if job.earlier and (outcome := self._stage.place().reusable(job, overlay)):
                self._conclude(item, outcome)
                return True
        return False

    def judge(self, item: Planned) -> None:
        try:
            self._cancel.check()
            job = self._jobs[item.case.id] = self._jobs.get(item.case.id) or self._job(item)
            if job.setup.slot in self._unprepared:
                self._conclude(item, self._unprepared[job.setup.slot])
                return
            with self._working(item.case.id) as had_company:
                outcome, is_own_fault = self._attempt(item, job)
                retry = outcome.verdict == "fail" and is_own_fault and had_company()
        except Cancelled:
            return
        except Exception as error:
            outcome, retry = errored(f"The judge could not run: {explain(error)}"), False
        if retry and not job.alone and not job.seating:
            self._in_company.append(item)
            self._record(item, outcome)
        else:
            self._conclude(item, outcome)

    def settle(self) -> None:
        """Judge once more, alone, each case that failed while another ran."""
        for item in sorted(self._in_company, key=lambda item: item.case.id):
            first, job = self._agenda.run.verdicts[item.case.id], self._jobs[item.case.id]
            try:
                with self._working(f"{item.case.id} (again, alone)", announce=True):
                    second, _ = self._attempt(item, replace(job, artifacts=job.artifacts.below("alone")))
            except Cancelled:
                return
            except Exception as error:
                second = errored(
                    f"It failed beside other cases, and could not be run alone: {explain(error)}"
                )
            if second.verdict == "pass":
                second.flaky, second.logs = True, first.logs
                second.error = (
                    "Flaky: it failed beside other cases, and passed alone. If it needs the machine to "
                    f"itself, give its binding `exclusive: true`. The first failure:\n{first.reason}"
                )
            self._conclude(item, second)

    def close(self) -> None:
        self._reuse.save()
        self._agenda.run.warnings += filter(None, self._probes.faults.values())
        with suppress(Unavailable):
            self._agenda.run.setups += self._stage.place().new_records()
        self._agenda.run.setups.sort(key=lambda record: record.name)

    def _prepare(self, setup: SetupSpec) -> None:
        """A fixture that is saved while it is being read is read again."""
        for remaining in reversed(range(_READINGS)):
            try:
                source = self._sources.pop(setup.slot, None) or self._stage.sources().before_setup(setup)
                self._stage.place().prepare(setup, source, setup_artifacts(self._artifacts, setup))
                self._sources[setup.slot] = source
                return
            except Changed:
                if not remaining:
                    raise

    def _attempt(self, item: Planned, job: Job) -> tuple[Outcome, bool]:
        """The outcome, and whether it comes from the case's own judge rather than from its setup."""
        place, overlay = self._stage.place(), self._stage.sources().overlay(job.binding)

        def files() -> Tree:
            source = self._sources[job.setup.slot]
            return source.overlaid(overlay) if overlay else source

        def judge(job: Job) -> Judgement:
            judgement = place.judge(job, overlay)
            self._agenda.run.setups += judgement.setups
            return judgement

        judgement = self._probes.judge(item.entry, job, files, judge) if item.entry else judge(job)
        if isinstance(judgement, str):
            return errored(judgement), False
        outcome, failed_setup = judgement.outcome, judgement.failed_setup
        if failed_setup and failed_setup in self._sound_setups:
            cause = outcome.clauses[0].evidence
            blameless = errored(
                f"The same setup on the same files succeeded in the baseline, and now {cause}"
            )
            outcome = replace(blameless, logs=outcome.logs)
        return outcome, failed_setup is None

    def _job(self, item: Planned) -> Job:
        job = make_job(self._agenda, item, self._artifacts)
        return replace(job, earlier=self._reuse.offers(item, job.seating)) if self.may_reuse(item) else job

    @cached_property
    def _artifacts(self) -> Artifacts:
        return Artifacts.of_run(self._agenda.project.root, self._agenda.run.run_id)

    @contextmanager
    def _working(self, name: str, *, announce: bool = False) -> Iterator[Callable[[], bool]]:
        """Yields a test of whether anything else has been at work since."""
        with self._lock:
            joined, self._at_work, self._starts = self._at_work > 0, self._at_work + 1, self._starts + 1
            number = self._starts
        self._progress.began(name, announce=announce)
        try:
            yield lambda: joined or self._starts != number
        finally:
            self._progress.ended(name)
            with self._lock:
                self._at_work -= 1

    def _record(self, item: Planned, outcome: Outcome) -> None:
        self._agenda.run.verdicts[item.case.id] = outcome
        self._reuse.note(item, outcome)
        self._progress.judged(item.case.id, outcome)
        self._on_change()

    def _conclude(self, item: Planned, outcome: Outcome) -> None:
        self._record(item, outcome)
        self._jobs.pop(item.case.id, None)
        if setup := self._agenda.setup_of(item):
            with self._lock:
                self._users[setup.slot] -= 1
                is_last = self._users[setup.slot] == 0
            if is_last and self._sources.pop(setup.slot, None) is not None:
                with suppress(OSError):
                    self._stage.place().release(setup)
