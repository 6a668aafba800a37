"""The `mutation` invariant. Faults are seeded in working copies, never in the live project."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.calling import ask, with_retries
from ratchet_tasks.invariants import project_copy, seeding
from ratchet_tasks.invariants.context import Context, Finding, marked
from ratchet_tasks.invariants.differences import head
from ratchet_tasks.invariants.seeding import Edit
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, as_agent
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import remove
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.text import count
from ratchet_tasks.verdict.run import Mutant


def evaluate(invariant: Mutation, context: Context) -> Finding:
    with ExitStack() as cleanup:
        return _Experiment(invariant, context, cleanup).conduct()


class _Experiment:
    def __init__(self, invariant: Mutation, context: Context, cleanup: ExitStack) -> None:
        self._invariant, self._context = invariant, context
        self._shop = shop = context.bench().shop
        self._env = marked(shop.env, invariant)
        self._agent = as_agent(context.config.agent, shop.env.get(OVERRIDE_VARIABLE))
        if self._agent.name == "ollama":
            raise Unavailable("An Ollama model has no tools to seed a fault with. Set eval.agent to another.")
        pack = shop.scratch.new_file_path()
        cleanup.callback(remove, pack)
        self._tree = project_copy.read_project(context.project, shop, pack)
        cleanup.callback(shop.copies.drop, self._tree)
        self._ignored: frozenset[str] = frozenset()
        with suppress(Unavailable):
            everything = frozenset(os.fsdecode(node.path) for node in self._tree.nodes)
            self._ignored = everything.difference(git.unignored_files(context.project.root))

    def conduct(self) -> Finding:
        budget, threshold = self._invariant.budget, self._invariant.threshold
        if not (unmutated := self._test([])).ok:
            self._context.artifacts.keep_logs({"stdout": unmutated.stdout, "stderr": unmutated.stderr})
            evidence = f"`test` fails before any fault is seeded: {unmutated.summary()}"
            return Finding("unevaluable", "mutation", evidence)
        with ThreadPoolExecutor(min(budget, self._context.config.agent_jobs)) as pool:
            seeded = list(pool.map(self._seed, range(budget)))
        faults, tally = _sift(seeded)
        # In turn: tests that collide on a port would fail, and that would count as catching the fault.
        tried = [self._try(index, edits) for index, edits in enumerate(faults)]
        mutants = tuple(mutant for mutant, _ in tried)
        survivors = [
            f"Mutant {m.index} survived:\n{head(diff, 30)}" for m, diff in tried if m.outcome == "survived"
        ]
        measure = f"mutation: {len(tried) - len(survivors)} of {len(tried)} killed (threshold {threshold})"
        if survivors:
            return Finding("fail", measure, "\n".join(survivors), mutants)
        if len(tried) < threshold:
            return Finding("unevaluable", measure, f"Too few mutants. {tally}", mutants)
        return Finding("pass", measure, f"`test` failed on every mutant. {tally}", mutants)

    def _seed(self, index: int) -> list[Edit] | NoReply:
        invariant, shop = self._invariant, self._shop
        prompt = seeding.seeding_prompt(index, invariant.budget, invariant.test, invariant.description)
        prompt = project_copy.relocate(prompt, shop, ".")

        def attempt(_: int) -> list[Edit]:
            with shop.copies.lend(self._tree) as copy:
                agent, env = self._agent, project_copy.environment(self._env, shop, copy)
                if agent.command:
                    agent = replace(agent, command=project_copy.relocate(agent.command, shop, copy.folder))
                ask(agent, prompt, copy, shop, env, self._context.timeout_ms, edits=True)
                return seeding.read_edits(copy, self._ignored)

        try:
            return with_retries(attempt, shop.cancel)
        except NoReply as failure:
            return failure

    def _test(self, edits: list[Edit]) -> Finished:
        """In a pristine copy with only these edits, so that the diff is the whole mutant."""
        with self._shop.copies.lend(self._tree) as copy:
            seeding.apply(edits, copy.folder)
            command = project_copy.relocate(self._invariant.test, self._shop, copy.folder)
            env = project_copy.environment(self._env, self._shop, copy)
            done = self._shop.runner.run(command, copy.folder, env, self._context.timeout_ms)
        if not done.ok:
            self._shop.blame_full_disk(done)
        return done

    def _try(self, index: int, edits: list[Edit]) -> tuple[Mutant, str]:
        done, artifacts = self._test(edits), self._context.artifacts
        diff = self._shop.secrets.mask(seeding.as_diff(edits))
        log = b"\n".join(
            [done.status.encode(), *(o.masked_end(LOG_LIMIT) for o in (done.stdout, done.stderr))]
        )
        diff_path = artifacts.write(f"mutant-{index}.diff", diff.encode(errors="replace"))
        log_path = artifacts.write(f"mutant-{index}.log", log)
        return Mutant(index, "survived" if done.ok else "killed", diff_path, log_path), diff


def _sift(seeded: list[list[Edit] | NoReply]) -> tuple[list[list[Edit]], str]:
    """The distinct faults, and what became of the attempts. Other new files don't make a fault another."""
    outages = [attempt for attempt in seeded if isinstance(attempt, NoReply)]
    changes = [attempt for attempt in seeded if isinstance(attempt, list) and attempt]
    distinct = {tuple(edit for edit in edits if edit.before is not None): edits for edits in changes}
    wasted = {
        "changed no source file": seeded.count([]),
        "repeated another": len(changes) - len(distinct),
        "got no reply": len(outages),
    }
    parts = [f"{count(len(seeded), 'attempt')} gave {count(len(distinct), 'mutant')}"]
    parts += [f"{number} {what}" for what, number in wasted.items() if number]
    return list(distinct.values()), ", ".join(parts) + (f": {outages[0]}" if outages else ".")
