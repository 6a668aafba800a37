"""The `monotonic` invariant."""

from ratchet_tasks.invariants.context import Context, Evaluation
from ratchet_tasks.suite.manifest import Monotonic
from ratchet_tasks.verdict.baseline import Unreadable
from ratchet_tasks.verdict.measures import measure, unknown_measure


def evaluate(invariant: Monotonic, context: Context) -> Evaluation:
    name, baseline = invariant.measure, context.reference
    if fault := unknown_measure(name):
        return Evaluation("unevaluable", name, fault)
    if isinstance(baseline, Unreadable):
        return Evaluation("unevaluable", name, baseline.message)
    now, before = measure(name, context.run, baseline)
    if baseline is None:
        return Evaluation(
            "pass", f"{name}: {now} (no baseline)", "no baseline is promoted yet, so nothing fell"
        )
    shown = f"{name}: {now} (baseline {before})"
    if now >= before:
        return Evaluation("pass", shown, f"current {now} ≥ baseline {before}")
    return Evaluation("fail", shown, f"current {now} < baseline {before}")
