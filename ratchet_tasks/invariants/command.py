"""The `deterministic` invariant."""

from ratchet_tasks.invariants.context import Context, Finding, marked
from ratchet_tasks.judges.check import run_check
from ratchet_tasks.suite.manifest import Command


def evaluate(invariant: Command, context: Context) -> Finding:
    shop, check = context.bench().shop, invariant.check
    passed, evidence, done = run_check(
        check, shop, str(context.project.root), marked(shop.user_env, invariant), context.timeout_ms
    )
    context.artifacts.keep_logs(done.streams)
    return Finding(
        "pass" if passed else "fail",
        f"check: {check.condition}",
        evidence,
        exit_code=done.code if passed else None,
    )
