"""The steps of a runner: its one start, or the shares of a split suite and the start that may follow them."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement, Need, Observer
from ratchet_tasks.judges.runner import RunnerJudge, outcome_of
from ratchet_tasks.ledger.events import BASE
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.confirm import Confirmation, FailedTests
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.run.runner_cases import RunnerCases
from ratchet_tasks.run.runner_history import RunnerHistory
from ratchet_tasks.run.splitting import Split
from ratchet_tasks.runners.results import Results, Test
from ratchet_tasks.runners.selection import Selection
from ratchet_tasks.runners.start import adapter_of, can_split
from ratchet_tasks.steps.step import Step
from ratchet_tasks.verdict.case_id import LOAD, id_of_test
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.scope import Scope


class RunnerSteps:
    """One runner in one part of a run.

    Its shares, and the likely failures of `--fail-fast`, are starts of a part of the suite. Where they leave
    a doubt, a start of the whole suite decides.
    """

    def __init__(
        self, dispatcher: Dispatcher, planned: PlannedRunner, reuse: Reuse, confirmation: Confirmation
    ) -> None:
        self._dispatcher, self._planned, plan = dispatcher, planned, dispatcher.session.plan
        self._reuse, self._confirmation, self._stop = reuse, confirmation, confirmation.early_stop
        self._cases = RunnerCases(dispatcher, planned)
        self._history = _history_of(dispatcher, planned)
        cores = plan.jobs // 2 if planned.name in dispatcher.part.twinned else plan.jobs
        scope, shard = planned.to_start()
        self._selection = Selection(scope, planned.skip, shard, self._history.timing.durations)
        self._split = Split(planned, self._selection, self._history.timing, cores, frozen=plan.options.frozen)
        self._job = _job(dispatcher, planned, self._selection, "start")
        self._is_reused = self._has_failed = False

    def steps(self, setup: Step) -> list[Step]:
        name, runner = self._planned.name, self._planned.binding
        look_up = self._look_up if runner.hermetic else None
        starts: dict[str, Callable[[], None]] = {}
        if self._stop.is_on and self._can_try_likely_failures():
            starts["likely"] = self._run_likely
        for number, share in enumerate(self._split.shares, 1):
            starts[str(number)] = partial(self._run_share, share, f"share-{number}")
        parts = [
            Step("share", f"{name}/{key}", [setup], run, Need.CORE, look_up) for key, run in starts.items()
        ]
        whole = Step(
            "runner", name, [setup, *parts], self._run, self._job.need, look_up, runner.run or runner.type
        )
        return [*parts, whole]

    def _can_try_likely_failures(self) -> bool:
        runner = self._planned.binding
        if not self._planned.is_whole or runner.split is False or runner.exclusive:
            return False
        # With no shares to run beside, a further start pays only if the base can confirm its failures.
        return can_split(runner) or bool(adapter_of(runner).selects_files and self._dispatcher.part.expected)

    def _look_up(self) -> bool:
        asked = replace(self._selection, durations={}), self._dispatcher.session.plan.options.frozen
        if not self._is_reused and (earlier := self._reuse.earlier_tests(self._job, asked)):
            self._is_reused = True
            self._cases.add_reused(*earlier)
        return self._is_reused

    def _start(self, selection: Selection, folder: str, *, may_stop: bool = True) -> Judgement:
        if self._stop.is_on and may_stop:
            failing = (id_of_test(self._planned.name, *test) for test in self._history.timing.failed)
            known = [case_id for case_id in failing if not self._stop.would_stop(case_id)]
            selection = replace(selection, fail_fast=True, known=known)
        job = _job(self._dispatcher, self._planned, selection, folder)
        observer = Observer(self._on_tests, self._should_stop if may_stop else bool)
        return self._dispatcher.run(job, "" if folder == "start" else folder, observer)

    def _on_tests(self, tests: list[Test]) -> None:
        # A split that has yet to pass often fails for no fault of the code, so its failures wait for the end.
        is_unproven = bool(self._split.shares) and not (self._history.timing.unpassed or self._stop.is_on)
        self._cases.add([t for t in tests if t.verdict != "fail"] if is_unproven else tests)
        self._has_failed |= any(
            t.verdict == "fail" and self._stop.would_stop(self._cases.id_of(t)) for t in tests
        )

    def _should_stop(self) -> bool:
        return self._has_failed or self._stop.is_stopped

    def _run_likely(self) -> None:
        timing, changed = self._history.timing, self._dispatcher.session.plan.changed_names
        likely = [*timing.failed, *changed.likely_groups(timing.durations)]
        if likely and not self._should_stop():
            self._start(replace(self._selection, likely=likely), "likely")

    def _run_share(self, share: Selection, folder: str) -> None:
        if not self._should_stop():
            self._split.starts.append(self._start(share, folder))

    def _run(self) -> None:
        self._dispatcher.session.cancel.check()
        part, cases = self._dispatcher.part, self._cases
        if results := self._split.standing_results(
            lambda test: part.verdict_before(cases.id_of(test)) == "fail"
        ):
            self._conclude(results, self._split.starts)
        elif (
            self._has_failed
            and part.expected
            and not any(test.name == LOAD for test in cases.failed().values())
        ):
            # The base can show sooner than a whole start whether these tests are sound when run apart.
            self._submit_failures(withdraw=cases.withdraw)
            self._remember(are_all=False)
            self._stop.put_off.append(self._run_whole)
        else:
            self._stop.unless_stopped(self._run_whole)

    def _run_whole(self, *, may_stop: bool = True) -> None:
        self._has_failed = False
        judgement = self._start(self._selection, "start", may_stop=may_stop)
        if judgement.results:
            self._conclude(judgement.results, [judgement])
        elif judgement.obstacle:
            if judgement.obstacle.verdict == "fail":
                self._cases.fail_known("The setup of its runner failed.")
            self._cases.close(judgement.obstacle.reason, judgement.obstacle.logs)

    def _conclude(self, results: Results, starts: list[Judgement]) -> None:
        self._cases.record(results.tests, starts, self._history.last_seen)
        self._submit_failures()
        if results.stopped:
            self._remember(are_all=False)
            self._stop.put_off.append(partial(self._run_whole, may_stop=False))
            return
        self._cases.close(
            results.error and f"The runner '{self._planned.name}': {results.error}", starts[0].logs
        )
        if not results.error:
            self._reuse.note_tests(self._job, results.tests)
            self._split.learn(results)
            self._remember(are_all=True)

    def _remember(self, *, are_all: bool) -> None:
        if self._planned.is_whole and self._dispatcher.part.is_own:
            self._history.save(list(self._cases.tests.values()), are_all=are_all)

    def _submit_failures(self, withdraw: Callable[[set[str]], None] | None = None) -> None:
        cases, failed = self._cases, self._cases.failed()
        for case_id in failed:
            self._stop.note_failure(case_id)
        outcomes = {
            case_id: cases.outcomes[case_id] for case_id, test in failed.items() if test.failure != "load"
        }
        hung = {case_id for case_id, test in failed.items() if test.failure == "hang"}
        again = partial(start_tests, self._dispatcher, self._planned)
        self._confirmation.submit_tests(self._job, FailedTests(outcomes, hung, again, cases.revise, withdraw))


def start_tests(
    dispatcher: Dispatcher, planned: PlannedRunner, case_ids: list[str] | None, folder: str
) -> dict[str, Outcome]:
    """Start these tests alone, or without `case_ids` all that are planned. Nothing is recorded."""
    scope, shard = planned.to_start()
    selection = Selection(scope, planned.skip, shard)
    if case_ids is not None:
        durations = _history_of(dispatcher, planned).timing.durations
        selection = Selection(Scope("store", ids=case_ids), durations=durations)
    selection = replace(selection, verdicts_only=dispatcher.part.name != BASE)
    job = replace(_job(dispatcher, planned, selection, folder), need=Need.MACHINE)
    results = dispatcher.run(job, "again" if case_ids is None else "failed tests again").results
    return {
        id_of_test(planned.name, test.file, test.name): outcome_of(test)
        for test in (results.tests if results else ())
    }


def _history_of(dispatcher: Dispatcher, planned: PlannedRunner) -> RunnerHistory:
    return RunnerHistory(dispatcher.session.plan.own.suite.cache, planned.name, planned.entry.binding_hash)


def _job(dispatcher: Dispatcher, planned: PlannedRunner, selection: Selection, folder: str) -> Job:
    name, runner = planned.name, planned.binding
    job = dispatcher.job(name, RunnerJudge(name, runner, selection), runner, [])
    return replace(job, name=f"runner:{name}", artifacts=job.artifacts.below(folder))
