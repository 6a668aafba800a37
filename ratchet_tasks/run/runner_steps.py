"""The steps of a runner: its one start, or the shares of a split suite and the start that may follow them."""

import dataclasses
import itertools
import math
from functools import partial

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement, Need, Observer
from ratchet_tasks.judges.runner import RunnerJudge, outcome_of
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.confirm import Confirmation, FailedTests
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.run.runner_cases import RunnerCases
from ratchet_tasks.run.runner_history import RunnerHistory
from ratchet_tasks.run.step import Step
from ratchet_tasks.runners.results import Results
from ratchet_tasks.runners.selection import Selection
from ratchet_tasks.runners.shares import Share, join_shares
from ratchet_tasks.runners.start import can_split
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.scope import Scope

# Each share pays for the runner's start-up, so it must have at least this much to do.
_SECONDS_PER_SHARE = 1.5
# A division is kept while it is about even, since a share that stays the same can vouch for a failure.
_UNEVEN = 1.2


class RunnerSteps:
    """One runner in one part of a run."""

    def __init__(
        self, dispatcher: Dispatcher, planned: PlannedRunner, reuse: Reuse, confirmation: Confirmation
    ) -> None:
        self._dispatcher, self._planned = dispatcher, planned
        self._reuse, self._confirmation = reuse, confirmation
        self.cases = RunnerCases(dispatcher, planned)
        self._history = RunnerHistory(
            dispatcher.session.plan.own.suite.cache, planned.name, planned.entry.binding_hash
        )
        scope, shard = planned.to_start()
        self._selection = Selection(scope, planned.skip, shard)
        self._job = self._job_for(self._selection)
        self._shares: dict[int, Judgement] = {}
        self._is_reused = False

    def steps(self, setup: Step) -> list[Step]:
        step, name, total = self._dispatcher.step, self._planned.name, self._count_shares()
        doc = self._planned.binding.run or self._planned.binding.type
        look_up = self._look_up if self._planned.binding.hermetic else None
        shares = [
            step(
                "share",
                f"{name}/{index}",
                [setup],
                partial(self._run_share, index, total),
                Need.CORE,
                look_up,
            )
            for index in (range(1, total + 1) if total > 1 else ())
        ]
        return [*shares, step("runner", name, [setup, *shares], self._run, self._job.need, look_up, doc)]

    def _count_shares(self) -> int:
        """A split can miss a failure that depends on order, so `--frozen` splits only on request."""
        plan, runner, timing = self._dispatcher.session.plan, self._planned.binding, self._history.timing
        cores = plan.jobs // 2 if self._planned.name in self._dispatcher.part.twinned else plan.jobs
        is_wanted = runner.split or not (plan.options.frozen or timing.depends_on_order)
        is_possible = (
            self._planned.is_whole and can_split(runner) and not (runner.exclusive or timing.is_parallel)
        )
        return min(cores, math.floor(timing.seconds / _SECONDS_PER_SHARE)) if is_wanted and is_possible else 1

    def _job_for(self, selection: Selection, folder: str = "start") -> Job:
        return _job(self._dispatcher, self._planned, selection, folder)

    def _look_up(self) -> bool:
        if not self._is_reused and (
            earlier := self._reuse.earlier_tests(
                self._job, (self._selection, self._dispatcher.session.plan.options.frozen)
            )
        ):
            self._is_reused, (run_id, tests) = True, earlier
            self.cases.add(tests)
            self.cases.revise(
                {i: replace(self.cases.outcomes[i], reused_from=run_id) for i in self.cases.tests}
            )
            self.cases.close(None, {})
        return self._is_reused

    def _start(self, job: Job) -> Judgement:
        return self._dispatcher.run(job, observer=Observer(self.cases.add))

    def _run_share(self, index: int, total: int) -> None:
        share = Share(index, total, self._history.timing.durations)
        job = self._job_for(replace(self._selection, share=share), f"share-{index}")
        self._shares[index] = self._start(dataclasses.replace(job, name=f"{job.name} {index}/{total}"))

    def _run(self) -> None:
        self._dispatcher.session.cancel.check()
        shares = [share.results or Results(error="not started") for share in self._shares.values()]
        joined = join_shares(shares)
        if shares and joined.tests and not joined.error and all(map(self._stands, shares)):
            return self._conclude(joined, list(self._shares.values()))
        judgement = self._start(self._job)
        if judgement.obstacle:
            if judgement.obstacle.verdict == "fail":
                self.cases.fail_known("The setup of its runner failed.")
            return self.cases.close(judgement.obstacle.reason, judgement.obstacle.logs)
        assert judgement.results is not None
        if shares and not judgement.results.error:
            passed = {self.cases.id_of(test) for test in judgement.results.tests if test.verdict != "fail"}
            failed_apart = (self.cases.id_of(test) for test in joined.tests if test.verdict == "fail")
            self._history.timing.depends_on_order |= bool(joined.error) or not passed.isdisjoint(failed_apart)
        return self._conclude(judgement.results, [judgement])

    def _stands(self, share: Results) -> bool:
        """Many tests fail when run apart, so a failure counts only where the same share has passed."""
        before = self._dispatcher.part.verdict_before
        failed = [t for t in share.tests if t.verdict == "fail" and before(self.cases.id_of(t)) != "fail"]
        return not failed or self._history.timing.has_passed(share.tests, failed)

    def _conclude(self, results: Results, starts: list[Judgement]) -> None:
        cases = self.cases
        cases.keep_only(results.tests)
        cases.add_unloaded(self._history.last_seen)
        for start in starts:
            tests = start.results.tests if start.results else []
            failed = (cases.id_of(test) for test in tests if test.verdict == "fail")
            cases.revise({i: replace(cases.outcomes[i], logs=start.logs) for i in failed})
        # One case is enough to tell a later run that this setup once worked.
        for case_id in list(itertools.islice(cases.tests, 1)) if starts[0].setup_hash else ():
            cases.revise({case_id: replace(cases.outcomes[case_id], setup_hash=starts[0].setup_hash)})
        cases.close(results.error and f"The runner '{self._planned.name}': {results.error}", starts[0].logs)
        failed_tests = {i: t for i, t in cases.tests.items() if t.verdict == "fail" and t.failure != "load"}
        hung = {case_id for case_id, test in failed_tests.items() if test.failure == "hang"}
        failures = {case_id: cases.outcomes[case_id] for case_id in failed_tests}
        self._confirmation.submit_tests(
            self._job,
            FailedTests(failures, hung, partial(start_tests, self._dispatcher, self._planned), cases.revise),
        )
        if not results.error:
            self._reuse.note_tests(self._job, results.tests)
            self._remember(results, starts)

    def _remember(self, results: Results, starts: list[Judgement]) -> None:
        if self._dispatcher.part.name or not self._planned.is_whole:
            return
        timing, times = self._history.timing, [start.duration_ms for start in starts]
        if not self._shares or max(times) > _UNEVEN * min(times):
            timing.durations = results.durations
        timing.is_parallel = results.parallel
        for share in self._shares.values():
            if share.results and not share.results.error:
                timing.note(share.results.tests)
        self._history.save(list(self.cases.tests.values()))


def start_tests(
    dispatcher: Dispatcher, planned: PlannedRunner, case_ids: list[str] | None, folder: str
) -> dict[str, Outcome]:
    """Start these tests alone, or without `case_ids` all that are planned. Nothing is recorded."""
    scope, shard = planned.to_start()
    selection = (
        Selection(scope, planned.skip, shard) if case_ids is None else Selection(Scope("store", ids=case_ids))
    )
    job = dataclasses.replace(_job(dispatcher, planned, selection, folder), need=Need.MACHINE)
    results = dispatcher.run(job, "again" if case_ids is None else "failed tests again").results
    return {
        f"{planned.name}/{test.file}#{test.name}": outcome_of(test)
        for test in (results.tests if results else ())
    }


def _job(dispatcher: Dispatcher, planned: PlannedRunner, selection: Selection, folder: str) -> Job:
    name, runner = planned.name, planned.binding
    job = dispatcher.job(name, RunnerJudge(name, runner, selection), runner, [])
    return dataclasses.replace(job, name=f"runner:{name}", artifacts=job.artifacts.below(folder))
