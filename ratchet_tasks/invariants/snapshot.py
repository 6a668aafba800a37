"""The `snapshot` invariant."""

from ratchet_tasks.invariants.context import Context, Finding, marked
from ratchet_tasks.invariants.differences import head, unified
from ratchet_tasks.suite.manifest import GOLDEN_LIMIT, Snapshot, comparable
from ratchet_tasks.system.files import MIB

_DIFF_WINDOW = 2000


def evaluate(invariant: Snapshot, context: Context) -> Finding:
    shop, measure = context.bench().shop, f"snapshot: {invariant.golden}"
    golden = invariant.read_golden(context.project)
    env = marked(shop.user_env, invariant)
    done = shop.runner.run(invariant.produce.run, str(context.project.root), env, context.timeout_ms)
    context.artifacts.keep_logs(done.streams)
    if not done.ok:
        return Finding("unevaluable", measure, f"`produce` failed: {done.summary()}")
    if done.stdout.size > GOLDEN_LIMIT:
        return Finding("unevaluable", measure, f"`produce` printed more than {GOLDEN_LIMIT // MIB} MiB.")
    produced = comparable(done.stdout.read())
    if produced == golden:
        return Finding("pass", measure, "the output equals the golden")
    old, new = (shop.secrets.mask(text) + "\n" for text in (golden, produced))
    diff = head(unified(old, new, invariant.golden, "produced", _DIFF_WINDOW))
    return Finding("fail", measure, diff or "they differ only in a masked secret")
