"""The `deterministic` invariant."""

from ratchet_tasks.invariants.context import Context, Evaluation
from ratchet_tasks.judges.command import run_check
from ratchet_tasks.suite.manifest import Command


def evaluate(invariant: Command, context: Context) -> Evaluation:
    check = invariant.check
    passed, evidence, done = run_check(check, context.in_project(invariant))
    return Evaluation(
        "pass" if passed else "fail",
        f"check: {check.condition}",
        evidence,
        exit_code=done.code if passed else None,
        logs=context.artifacts.keep_logs(done.streams),
    )
