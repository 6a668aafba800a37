"""Making a part's setups ready, and handing its jobs to the executor."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judge, Judgement, Need, Observer, names_diff
from ratchet_tasks.ledger.events import BASE, Judged, SetupFailed, Withdrawn
from ratchet_tasks.run.part import Part
from ratchet_tasks.run.session import Session, explain
from ratchet_tasks.setups.build import SetupIdentity
from ratchet_tasks.setups.sources import MissingFixture, Sources
from ratchet_tasks.setups.spec import SetupSpec, identity_of
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.case import Case
from ratchet_tasks.system.errors import Cancelled, Unavailable
from ratchet_tasks.trees.tree import Changed, Tree
from ratchet_tasks.verdict.outcome import Outcome, decided, errored
from ratchet_tasks.verdict.run import CaseRecord

_READINGS = 3


class Dispatcher:
    """The link between one part of a run and the executor. It turns whatever goes wrong into outcomes."""

    def __init__(self, session: Session, part: Part) -> None:
        self.session, self.part = session, part
        self._artifacts = session.artifacts if part.is_own else session.artifacts.below(part.name)
        self._sources: Sources | None = None
        self._trees: dict[SetupSpec, Tree] = {}
        self._read: dict[SetupSpec, Tree] = {}
        self._obstacles: dict[SetupSpec, Outcome] = {}
        self._unreadable = ""
        self.outcomes: dict[str, Outcome] = {}
        # Also those that are out of scope, and were run for a scenario of `kind: tests`.
        self.test_outcomes: dict[str, Outcome] = {}

    def read_sources(self) -> None:
        """Read all included files at once, so that every case sees the project at the same moment."""
        part = self.part
        try:
            self._sources = Sources(
                self.session.plan.project, part.includes, part.bindings(), self.session.local.host
            )
        except (OSError, Unavailable) as error:
            self._unreadable = explain(error)

    @property
    def sources(self) -> Sources:
        if self._sources is None:
            raise Unavailable(self._unreadable)
        return self._sources

    def release(self, setup: SetupSpec) -> None:
        if self._trees.pop(setup, None) is not None:
            with suppress(OSError):
                self.session.executor.release(setup)

    def job(
        self, name: str, judge: Judge, binding: BaseBinding, cases: list[Case], need: Need = Need.CORE
    ) -> Job:
        setup = self.part.setups[identity_of(binding)]
        return Job(
            name=name,
            judge=judge,
            cases=cases,
            need=Need.MACHINE if binding.exclusive else need,
            setup=setup,
            binding=binding,
            timeout_ms=binding.timeout_ms or self.part.suite.config.timeout_ms,
            artifacts=self._artifacts.below(name),
            setup_artifacts=self._setup_artifacts(setup),
            diff=(b"" if self.part.name == BASE else self.session.plan.diff) if names_diff(binding) else None,
        )

    def identify(self, setup: SetupSpec) -> SetupIdentity | None:
        return self.session.executor.identify(setup) if setup in self._trees else None

    def is_ready(self, setup: SetupSpec) -> bool:
        return setup in self._trees

    def files_of(self, setup: SetupSpec, binding: BaseBinding) -> Tree:
        """The user's files in the binding's working copy."""
        overlay = self.sources.overlay(binding)
        return self._trees[setup].overlaid(overlay) if overlay else self._trees[setup]

    def run(self, job: Job, note: str = "", observer: Observer | None = None) -> Judgement:
        """Raises only Cancelled. `note` says in the progress what a further run of a job is for."""
        note = ", ".join(filter(None, [self.part.name, note]))
        try:
            with self.session.working(
                f"{job.name} ({note})" if note else job.name, notable=bool(note)
            ) as overlapped:
                if job.setup in self._obstacles:
                    return Judgement(obstacle=replace(self._obstacles[job.setup]), setup_failed=True)
                judgement = self.session.executor.run(job, self.sources.overlay(job.binding), observer)
                judgement.ran_concurrently = overlapped()
        except Cancelled:
            raise
        except Exception as error:
            return Judgement(obstacle=errored(f"The judge could not run: {explain(error)}"))
        self._excuse_the_machine(judgement)
        return judgement

    def conclude(self, outcomes: dict[str, Outcome], new_cases: list[CaseRecord] | None = None) -> None:
        self.outcomes |= outcomes
        self.session.emit(Judged(self.part.name, outcomes, new_cases or []))

    def withdraw(self, case_ids: list[str]) -> None:
        for case_id in case_ids:
            self.outcomes.pop(case_id, None)
        self.session.emit(Withdrawn(self.part.name, case_ids))

    def _excuse_the_machine(self, judgement: Judgement) -> None:
        """Make an error of a failure that the baseline shows to be the machine's fault."""
        if judgement.obstacle and judgement.failed_setup_hash in self._sound_setups:
            cause, logs = judgement.obstacle.clauses[0].evidence, judgement.obstacle.logs
            judgement.obstacle = errored(
                f"The same setup on the same files succeeded in the baseline, and now {cause}"
            )
            judgement.obstacle.logs = logs
        for case_id, outcome in judgement.outcomes.items() if judgement.missing_program else ():
            if outcome.verdict == "fail" and self.part.verdict_before(case_id) == "pass":
                message = (
                    f"The shell can't find `{judgement.missing_program}`. Install it, or put it on PATH."
                )
                judgement.outcomes[case_id] = errored(f"{message}\n{outcome.reason}")
                judgement.outcomes[case_id].logs = outcome.logs

    @cached_property
    def _sound_setups(self) -> set[str]:
        return {case.setup_hash for case in self.part.before.values() if case.setup_hash}

    def _setup_artifacts(self, setup: SetupSpec) -> Artifacts:
        return self._artifacts.below("setups", setup.name)

    def look_up(self, setup: SetupSpec) -> bool:
        def look_up() -> None:
            self.session.cancel.check()
            source = self._read[setup] = self.sources.before_setup(setup)
            if self.session.executor.look_up(setup, source):
                self._trees[setup] = self._read.pop(setup)

        self._attempt(setup, look_up)
        return setup in self._trees

    def prepare(self, setup: SetupSpec, *, identified: bool) -> None:
        """`identified` has the setup's fingerprints taken here, where that holds up no other task."""

        def prepare() -> None:
            source = self._read.pop(setup, None) or self.sources.before_setup(setup)
            self.session.executor.prepare(setup, source, self._setup_artifacts(setup))
            if identified:
                self.session.executor.identify(setup)
            self._trees[setup] = source

        self.session.cancel.check()
        if setup not in self._obstacles:
            with (
                self.session.working(f"setup:{setup.name}", notable=True) if setup.command else nullcontext()
            ):
                self._attempt(setup, prepare)

    def _attempt(self, setup: SetupSpec, work: Callable[[], None], readings: int = _READINGS) -> None:
        """A fixture that is saved while it is being read is read again. Any other fault stops its cases."""
        try:
            return work()
        except Cancelled:
            raise
        except MissingFixture as missing:
            obstacle = decided("fixture", False, str(missing))
        except Exception as error:
            if isinstance(error, Changed) and readings > 1:
                return self._attempt(setup, work, readings - 1)
            obstacle = errored(f"The setup could not run: {explain(error)}")
        self._obstacles[setup] = obstacle
        return self.session.emit(SetupFailed(setup.name, obstacle.reason))
