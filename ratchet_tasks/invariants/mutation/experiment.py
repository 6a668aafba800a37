"""The stages of a mutation invariant, and its status."""

import os
from collections import Counter
from contextlib import ExitStack

from ratchet_tasks.invariants import project_copy
from ratchet_tasks.invariants.context import Context, Evaluation, marked
from ratchet_tasks.invariants.mutation.agent_seeder import AgentSeeder
from ratchet_tasks.invariants.mutation.changed_lines import changed_lines
from ratchet_tasks.invariants.mutation.lane import Lane
from ratchet_tasks.invariants.mutation.repository import private_repository
from ratchet_tasks.invariants.mutation.scope import Scope
from ratchet_tasks.invariants.mutation.seeder import Seeder
from ratchet_tasks.invariants.mutation.syntax_seeder import SyntaxSeeder
from ratchet_tasks.invariants.mutation.tester import SoundCodeFails, Tester, Trial
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system.files import remove
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.run import Mutant
from ratchet_tasks.workspace.workspace import Workspace, pristine_copy


def evaluate(invariant: Mutation, context: Context) -> Evaluation:
    root, policy = context.project.root, context.run.policy
    base = policy.baseline_commit if policy else None
    scope = Scope(root, invariant, context.bindings, changed_lines(root, base) if invariant.changed else None)
    if not scope.files:
        return _conclude(invariant, [], "There is no source file to mutate.", is_exhaustive=True)
    with ExitStack() as cleanup:
        try:
            return _Experiment(invariant, context, cleanup).conduct(scope)
        except SoundCodeFails as failure:
            context.artifacts.keep_logs(failure.done.streams)
            return Evaluation("unevaluable", "mutation", str(failure))


class _Experiment:
    """One evaluation. `cleanup` removes its copies and files."""

    def __init__(self, invariant: Mutation, context: Context, cleanup: ExitStack) -> None:
        self._invariant, self._context, self._cleanup = invariant, context, cleanup
        self._host = context.host()
        self._env = marked(self._host.env, invariant)

    def conduct(self, scope: Scope) -> Evaluation:
        invariant = self._invariant
        tree = project_copy.read_project(self._context.project, self._host, self._scratch_path())
        self._cleanup.callback(self._host.copies.drop, tree)
        seeder: Seeder
        if invariant.seeder == "syntax":
            seeder = SyntaxSeeder(scope, tree, invariant.budget)
        else:
            seeder = AgentSeeder(scope, tree, invariant, self._context)
        if not seeder.capacity:
            return _conclude(invariant, [], seeder.tally(), is_exhaustive=True)

        tester = self._start_tester(tree, min(self._context.jobs, invariant.budget, seeder.capacity))
        trials: list[Trial] = []
        while faults := seeder.seed(invariant.budget - sum(t.outcome != "unviable" for t in trials)):
            trials += tester.test(faults)
        mutants = [self._store(index, trial) for index, trial in enumerate(tester.confirm(trials))]
        in_turn = (
            "Runs of `test` disturb each other, so the mutants took turns. "
            if tester.had_to_take_turns
            else ""
        )
        return _conclude(invariant, mutants, in_turn + seeder.tally(), is_exhaustive=seeder.is_exhaustive)

    def _start_tester(self, tree: Tree, width: int) -> Tester:
        host, timeout_ms, folder = self._host, self._context.timeout_ms, os.fsdecode(self._scratch_path())
        os.mkdir(folder)
        workspace = Workspace(host, folder, host.env, timeout_ms)
        if repository := private_repository(self._context.project.root, workspace):
            tree = tree.overlaid(repository)
        copies = [self._cleanup.enter_context(pristine_copy(host, tree, timeout_ms)) for _ in range(width)]
        tester = Tester([Lane(copy, self._invariant, self._env) for copy in copies], timeout_ms)
        tester.begin()
        for lane in tester.lanes:
            lane.keep_caches(self._scratch_path())
        return tester

    def _scratch_path(self) -> bytes:
        path = self._host.scratch.new_file_path()
        self._cleanup.callback(remove, path)
        return path

    def _store(self, index: int, trial: Trial) -> Mutant:
        artifacts, mask, first = self._context.artifacts, self._host.secrets.mask, trial.fault[0]
        diff = mask("".join(edit.as_diff() for edit in trial.fault))
        return Mutant(
            index,
            trial.outcome,
            artifacts.write(f"mutant-{index}.diff", diff.encode(errors="replace")),
            artifacts.write(f"mutant-{index}.log", trial.log),
            mask(plain(first.path)),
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
