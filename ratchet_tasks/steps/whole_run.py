"""All steps of a run, in order."""

from functools import partial

from ratchet_tasks.judges.job import Need
from ratchet_tasks.ledger.events import EvaluatedAsOnBase
from ratchet_tasks.run.base_cache import BaseCache
from ratchet_tasks.run.session import Session, explain
from ratchet_tasks.steps.part import PartSteps
from ratchet_tasks.steps.step import Step
from ratchet_tasks.suite.manifest import Invariant, Monotonic
from ratchet_tasks.system.errors import Cancelled
from ratchet_tasks.verdict.comparison import held_before
from ratchet_tasks.verdict.run import InvariantOutcome

BASE_INVARIANT = "base-invariant"
EVAL_DOC = "judge every case, store the run, and print the scorecard"


def run_steps(session: Session) -> list[Step]:
    """Every step of a run. Of two that could start, the earlier in this list does."""
    plan, steps = session.plan, [start := Step("start", "", [], session.start)]
    if plan.base:
        from ratchet_tasks.steps.base import steps_with_base

        steps += steps_with_base(session, plan.base, start)
    else:
        own = PartSteps(session, plan.own, after=start)
        steps += [*own.first_tries, *own.rest(after=start)]
    steps.append(Step("keep", "", [steps[-1]], partial(_keep_as_base, session)))
    # One after another: invariants share the project root, and the manifest's order may matter.
    for kind, invariants in (("invariant", plan.invariants), (BASE_INVARIANT, plan.invariants_of_base)):
        for invariant in invariants:
            action, doc = (
                partial(_evaluate, session, invariant, kind),
                invariant.description or invariant.kind,
            )
            steps.append(Step(kind, invariant.id, [steps[-1]], action, Need.MACHINE, doc=doc))
    return [*steps, Step("eval", "", [steps[-1]], session.finish, doc=EVAL_DOC)]


def _keep_as_base(session: Session) -> None:
    """What was judged on a clean commit serves the branches that start from it."""
    session.cancel.check()
    session.reading_commit.join()
    run, own = session.ledger.run, session.plan.own
    if (
        not session.plan.is_stopped
        and run.commit
        and run.dirty is False
        and (work := [item for item in own.work() if own.setup_of(item)])
    ):
        BaseCache(session.plan, run.commit).put(work, run.verdicts)


def _evaluate(session: Session, invariant: Invariant, kind: str) -> None:
    from ratchet_tasks.invariants import gate
    from ratchet_tasks.invariants.context import Context

    if session.plan.is_stopped:
        return
    plan, artifacts = session.plan, session.artifacts.below(f"{kind}s", invariant.id)
    limit = invariant.timeout_ms or plan.config.timeout_ms
    run, reference = session.ledger.run, plan.own.reference
    if isinstance(invariant, Monotonic):
        reference = held_before(run, reference)
    context = Context(
        plan.project,
        plan.config,
        plan.own.suite.specs.bindings(),
        run,
        reference,
        lambda: session.local.host,
        artifacts,
        limit,
        plan.jobs,
        diff=lambda: plan.diff,
    )
    # The run says whether the tree was dirty before an invariant's command wrote to it.
    session.reading_commit.join()
    try:
        with session.working(f"{kind}:{invariant.id}", notable=True):
            outcome = gate.evaluate(invariant, context)
    except Cancelled:
        raise
    except Exception as error:
        outcome = InvariantOutcome(
            invariant.id, invariant.kind, "unevaluable", invariant.kind, explain(error)
        )
    session.emit(EvaluatedAsOnBase(outcome) if kind == BASE_INVARIANT else outcome)
