"""The numbers that a monotonic invariant keeps from falling."""

from collections.abc import Callable

from ratchet_tasks.system.text import suggest
from ratchet_tasks.verdict.baseline import Baseline, BaselineCase, condense, in_scope
from ratchet_tasks.verdict.run import Run

NEEDS_VERDICTS = "pass-count"
MEASURES: dict[str, Callable[[BaselineCase], int]] = {
    "scenario-count": lambda case: 1,
    "bound-count": lambda case: case.kind is not None,
    NEEDS_VERDICTS: lambda case: case.verdict == "pass",
    "clause-count": lambda case: case.clauses,
}


def unknown_measure(name: str) -> str | None:
    if name in MEASURES:
        return None
    return f"'{name}' is no measure. The measures are {', '.join(MEASURES)}.{suggest(name, MEASURES)}"


def measure(name: str, run: Run, baseline: Baseline | None) -> tuple[int, int]:
    """The run's value, and the baseline's in the same scope."""
    now = condense(run).cases
    before = in_scope(baseline, run) if baseline else []
    if name == NEEDS_VERDICTS:
        # An outage or a disabled contributor loses no pass. A removed binding does.
        bound_before = {case.id for case in before if case.kind}
        unasked = {c.id for c in now if c.verdict == "unjudged" and (c.kind or c.id not in bound_before)}
        before = [case for case in before if case.id not in unasked]
    return sum(map(MEASURES[name], now)), sum(map(MEASURES[name], before))
