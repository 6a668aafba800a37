"""A run beside what held before: its baseline, or its base commit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ratchet_tasks.verdict.base import BaseComparison, ChangedExpectation
from ratchet_tasks.verdict.baseline import Baseline, Reference
from ratchet_tasks.verdict.diff import Diff, compare
from ratchet_tasks.verdict.problems import find_problems, find_weakened_checks
from ratchet_tasks.verdict.run import Policy, Problem, Run

_PROMOTE = "If that is intended, promote a run that has the change."
_APPROVE = "If that is intended, a person can approve it with --accept-changed-checks."


class Comparison(NamedTuple):
    """All that follows from what held before. `run` has the failures of the base's checks among its cases."""

    run: Run
    diff: Diff
    is_known: Callable[[str], bool]
    errors: list[Problem]
    warnings: list[str]
    expectations: Sequence[ChangedExpectation] = ()
    removed: Sequence[str] = ()


def held_before(run: Run, reference: Reference) -> Reference:
    """The base commit's cases as a baseline, if the run has a base with a suite."""
    if run.base is None or not run.base.has_suite:
        return reference
    return BaseComparison(run, run.base, reference if isinstance(reference, Baseline) else None).baseline


def compare_with_past(run: Run, reference: Reference) -> Comparison:
    policy = run.policy or Policy()
    baseline = reference if isinstance(reference, Baseline) else None
    base = BaseComparison(run, run.base, baseline) if run.base else None
    if base:
        run, baseline = base.run, base.baseline
    diff = compare(run, baseline) if baseline else Diff()
    errors = find_problems(run, reference, baseline, diff)
    weakened = list(find_weakened_checks(run, baseline, diff)) if baseline else []
    warnings: list[str] = []
    if base:
        errors += base.errors
        weakened += base.weakened_checks()
        warnings += base.warnings()
    elif reference is None and policy.baseline_ref:
        warnings.append(f"{policy.baseline_ref} has no baseline, so no regression can be found.")
    if policy.accept_changed_checks:
        warnings += [f"Accepted: {problem.subject}: {problem.message}" for problem in weakened]
    else:
        errors += [Problem(p.subject, f"{p.message} {_APPROVE if base else _PROMOTE}") for p in weakened]
    if policy.require_complete:
        errors += _incomplete(run, {problem.subject for problem in errors})

    failed_before = {case.id for case in baseline.cases if case.verdict == "fail"} if baseline else set()
    is_known = base.is_known if base else failed_before.__contains__
    found = Comparison(run, diff, lambda i: policy.allow_known_failures and is_known(i), errors, warnings)
    return found._replace(expectations=base.expectations, removed=base.removed) if base else found


def _incomplete(run: Run, named: set[str]) -> list[Problem]:
    return [
        Problem(case.id, f"--require-complete: {outcome.reason}")
        for case in run.cases
        if (outcome := run.outcome(case.id)).verdict == "unjudged" and case.id not in named
    ]
