"""The cases of one runner, as its starts report them."""

import threading
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ratchet_tasks.judges.job import Judgement
from ratchet_tasks.judges.runner import outcome_of, record_of
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.runners.results import Test
from ratchet_tasks.runners.selection import Selection, Selector
from ratchet_tasks.verdict.case_id import LOAD, all_tests_id, id_of_test, runner_of
from ratchet_tasks.verdict.outcome import Outcome, errored
from ratchet_tasks.verdict.run import CaseRecord


class RunnerCases:
    """Every test that the runner has reported, by case id. Those in the run's scope go to the ledger."""

    def __init__(self, dispatcher: Dispatcher, planned: PlannedRunner) -> None:
        self._dispatcher, self._planned = dispatcher, planned
        scope = planned.scope
        self._selector = Selector(planned.name, Selection(scope, shard=planned.shard)) if scope else None
        self._lock = threading.Lock()
        self._is_case: set[str] = set()
        self.tests: dict[str, Test] = {}
        self.outcomes = dispatcher.test_outcomes

    def id_of(self, test: Test) -> str:
        return id_of_test(self._planned.name, test.file, test.name)

    def add(self, tests: Iterable[Test]) -> None:
        """A test that is already here replaces its earlier result, unless that was flaky and it passes."""
        with self._lock:
            new = {case_id: test for test in tests if self.tests.get(case_id := self.id_of(test)) is not test}
            cases = [i for i, test in new.items() if i not in self.tests and self._is_in_scope(test)]
            self.tests |= new
            self._is_case.update(cases)
            records = [
                record_of(case_id, new[case_id], self._planned.entry.binding_hash) for case_id in cases
            ]
            outcomes = {i: outcome_of(test) for i, test in new.items() if not self._stays_flaky(i, test)}
            self.revise(outcomes, records)

    def revise(self, outcomes: dict[str, Outcome], new_cases: list[CaseRecord] | None = None) -> None:
        self.outcomes |= outcomes
        if in_scope := {
            case_id: outcome for case_id, outcome in outcomes.items() if case_id in self._is_case
        }:
            self._dispatcher.conclude(in_scope, new_cases)

    def add_reused(self, run_id: str, tests: list[Test]) -> None:
        self.add(tests)
        self.revise({case_id: replace(self.outcomes[case_id], reused_from=run_id) for case_id in self.tests})
        self.close(None, {})

    def record(self, tests: list[Test], starts: list[Judgement], last_seen: Callable[[], list[Test]]) -> None:
        """Make these the results, in place of all that other starts have reported."""
        self.add(tests)
        if len(self.tests) > len(tests):
            self.withdraw(self.tests.keys() - set(map(self.id_of, tests)))
        self._add_unloaded(last_seen)
        for start in starts:
            failed = (
                self.id_of(t) for t in (start.results.tests if start.results else ()) if t.verdict == "fail"
            )
            self.revise({case_id: replace(self.outcomes[case_id], logs=start.logs) for case_id in failed})
        # One case is enough to tell a later run that this setup once worked.
        if starts[0].setup_hash and (first := next(iter(self.tests), None)):
            self.revise({first: replace(self.outcomes[first], setup_hash=starts[0].setup_hash)})

    def failed(self) -> dict[str, Test]:
        return {case_id: test for case_id, test in self.tests.items() if test.verdict == "fail"}

    def _add_unloaded(self, last_seen: Callable[[], list[Test]]) -> None:
        """The known tests of a file that was not loaded, or was skipped whole, share that file's verdict."""
        files = {test.file: test for test in self.tests.values() if test.name == LOAD}
        known = (test for test in self._known(last_seen()) if test.file in files) if files else ()
        self.add(
            _sharing(test, files[test.file]) for test in list(known) if self.id_of(test) not in self.tests
        )

    def fail_known(self, message: str) -> None:
        self.add(replace(test, verdict="fail", message=message, failure="setup") for test in self._known([]))

    def close(self, error: str | None, logs: dict[str, str]) -> None:
        """After an error, the case that stands for all tests stays, so that the run can't be promoted."""
        everything = all_tests_id(self._planned.name)
        if error:
            self.outcomes[everything] = outcome = replace(errored(error), logs=logs)
            self._dispatcher.conclude({everything: outcome})
        else:
            self._dispatcher.withdraw([everything])

    def withdraw(self, case_ids: set[str]) -> None:
        for case_id in case_ids:
            del self.tests[case_id], self.outcomes[case_id]
        self._dispatcher.withdraw(list(case_ids & self._is_case))
        self._is_case -= case_ids

    def _known(self, last_seen: list[Test]) -> list[Test]:
        known = {self.id_of(test): test for test in last_seen}
        for case_id, case in self._dispatcher.part.before.items():
            if runner_of(case_id) == self._planned.name and case_id not in known:
                file, _, name = case_id.partition("/")[2].partition("#")
                known[case_id] = Test(
                    file, name, "skipped" if case.verdict == "skipped" else "pass", tags=case.tags or []
                )
        return [test for test in known.values() if test.name != LOAD and test.verdict != "skipped"]

    def _stays_flaky(self, case_id: str, test: Test) -> bool:
        return test.verdict == "pass" and case_id in self.outcomes and self.outcomes[case_id].flaky

    def _is_in_scope(self, test: Test) -> bool:
        selector = self._selector
        if selector is None or not selector.is_narrowed:
            return selector is not None
        return selector.wants_file(test.file) and (test.name == LOAD or selector.wants(test))


def _sharing(test: Test, file: Test) -> Test:
    cause = "Its file could not be loaded." if file.verdict == "fail" else file.message
    return replace(test, verdict=file.verdict, message=cause, duration_ms=0, failure=file.failure)
