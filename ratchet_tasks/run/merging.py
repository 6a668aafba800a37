"""The agenda of `merge`: the shards' verdicts are in, and only the run-level gates remain."""

import msgspec

from ratchet_tasks.plan.flags import Options
from ratchet_tasks.run.agenda import Agenda, add_invariants, now, resolve_policy
from ratchet_tasks.store.artifacts import copy_artifacts, rehome
from ratchet_tasks.store.baselines import load_baseline
from ratchet_tasks.store.runs import Runs, read_run
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import some
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.merge import merge
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import Policy, Run


class Shards:
    def __init__(self, project: Project, files: list[str], options: Options) -> None:
        self._project = project
        self._shards = [(options.cwd / file, read_run(options.cwd / file, file)) for file in files]
        run = merge([(file, shard) for file, (_, shard) in zip(files, self._shards, strict=True)])
        here = git.resolve(project.root, "HEAD")
        if here and run.commit and here != run.commit:
            raise Refusal(f"{files[0]} is of commit {run.commit[:12]}, and {here[:12]} is checked out here.")
        run.policy = _stricter(run.policy or Policy(), resolve_policy(project, options))
        run.created_at, judged_under = now(), run.manifest_hash
        self.agenda = Agenda(
            Suite(project), options, run, load_baseline(project, run.policy), Includes(project)
        )
        add_invariants(self.agenda)
        if run.manifest_hash != judged_under:
            raise Refusal(f"{files[0]} was judged beside other invariants than those here. Use one checkout.")
        if differing := _differing_cases(self.agenda.suite, run):
            raise Refusal(
                f"The shards were judged on another suite than this one, which differs in {some(differing)}."
            )

    def bring_artifacts(self, merged: Run) -> None:
        """Each shard's artifacts lie beside its file, in a folder named after its run."""
        target = Runs(self._project).artifacts(merged.run_id)
        for file, shard in self._shards:
            assert shard.shard is not None
            source = file.parent / shard.run_id / "artifacts"
            if not source.is_dir() and any(map(_has_files, shard.verdicts.values())):
                merged.warnings.append(
                    f"The logs of {file.name} are missing. Keep {shard.run_id}/ beside it."
                )
            copy_artifacts(source, target)
            # Several shards can run one setup, and each has its own log of it.
            setups = f"setups-{shard.shard.index}"
            if (target / "setups").is_dir():
                (target / "setups").rename(target / setups)
            old, new = f"{shard.run_id}/artifacts/setups", f"{merged.run_id}/artifacts/{setups}"
            for case_id, outcome in shard.verdicts.items():
                merged.verdicts[case_id] = rehome(rehome(outcome, old, new), shard.run_id, merged.run_id)
            for setup in shard.setups:
                setup.logs = {name: path.replace(old, new) for name, path in setup.logs.items()}


def _differing_cases(suite: Suite, run: Run) -> list[str]:
    """A skipped case, or one with an invalid binding, has no binding to compare."""
    here, judged = {case.id: case for case in suite.cases(run.scope)}, {case.id: case for case in run.cases}
    differing = set(here) ^ set(judged)
    for case_id in here.keys() & judged.keys():
        case, entry = judged[case_id], suite.specs.lookup(case_id)
        rebound = case.binding_hash and case.binding_hash != (entry and entry.binding_hash)
        if rebound or case.scenario_hash != here[case_id].scenario_hash:
            differing.add(case_id)
    return sorted(differing)


def _has_files(outcome: Outcome) -> bool:
    return bool(outcome.logs or outcome.artifacts or any(vote.transcript for vote in outcome.votes))


def _stricter(of_shards: Policy, given: Policy) -> Policy:
    return msgspec.structs.replace(of_shards, **{k: v for k, v in msgspec.structs.asdict(given).items() if v})
