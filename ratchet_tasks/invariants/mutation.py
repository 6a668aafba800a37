"""The `mutation` invariant. Faults are seeded in working copies, never in the live project."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.calling import ask, with_retries
from ratchet_tasks.invariants import project_copy, seeding
from ratchet_tasks.invariants.context import Context, Finding
from ratchet_tasks.invariants.differences import head
from ratchet_tasks.invariants.seeding import Edit
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, as_agent
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.text import count
from ratchet_tasks.verdict.run import Mutant


def evaluate(invariant: Mutation, context: Context) -> Finding:
    experiment = _Experiment(invariant, context)
    try:
        return experiment.conduct()
    finally:
        experiment.shop.copies.drop(experiment.tree)


class _Experiment:
    def __init__(self, invariant: Mutation, context: Context) -> None:
        self._invariant, self._context = invariant, context
        self.shop = context.bench().shop
        self._agent = as_agent(context.config.agent, self.shop.env.get(OVERRIDE_VARIABLE))
        if self._agent.name == "ollama":
            raise Unavailable("An Ollama model has no tools to seed a fault with. Set eval.agent to another.")
        self.tree = project_copy.read_project(context.project, self.shop)
        self._ignored: frozenset[str] = frozenset()
        with suppress(Unavailable):
            everything = frozenset(os.fsdecode(node.path) for node in self.tree.nodes)
            self._ignored = everything.difference(git.unignored_files(context.project.root))

    def conduct(self) -> Finding:
        budget, threshold = self._invariant.budget, self._invariant.threshold
        if not (unmutated := self._test([])).ok:
            return Finding(
                "unevaluable", "mutation", f"`test` fails before any fault is seeded: {unmutated.summary()}"
            )
        with ThreadPoolExecutor(min(budget, self._context.config.agent_jobs)) as pool:
            seeded = list(pool.map(self._seed, range(budget)))
        distinct = {tuple(edits): None for edits in seeded if isinstance(edits, list) and edits}
        # In turn: tests that collide on a port would fail, and that would count as catching the fault.
        tried = [self._try(index, list(edits)) for index, edits in enumerate(distinct)]
        mutants = tuple(mutant for mutant, _ in tried)
        survivors = [
            f"Mutant {m.index} survived:\n{head(diff, 30)}" for m, diff in tried if m.outcome == "survived"
        ]
        measure = f"mutation: {len(tried) - len(survivors)} of {len(tried)} killed (threshold {threshold})"
        if survivors:
            return Finding("fail", measure, "\n".join(survivors), mutants)
        if len(tried) < threshold:
            cause = next(
                (outage for outage in seeded if isinstance(outage, str)), "The rest were empty or repeated."
            )
            evidence = f"{count(budget, 'attempt')} gave {count(len(tried), 'mutant')}. {cause}"
            return Finding("unevaluable", measure, evidence, mutants)
        return Finding("pass", measure, f"`test` failed on each of {count(len(tried), 'mutant')}", mutants)

    def _seed(self, index: int) -> list[Edit] | str:
        """The fault, or why the agent gave none."""
        invariant = self._invariant
        prompt = seeding.seeding_prompt(index, invariant.budget, invariant.test, invariant.description)

        def attempt(_: int) -> list[Edit]:
            with self.shop.copies.lend(self.tree, same_length=False) as copy:
                env = project_copy.environment(self.shop, copy.folder)
                relocated = project_copy.relocate(prompt, self.shop, ".")
                ask(self._agent, relocated, copy, self.shop, env, self._context.timeout_ms, edits=True)
                return seeding.read_edits(copy, self._ignored)

        try:
            return with_retries(attempt, self.shop.cancel)
        except NoReply as failure:
            return str(failure)

    def _test(self, edits: list[Edit]) -> Finished:
        """In a pristine copy with only these edits, so that the diff is the whole mutant."""
        with self.shop.copies.lend(self.tree, same_length=False) as copy:
            seeding.apply(edits, copy.folder)
            command = project_copy.relocate(self._invariant.test, self.shop, copy.folder)
            env = project_copy.environment(self.shop, copy.folder)
            done = self.shop.runner.run(command, copy.folder, env, self._context.timeout_ms)
        if not done.ok:
            self.shop.blame_full_disk(done)
        return done

    def _try(self, index: int, edits: list[Edit]) -> tuple[Mutant, str]:
        done, artifacts = self._test(edits), self._context.artifacts
        diff = self.shop.secrets.mask(seeding.as_diff(edits))
        log = b"\n".join(
            [done.status.encode(), *(o.masked_end(LOG_LIMIT) for o in (done.stdout, done.stderr))]
        )
        diff_path = artifacts.write(f"mutant-{index}.diff", diff.encode(errors="replace"))
        log_path = artifacts.write(f"mutant-{index}.log", log)
        return Mutant(index, "survived" if done.ok else "killed", diff_path, log_path), diff
