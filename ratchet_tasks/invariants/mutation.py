"""The `mutation` invariant. Faults are seeded in working copies, never in the live project."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from msgspec.structs import replace

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.calling import ask, with_retries
from ratchet_tasks.invariants import project_copy, seeding
from ratchet_tasks.invariants.context import Context, Evaluation, marked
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
from ratchet_tasks.workspace.workspace import CopyWorkspace, pristine_copy


def evaluate(invariant: Mutation, context: Context) -> Evaluation:
    with ExitStack() as cleanup:
        return _Experiment(invariant, context, cleanup).conduct()


class _Experiment:
    def __init__(self, invariant: Mutation, context: Context, cleanup: ExitStack) -> None:
        self._invariant, self._context = invariant, context
        self._host = host = context.host()
        self._env = marked(host.env, invariant)
        self._agent = as_agent(context.config.agent, host.env.get(OVERRIDE_VARIABLE))
        if self._agent.name == "ollama":
            raise Unavailable("An Ollama model has no tools to seed a fault with. Set eval.agent to another.")
        pack = host.scratch.new_file_path()
        cleanup.callback(remove, pack)
        self._tree = project_copy.read_project(context.project, host, pack)
        cleanup.callback(host.copies.drop, self._tree)
        self._ignored: frozenset[str] = frozenset()
        with suppress(Unavailable):
            everything = frozenset(os.fsdecode(node.path) for node in self._tree.nodes)
            self._ignored = everything.difference(git.unignored_files(context.project.root))

    def conduct(self) -> Evaluation:
        budget, threshold = self._invariant.budget, self._invariant.threshold
        if not (unmutated := self._test([])).ok:
            self._context.artifacts.keep_logs({"stdout": unmutated.stdout, "stderr": unmutated.stderr})
            evidence = f"`test` fails before any fault is seeded: {unmutated.summary()}"
            return Evaluation("unevaluable", "mutation", evidence)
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
            return Evaluation("fail", measure, "\n".join(survivors), mutants)
        if len(tried) < threshold:
            return Evaluation("unevaluable", measure, f"Too few mutants. {tally}", mutants)
        return Evaluation("pass", measure, f"`test` failed on every mutant. {tally}", mutants)

    def _seed(self, index: int) -> list[Edit] | NoReply:
        invariant, host = self._invariant, self._host
        prompt = seeding.seeding_prompt(index, invariant.budget, invariant.test, invariant.description)
        prompt = project_copy.relocate(prompt, host, ".")

        def attempt(_: int) -> list[Edit]:
            with self._workspace() as workspace:
                agent = self._agent
                if agent.command:
                    agent = replace(
                        agent, command=project_copy.relocate(agent.command, host, workspace.folder)
                    )
                ask(agent, prompt, workspace, edits=True)
                return seeding.read_edits(workspace.copy, self._ignored)

        try:
            return with_retries(attempt, host.cancel)
        except NoReply as failure:
            return failure

    def _test(self, edits: list[Edit]) -> Finished:
        """In a pristine copy with only these edits, so that the diff is the whole mutant."""
        with self._workspace() as workspace:
            seeding.apply(edits, workspace.folder)
            return workspace.run(project_copy.relocate(self._invariant.test, self._host, workspace.folder))

    @contextmanager
    def _workspace(self) -> Iterator[CopyWorkspace]:
        with pristine_copy(self._host, self._tree, self._context.timeout_ms) as workspace:
            workspace.env = project_copy.environment(self._env, self._host, workspace.copy)
            yield workspace

    def _try(self, index: int, edits: list[Edit]) -> tuple[Mutant, str]:
        done, artifacts = self._test(edits), self._context.artifacts
        diff = self._host.secrets.mask(seeding.as_diff(edits))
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
