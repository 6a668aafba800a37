"""The stages of a mutation invariant, and its status."""

import os
from collections import Counter
from contextlib import ExitStack, closing
from tempfile import TemporaryDirectory

from ratchet_tasks.invariants.context import Context, Evaluation
from ratchet_tasks.invariants.mutation.agent_seeder import AgentSeeder
from ratchet_tasks.invariants.mutation.changed_lines import changed_lines
from ratchet_tasks.invariants.mutation.lane import Lane
from ratchet_tasks.invariants.mutation.repository import private_repository
from ratchet_tasks.invariants.mutation.scope import Scope
from ratchet_tasks.invariants.mutation.syntax_seeder import SyntaxSeeder
from ratchet_tasks.invariants.mutation.tester import SoundCodeFails, Tester, Trial
from ratchet_tasks.invariants.project_copy import ProjectCopies
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.run import Mutant
from ratchet_tasks.workspace.workspace import Workspace


def evaluate(invariant: Mutation, context: Context) -> Evaluation:
    root, policy = context.project.root, context.run.policy
    base = policy.baseline_commit if policy else None
    scope = Scope(root, invariant, context.bindings, changed_lines(root, base) if invariant.changed else None)
    if not scope.files:
        return _conclude(invariant, [], "There is no source file to mutate.", is_exhaustive=True)
    try:
        with (
            TemporaryDirectory(dir=context.host().scratch.folder) as folder,
            closing(ProjectCopies(context, invariant, folder)) as copies,
        ):
            return _conduct(invariant, context, scope, copies)
    except SoundCodeFails as failure:
        context.artifacts.keep_logs(failure.done.streams)
        return Evaluation("unevaluable", "mutation", str(failure))


def _conduct(invariant: Mutation, context: Context, scope: Scope, copies: ProjectCopies) -> Evaluation:
    seeder = (
        SyntaxSeeder(scope, copies.tree, invariant.budget)
        if invariant.seeder == "syntax"
        else AgentSeeder(scope, copies, invariant, context.config)
    )
    if not seeder.capacity:
        return _conclude(invariant, [], seeder.tally(), is_exhaustive=True)

    workspace = Workspace(copies.host, copies.folder, copies.host.env, context.timeout_ms)
    repository = private_repository(context.project.root, workspace)
    tree = copies.tree.overlaid(repository) if repository else copies.tree
    width = min(context.jobs, invariant.budget, seeder.capacity)
    with ExitStack() as lent:
        lanes = [Lane(lent.enter_context(copies.lend(tree, invariant.test)), invariant) for _ in range(width)]
        tester = Tester(lanes, context.timeout_ms)
        tester.begin()
        for number, lane in enumerate(tester.lanes):
            lane.keep_caches(os.fsencode(f"{copies.folder}/caches-{number}"))
        trials: list[Trial] = []
        while faults := seeder.seed(invariant.budget - sum(t.outcome != "unviable" for t in trials)):
            trials += tester.test(faults)
        mutants = [_store(context, index, trial) for index, trial in enumerate(tester.confirm(trials))]
    in_turn = (
        "Runs of `test` disturb each other, so the mutants took turns. " if len(tester.lanes) < width else ""
    )
    return _conclude(invariant, mutants, in_turn + seeder.tally(), is_exhaustive=seeder.is_exhaustive)


def _store(context: Context, index: int, trial: Trial) -> Mutant:
    artifacts, mask, first = context.artifacts, context.project.secrets.mask, trial.fault[0]
    diff = mask("".join(edit.as_diff() for edit in trial.fault))
    return Mutant(
        index,
        trial.outcome,
        artifacts.write(f"mutant-{index}.diff", diff.encode(errors="replace")),
        artifacts.write(f"mutant-{index}.log", trial.log),
        plain(first.path),
        first.hunks[0].line,
        *first.hunks[0].one_line(mask),
    )


def _conclude(invariant: Mutation, mutants: list[Mutant], tally: str, *, is_exhaustive: bool) -> Evaluation:
    counts = Counter(mutant.outcome for mutant in mutants)
    survivors, viable = counts["survived"], counts["killed"] + counts["survived"]
    threshold = invariant.threshold
    if invariant.changed:
        threshold = min(threshold, viable if is_exhaustive else invariant.budget)
    terms = [f"threshold {threshold}"] if threshold else []
    terms += [f"{invariant.survivors} may survive"] if invariant.survivors else []
    terms += [f"{counts['unviable']} unviable"] if counts["unviable"] else []
    score = f"{counts['killed']} of {viable} killed" if threshold else "no mutant on the changed lines"
    measure = f"mutation: {score}" + (f" ({', '.join(terms)})" if terms else "")
    if survivors > invariant.survivors:
        return Evaluation("fail", measure, f"{count(survivors, 'mutant')} survived. {tally}", tuple(mutants))
    if viable < threshold:
        return Evaluation("unevaluable", measure, f"Too few mutants. {tally}", tuple(mutants))
    return Evaluation("pass", measure, tally, tuple(mutants))
