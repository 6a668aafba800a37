"""Evaluating any invariant. Whatever goes wrong makes it unevaluable, which fails the run."""

from ratchet_tasks.invariants import command, monotonic, snapshot
from ratchet_tasks.invariants.context import Context, Evaluation
from ratchet_tasks.invariants.uncommitted import keeping_uncommitted
from ratchet_tasks.suite.manifest import Command, Invariant, Monotonic, Snapshot
from ratchet_tasks.system.errors import Refusal, Unavailable, describe
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.run import InvariantOutcome


def evaluate(invariant: Invariant, context: Context) -> InvariantOutcome:
    overwritten: list[str] = []
    try:
        found = _dispatch(invariant, context, overwritten)
    except (Refusal, Unavailable, OSError) as error:
        found = Evaluation("unevaluable", invariant.kind, describe(error))
    return InvariantOutcome(
        invariant.id,
        invariant.kind,
        found.status,
        plain(found.measure),
        plain(found.evidence),
        list(found.mutants),
        found.exit_code or None,
        description=invariant.description,
        command=invariant.command,
        logs=found.logs or {},
        overwritten=plain(" ".join(overwritten)) or None,
    )


def _dispatch(invariant: Invariant, context: Context, overwritten: list[str]) -> Evaluation:
    if isinstance(invariant, Command):
        with keeping_uncommitted(context, overwritten):
            return command.evaluate(invariant, context)
    if isinstance(invariant, Snapshot):
        with keeping_uncommitted(context, overwritten):
            return snapshot.evaluate(invariant, context)
    if isinstance(invariant, Monotonic):
        return monotonic.evaluate(invariant, context)
    from ratchet_tasks.invariants.mutation import experiment

    return experiment.evaluate(invariant, context)
