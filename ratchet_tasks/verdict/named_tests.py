"""The verdict of a scenario that is judged by a runner's tests."""

from collections.abc import Mapping

from ratchet_tasks.system.text import count, may_start_with, some, star_match
from ratchet_tasks.verdict.case_id import is_all_tests_id, runner_of
from ratchet_tasks.verdict.outcome import Outcome, decided, errored

_MOST_SHOWN = 3


def judge_by_tests(globs: list[str], outcomes: Mapping[str, Outcome]) -> Outcome:
    """It passes when each glob matches a test, and all of those passed."""
    tests = {case_id: outcome for case_id, outcome in outcomes.items() if not is_all_tests_id(case_id)}
    matches = {glob: [case_id for case_id in tests if star_match(glob, case_id)] for glob in globs}
    named = {case_id: tests[case_id] for found in matches.values() for case_id in found}
    clause = f"The tests {some(globs, _MOST_SHOWN)} pass"
    if failed := [case_id for case_id, outcome in named.items() if outcome.verdict == "fail"]:
        shown = [f"{case_id}: {named[case_id].reason}" for case_id in failed[:_MOST_SHOWN]]
        outcome = decided(clause, False, "\n".join([f"{len(failed)} of {len(named)} failed", *shown]))
        outcome.failure = next((named[i].failure for i in failed if named[i].failure != "test"), "test")
        return outcome
    for case_id, outcome in outcomes.items():
        if is_all_tests_id(case_id) and any(may_start_with(glob, f"{runner_of(case_id)}/") for glob in globs):
            return errored(outcome.reason)
    if unmatched := [glob for glob, found in matches.items() if not found]:
        return errored(
            f"'{unmatched[0]}' matches no test. `ratchet eval set` lists those that were last seen."
        )
    for case_id, outcome in named.items():
        if outcome.verdict != "pass" or outcome.error:
            return errored(f"Its test {case_id} is no sure pass. {outcome.error or outcome.reason}")
    return decided(clause, True, f"{count(len(named), 'test')} passed")
