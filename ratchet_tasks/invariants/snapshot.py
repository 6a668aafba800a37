"""The `snapshot` invariant."""

from ratchet_tasks.invariants.context import Context, Finding
from ratchet_tasks.invariants.differences import head, unified
from ratchet_tasks.suite.manifest import GOLDEN_LIMIT, Snapshot, comparable
from ratchet_tasks.system.files import MIB


def evaluate(invariant: Snapshot, context: Context) -> Finding:
    shop, measure = context.bench().shop, f"snapshot: {invariant.golden}"
    golden = invariant.read_golden(context.project)
    done = shop.runner.run(
        invariant.produce.run, str(context.project.root), shop.user_env, context.timeout_ms
    )
    context.artifacts.keep_logs({"stdout": done.stdout, "stderr": done.stderr})
    if not done.ok:
        return Finding("unevaluable", measure, f"`produce` failed: {done.summary()}")
    if done.stdout.size > GOLDEN_LIMIT:
        return Finding("unevaluable", measure, f"`produce` printed more than {GOLDEN_LIMIT // MIB} MiB.")
    produced = comparable(done.stdout.read())
    if produced == golden:
        return Finding("pass", measure, "the output equals the golden")
    old, new = (shop.secrets.mask(text) + "\n" for text in (golden, produced))
    return Finding(
        "fail", measure, head(unified(old, new, invariant.golden, "produced")) or "a secret differs"
    )
