"""Judging the base commit: once for all its cases, and afresh for each case that is in doubt."""

from collections.abc import Callable, Collection
from functools import partial

from msgspec.structs import replace

from ratchet_tasks.judges.job import Need
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.base_cache import BaseCache
from ratchet_tasks.run.base_planning import BasePlan
from ratchet_tasks.run.session import Session
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.steps.part import PartSteps
from ratchet_tasks.steps.step import Step
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.verdict.base import is_in_doubt
from ratchet_tasks.verdict.case_id import LOAD, all_tests_id, check_of
from ratchet_tasks.verdict.outcome import NOT_REACHED, unjudged


def steps_with_base(session: Session, plan: BasePlan, start: Step) -> list[Step]:
    """The own and cross parts side by side, then the base, then the retries that its verdicts call for."""
    base = _BaseJudging(session, plan)
    parts = [session.plan.own, *plan.cross]
    for part in parts:
        part.expected, part.passed_alone_before = base.expected, base.passed_alone
    of_branch = [PartSteps(session, part, start) for part in parts]
    first_tries = [step for steps in of_branch for step in steps.first_tries]
    of_base = base.steps(first_tries)
    retries = [step for steps in of_branch for step in steps.rest(after=of_base[-1])]
    return [*first_tries, *of_base, *retries, Step("parts", "", retries, base.finish, Need.MACHINE)]


class _BaseJudging:
    """The base part. It has steps for all its cases, and learns only during the run which are needed."""

    def __init__(self, session: Session, plan: BasePlan) -> None:
        self._session, self._part = session, plan.old
        self._cache = BaseCache(session.plan, plan.suite.commit)
        self._work = {item.name: item for item in self._part.work() if self._part.setup_of(item)}
        self._kept = {name: kept for name, item in self._work.items() if (kept := self._cache.get(item))}
        self._part.runners = [
            _unsplit(item) if item.name in self._kept else item for item in self._part.runners
        ]
        self._part.expected = lambda case_id: "pass" if self._needs_retries(case_id) else None
        self._wanted: set[str] = set()
        self._rechecked: set[str] = set()
        self._is_done = False
        self.passed_alone: set[str] = set()

    def expected(self, case_id: str) -> str | None:
        """A case's verdict on the base. While that is open, a failure is treated as a would-be regression."""
        check, promoted = check_of(case_id), self._part.before.get(case_id)
        fresh = self._judging.dispatcher.outcomes.get(case_id)
        verdict = fresh.verdict if fresh else self._cached_verdict(case_id)
        if verdict == "unjudged" or (promoted and promoted.verdict == "pass"):
            return "pass"
        return verdict or (
            "pass" if check in self._work and check not in self._kept and not self._is_done else None
        )

    def steps(self, after: list[Step]) -> list[Step]:
        choose = Step("base-choose", "", after, self._choose)
        self._judging = judging = PartSteps(self._session, self._part, choose)
        _only_if(lambda: bool(self._wanted), judging.read)
        for setup, (step, names) in judging.of_setups.items():
            _only_if(partial(self._needs_setup, setup, names), step)
        for name, steps in judging.of_checks.items():
            item = self._work[name]
            if isinstance(item, PlannedRunner) and name in self._kept and (whole := steps[-1].action):
                steps[-1].action = partial(self._recheck, item, whole)
            _only_if(partial(self._wants_any, [name]), *steps)
        rest = judging.rest(after=choose)
        self._steps = [choose, *judging.first_tries, *rest, Step("base-keep", "", [rest[-1]], self._keep)]
        return self._steps

    def finish(self) -> None:
        """The cache gives the verdicts that are not in doubt."""
        # Work that `--fail-fast` put off may have failed since the base was judged.
        may_have_gone_on = self._is_done and self._session.plan.options.fail_fast
        for step in self._steps if may_have_gone_on and any(map(self._has_open_doubt, self._work)) else ():
            if step.action and not (step.is_current and step.is_current()):
                step.action()
        dispatcher = self._judging.dispatcher
        for name, kept in self._kept.items() if self._is_done else ():
            dispatcher.conclude({i: kept[i] for i in self._reached(name) if i not in dispatcher.outcomes})

    def _reached(self, name: str) -> Collection[str]:
        """The ids that the cache has for a check, less the tests that `--fail-fast` never got to."""
        run, kept = self._session.ledger.run, self._kept.get(name, {})
        assert run.base is not None
        parts = [run.verdicts, *([run.base.cross] if name in run.base.crossed else [])]
        rests = [part.get(all_tests_id(name)) for part in parts]
        if self._session.plan.is_stopped and all(rest and rest.reason == NOT_REACHED for rest in rests):
            return [case_id for part in parts for case_id in part if case_id in kept]
        return kept

    def _wants_any(self, names: list[str]) -> bool:
        return not self._wanted.isdisjoint(names)

    def _needs_setup(self, setup: SetupSpec, names: list[str]) -> bool:
        return self._wants_any(names) and not self._judging.dispatcher.is_ready(setup)

    def _has_open_doubt(self, name: str) -> bool:
        judged = self._judging.dispatcher.outcomes
        return any(self._is_in_doubt(i) for i in self._reached(name) or [name] if i not in judged)

    def _cached_verdict(self, case_id: str) -> str | None:
        outcome = self._kept.get(check_of(case_id), {}).get(case_id)
        return outcome.verdict if outcome else None

    def _is_in_doubt(self, case_id: str) -> bool:
        return is_in_doubt(self._session.ledger.run, case_id, self._cached_verdict(case_id))

    def _needs_retries(self, case_id: str) -> bool:
        """For a failure on the base. Once `--fail-fast` has stopped, any case may yet come into doubt."""
        return self._session.plan.is_stopped or self._is_in_doubt(case_id)

    def _choose(self) -> None:
        self._session.cancel.check()
        dispatcher = self._judging.dispatcher
        outcomes = {item.case.id: item.preset for item in self._part.planned if item.preset}
        self._wanted, self._rechecked = set(), set()
        for name, item in self._work.items():
            kept = self._kept.get(name, {})
            asks_a_model = isinstance(item.binding, LlmJudge)
            if self._has_open_doubt(name) or not (kept or asks_a_model or self._is_done):
                self._wanted.add(name)
                if isinstance(item, Planned) or item.scope:
                    waiting = name if isinstance(item, Planned) else all_tests_id(name)
                    outcomes[waiting] = unjudged(NOT_REACHED)
            elif isinstance(item, PlannedRunner):
                dispatcher.test_outcomes |= kept
        dispatcher.conclude(outcomes)

    def _recheck(self, runner: PlannedRunner, start_whole: Callable[[], None]) -> None:
        """Starts only the tests in doubt. If they then differ from the cache, the whole suite decides."""
        from ratchet_tasks.steps.runner import start_tests

        dispatcher, kept = self._judging.dispatcher, self._kept[runner.name]
        doubted = sorted(set(filter(self._is_in_doubt, self._reached(runner.name))))
        if doubted and not any(case_id.endswith(f"#{LOAD}") for case_id in doubted):
            fresh = start_tests(dispatcher, runner, doubted, "afresh")
            self.passed_alone.update(i for i, outcome in fresh.items() if outcome.verdict == "pass")
            if all(i in fresh and fresh[i].verdict == kept[i].verdict for i in doubted):
                self._rechecked.add(runner.name)
                dispatcher.test_outcomes |= kept
                dispatcher.conclude({case_id: fresh[case_id] for case_id in doubted})
                dispatcher.withdraw([all_tests_id(runner.name)])
                return
        start_whole()

    def _keep(self) -> None:
        self._session.cancel.check()
        judged_whole, self._is_done = self._wanted - self._rechecked, True
        self._kept = {name: kept for name, kept in self._kept.items() if name not in judged_whole}
        self._cache.put([self._work[name] for name in judged_whole], self._judging.dispatcher.outcomes)


def _unsplit(runner: PlannedRunner) -> PlannedRunner:
    return runner._replace(entry=replace(runner.entry, binding=replace(runner.binding, split=False)))


def _only_if(is_wanted: Callable[[], bool], *steps: Step) -> None:
    def is_current(otherwise: Callable[[], bool] | None) -> bool:
        return not is_wanted() or bool(otherwise and otherwise())

    for step in steps:
        step.is_current = partial(is_current, step.is_current)
