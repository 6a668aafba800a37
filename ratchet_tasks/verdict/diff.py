"""A run beside its baseline."""

from ratchet_tasks.verdict.baseline import Baseline, in_scope
from ratchet_tasks.verdict.case_id import is_all_tests_id
from ratchet_tasks.verdict.run import Run
from ratchet_tasks.verdict.shape import Shape


class Diff(Shape, omit_defaults=False):
    """The ids of the cases that differ from the baseline, by how they differ."""

    baseline_run_id: str | None = None
    regressions: list[str] = []
    new_cases: list[str] = []
    retired_cases: list[str] = []
    skipped_regressions: list[str] = []
    changed_cases: list[str] = []
    fixed_cases: list[str] = []


def compare(run: Run, baseline: Baseline) -> Diff:
    before = {case.id: case for case in in_scope(baseline, run)}
    diff = Diff(baseline.run_id)
    moves = {
        ("pass", "fail"): diff.regressions,
        ("pass", "skipped"): diff.skipped_regressions,
        ("fail", "pass"): diff.fixed_cases,
    }
    for case in run.cases:
        old = before.get(case.id)
        if old is None:
            diff.new_cases += [] if is_all_tests_id(case.id) else [case.id]
            continue
        outcome = run.outcome(case.id)
        moves.get((old.verdict, outcome.verdict), []).append(case.id)
        comparable = old.scenario_hash is not None and case.scenario_hash is not None
        # A skipped case has no binding to compare.
        skipped = "skipped" in (old.verdict, outcome.original().verdict)
        rebound = old.binding_hash != case.binding_hash and not skipped
        edited = _differ(old.checks_hash, case.checks_hash) or _differ(old.examples_hash, case.examples_hash)
        if edited or (comparable and (rebound or old.scenario_hash != case.scenario_hash)):
            diff.changed_cases.append(case.id)
    diff.retired_cases = sorted(before.keys() - {case.id for case in run.cases})
    return diff


def _differ(old: str | None, new: str | None) -> bool:
    """A baseline of an earlier release lacks these digests."""
    return bool(old and new) and old != new
