"""Confirming a failure before it is blamed on the code."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement, Need
from ratchet_tasks.ledger.events import Warned
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.early_stop import EarlyStop
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.verdict.case_id import check_of
from ratchet_tasks.verdict.outcome import Outcome

_RETRIES = 2
# After this many confirmed failures in a row the build is broken, and more retries would only cost time.
_ENOUGH_CONFIRMED = 3


class _Failure(NamedTuple):
    """A failed job, what it found the first time, and the way to judge it again."""

    job: Job
    first: Judgement
    judge_again: Callable[[Job], Judgement]


class FailedTests(NamedTuple):
    """The failed tests of one runner, by case id, and those of them that `hung`.

    `start_again` takes some ids, or None for all tests, and a name for the start. `revise` records outcomes.
    `withdraw` takes failures back. It is given when they come from a start of only a part of the suite.
    """

    outcomes: dict[str, Outcome]
    hung: set[str]
    start_again: Callable[[list[str] | None, str], dict[str, Outcome]]
    revise: Callable[[dict[str, Outcome]], None]
    withdraw: Callable[[set[str]], None] | None = None


class Confirmation:
    """The failures of one part that may not be the code's fault, and their retries."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._part = dispatcher, dispatcher.part
        self.early_stop = EarlyStop(dispatcher)
        self._doubtful: list[_Failure] = []
        self._doubtful_tests: list[FailedTests] = []
        self._collided: set[str] = set()
        self.setups_in_use: set[SetupSpec] = set()

    def judge(self, job: Job) -> None:
        """The first try of a case that one job decides."""
        self.submit(job, self._dispatcher.run(job))

    def submit(
        self, job: Job, judgement: Judgement, judge_again: Callable[[Job], Judgement] | None = None
    ) -> None:
        """Record a job's outcome, and keep a failure for `confirm_failures`."""
        outcome = judgement.outcome_of(job.case)
        if outcome.verdict == "fail" and not (judgement.obstacle or judgement.is_final):
            judge_again = judge_again or partial(self._dispatcher.run, note="again, alone")
            self._doubtful.append(_Failure(job, judgement, judge_again))
            self.setups_in_use.add(job.setup)
        self._dispatcher.conclude({job.case.id: outcome})
        if outcome.verdict == "fail":
            self.early_stop.note_failure(job.case.id)

    def submit_tests(self, job: Job, failed: FailedTests) -> None:
        if failed.outcomes:
            self._doubtful_tests.append(failed)
            self.setups_in_use.add(job.setup)

    def confirm_failures(self) -> None:
        """Judge each doubtful failure again, alone: would-be regressions first, known failures last."""
        order, in_a_row = {"pass": 0, "fail": 2}, 0
        self._doubtful.sort(
            key=lambda f: (order.get(self._part.verdict_before(f.job.name) or "", 1), f.job.name)
        )
        for failed in self._doubtful_tests:
            self._confirm_tests(failed)
        for failure in self._doubtful:
            case_id = failure.job.case.id
            if self._part.is_quarantined(case_id):
                self._dispatcher.conclude({case_id: self._retry(*failure)})
            elif in_a_row < _ENOUGH_CONFIRMED and self._retries(case_id, failure.first):
                self._dispatcher.conclude({case_id: (outcome := self._retry(*failure))})
                in_a_row = in_a_row + 1 if outcome.verdict == "fail" else 0
        self._doubtful, self._doubtful_tests, collided, self._collided = [], [], self._collided, set()
        for name in sorted(collided):
            said = f"'{name}' failed while both sides' checks ran at once, and passed alone."
            self._dispatcher.session.emit(
                Warned(f"{said} If they share a port or a file, set `exclusive: true`.")
            )

    def _retry(self, job: Job, first: Judgement, judge_again: Callable[[Job], Judgement]) -> Outcome:
        failure = outcome = first.outcome_of(job.case)
        for number in range(1, self._retries(job.case.id, first) + 1):
            judgement = judge_again(
                replace(job, need=Need.MACHINE, artifacts=job.artifacts.below(f"retry-{number}"))
            )
            outcome = judgement.outcome_of(job.case)
            if outcome.verdict != "fail" or judgement.timed_out or judgement.is_final:
                break
        if outcome.verdict == "pass":
            self._mark_flaky(job.case.id, outcome, failure, first.ran_concurrently)
        return outcome

    def _confirm_tests(self, failed: FailedTests) -> None:
        """A test may fail only after another, so it is flaky only if it passes in a whole start too."""
        if failed.withdraw:
            sound = [case_id for case_id in failed.outcomes if case_id in self._part.passed_alone_before]
            confirmed = set(sound) - self._passing_alone(failed, sound, "retry")
            failed.withdraw(failed.outcomes.keys() - confirmed)
            return
        quarantined = [case_id for case_id in failed.outcomes if self._part.is_quarantined(case_id)]
        others = [
            case_id
            for case_id in failed.outcomes
            if self._would_be_blamed(case_id) and case_id not in quarantined
        ]
        first, rest = others[:_ENOUGH_CONFIRMED], others[_ENOUGH_CONFIRMED:]
        passed = self._passing_alone(failed, [*first, *quarantined], "retry")
        if not passed.isdisjoint(first):
            passed |= self._passing_alone(failed, rest, "retry-rest")
        for number in range(1, _RETRIES + 1) if passed else ():
            whole = failed.start_again(None, f"retry-whole-{number}")
            flaky = {i: whole[i] for i in passed if i in whole and whole[i].verdict == "pass"}
            for case_id, outcome in flaky.items():
                self._mark_flaky(case_id, outcome, failed.outcomes[case_id], ran_concurrently=False)
            failed.revise(flaky)
            if not (passed := passed - flaky.keys()):
                break

    def _passing_alone(self, failed: FailedTests, case_ids: list[str], name: str) -> set[str]:
        passed: set[str] = set()
        for number in range(1, _RETRIES + 1):
            if case_ids:
                outcomes = failed.start_again(case_ids, f"{name}-{number}")
                passed |= {i for i in case_ids if i in outcomes and outcomes[i].verdict == "pass"}
                case_ids = [i for i in case_ids if i not in passed and i not in failed.hung]
        return passed

    def _retries(self, case_id: str, first: Judgement) -> int:
        if self._would_be_blamed(case_id):
            return 1 if first.timed_out else _RETRIES
        return 1 if first.ran_concurrently else 0

    def _would_be_blamed(self, case_id: str) -> bool:
        return self._part.verdict_before(case_id) == "pass" or self._part.is_quarantined(case_id)

    def _mark_flaky(self, case_id: str, passed: Outcome, failure: Outcome, ran_concurrently: bool) -> None:
        passed.flaky, passed.logs = True, failure.logs
        cause = "it failed, and passed on a retry. Mend it, or list it under `eval.flaky`."
        if ran_concurrently:
            cause = (
                "it failed beside other cases, and passed alone. If it needs the machine to itself, "
                "give its binding `exclusive: true`."
            )
        if check_of(case_id) in self._part.twinned:
            # The same check ran twice at once, which no suite has to be made for.
            self._collided.add(check_of(case_id))
        elif not self._part.is_quarantined(case_id):
            passed.error = f"Flaky: {cause} The first failure:\n{failure.reason}"
