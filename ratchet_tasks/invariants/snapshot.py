"""The `snapshot` invariant."""

import re
from collections.abc import Callable

from ratchet_tasks.invariants.context import Context, Evaluation
from ratchet_tasks.judges.invisible import reveal
from ratchet_tasks.suite.manifest import GOLDEN_LIMIT, Snapshot, comparable
from ratchet_tasks.system.diffs import head, unified
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.process import Finished

_DIFF_WINDOW = 2000


def evaluate(invariant: Snapshot, context: Context) -> Evaluation:
    golden = invariant.read_golden(context.project)
    done = context.in_project(invariant).run(invariant.produce.run)
    found = _compare(invariant, golden, done, context.project.secrets.mask)
    return found._replace(logs=context.artifacts.keep_logs(done.streams))


def _compare(invariant: Snapshot, golden: str, done: Finished, mask: Callable[[str], str]) -> Evaluation:
    measure = f"snapshot: {invariant.golden}"
    if not done.ok:
        return Evaluation("unevaluable", measure, f"`produce` failed: {done.summary()}")
    done.require_programs()
    if done.stdout.size > GOLDEN_LIMIT:
        return Evaluation("unevaluable", measure, f"`produce` printed more than {GOLDEN_LIMIT // MIB} MiB.")
    produced = comparable(done.stdout.read())
    if produced == golden:
        return Evaluation("pass", measure, "the output equals the golden")
    diff = unified(mask(golden) + "\n", mask(produced) + "\n", invariant.golden, "produced", _DIFF_WINDOW)
    shown = re.sub(r"(?m)^([-+].*) $", r"\1\\x20", head(reveal(diff, mask)))
    return Evaluation("fail", measure, shown or "they differ only in a masked secret")
