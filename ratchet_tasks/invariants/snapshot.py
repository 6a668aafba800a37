"""The `snapshot` invariant."""

from ratchet_tasks.invariants.context import Context, Evaluation
from ratchet_tasks.invariants.differences import head, unified
from ratchet_tasks.suite.manifest import GOLDEN_LIMIT, Snapshot, comparable
from ratchet_tasks.system.files import MIB

_DIFF_WINDOW = 2000


def evaluate(invariant: Snapshot, context: Context) -> Evaluation:
    measure, golden = f"snapshot: {invariant.golden}", invariant.read_golden(context.project)
    done = context.in_project(invariant).run(invariant.produce.run)
    context.artifacts.keep_logs(done.streams)
    if not done.ok:
        return Evaluation("unevaluable", measure, f"`produce` failed: {done.summary()}")
    if done.stdout.size > GOLDEN_LIMIT:
        return Evaluation("unevaluable", measure, f"`produce` printed more than {GOLDEN_LIMIT // MIB} MiB.")
    produced = comparable(done.stdout.read())
    if produced == golden:
        return Evaluation("pass", measure, "the output equals the golden")
    old, new = (context.project.secrets.mask(text) + "\n" for text in (golden, produced))
    diff = head(unified(old, new, invariant.golden, "produced", _DIFF_WINDOW))
    return Evaluation("fail", measure, diff or "they differ only in a masked secret")
