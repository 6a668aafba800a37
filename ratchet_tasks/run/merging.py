"""The plan of `merge`: the run-level gates, and those of the base's checks that no shard judged."""

from pathlib import Path

import msgspec

from ratchet_tasks.plan.cases import plan_case
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.gate import enabled_by
from ratchet_tasks.run.part import Part
from ratchet_tasks.run.planning import (
    RunPlan,
    add_base,
    add_invariants,
    now,
    read_base,
    resolve_jobs,
    resolve_policy,
)
from ratchet_tasks.store.artifacts import rehome
from ratchet_tasks.store.baselines import load_baseline
from ratchet_tasks.store.runs import Runs, read_run
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import some
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.case_id import all_tests_id, runner_of
from ratchet_tasks.verdict.merge import merge
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import CONTRIBUTORS, Policy, Problem, Run


def plan_merge(project: Project, files: list[str], options: Options) -> RunPlan:
    shards = [read_run(options.cwd / file, file) for file in files]
    run, here = merge(list(zip(files, shards, strict=True))), git.head(project.root)[0]
    if here and run.commit and here != run.commit:
        raise Refusal(f"{files[0]} is of commit {run.commit[:12]}, and {here[:12]} is checked out here.")
    of_shards = run.policy or Policy()
    run.policy = policy = _stricter(of_shards, resolve_policy(project, options))
    if policy.baseline_commit != of_shards.baseline_commit:
        run.base = None
    run.run_id, run.created_at, judged_under = Runs(project).new_id(), now(), run.manifest_hash
    suite, includes, judged_by = Suite(project), Includes(project), run.enabled()
    plan = RunPlan(
        options,
        run,
        Part(suite, includes, load_baseline(project, policy)),
        resolve_jobs(options, suite.config),
    )
    base = read_base(suite, includes, policy)
    if base and not policy.gate_from_flags:
        # Shards that had no ref knew only the branch's config.
        added = enabled_by(base.suite.config) - enabled_by(suite.config)
        run.gate = [name for name in CONTRIBUTORS if name in judged_by or name in added]
    add_invariants(plan)
    if run.manifest_hash != judged_under:
        raise Refusal(f"{files[0]} was judged beside other invariants than those here. Use one checkout.")
    if differing := _differing_cases(plan.own.suite, run):
        raise Refusal(
            f"The shards were judged on another suite than this one, which differs in {some(differing)}."
        )
    started = {runner_of(case.id) for case in run.cases if run.outcome(case.id).verdict != "skipped"}
    for name in () if run.scope.is_narrowed() else plan.own.suite.specs.runners.keys() - started:
        run.errors.append(Problem(all_tests_id(name), f"The runner '{name}' ran no test in any shard."))
    for file, shard in zip(files, shards, strict=True):
        _import_artifacts(plan, options.cwd / file, shard)
    if base:
        skips = None if policy.include_skipped else suite.config.skip
        add_base(
            plan, base, [plan_case(case, suite.specs, skips, judged_by) for case in suite.cases(run.scope)]
        )
    return plan


def _import_artifacts(plan: RunPlan, file: Path, shard: Run) -> None:
    """A shard's artifacts lie beside its file, in a folder named after its run."""
    assert shard.shard is not None
    merged, source = plan.run, file.parent / shard.run_id / "artifacts"
    target = Runs(plan.project).artifacts(merged.run_id)
    if not source.is_dir() and any(map(_has_files, shard.verdicts.values())):
        merged.warnings.append(f"The logs of {file.name} are missing. Keep {shard.run_id}/ beside it.")
    # Several shards can run one setup, and each has its own log of it.
    setups = f"setups-{shard.shard.index}"
    for folder in source.glob("*"):
        if not folder.is_symlink():
            plan.imports[folder] = target / (setups if folder.name == "setups" else folder.name)
    old, new = f"{shard.run_id}/artifacts/setups", f"{merged.run_id}/artifacts/{setups}"
    for case_id, outcome in shard.verdicts.items():
        merged.verdicts[case_id] = rehome(rehome(outcome, old, new), shard.run_id, merged.run_id)
    if shard.base and merged.base:
        for of_shard, of_merged in ((shard.base.cross, merged.base.cross), (shard.base.old, merged.base.old)):
            of_merged |= {
                i: rehome(o, shard.run_id, merged.run_id) for i, o in of_shard.items() if _has_files(o)
            }
    for setup in shard.setups:
        setup.logs = {name: path.replace(old, new) for name, path in setup.logs.items()}


def _differing_cases(suite: Suite, run: Run) -> list[str]:
    """A skipped case, or one with an invalid binding, has no binding to compare."""
    here, judged = (
        {case.id: case for case in suite.cases(run.scope)},
        {c.id: c for c in run.cases if not runner_of(c.id)},
    )
    differing = set(here) ^ set(judged)
    for case_id in here.keys() & judged.keys():
        case, entry = judged[case_id], suite.specs.lookup(case_id)
        rebound = case.binding_hash and case.binding_hash != (entry and entry.binding_hash)
        if rebound or case.scenario_hash != here[case_id].scenario_hash:
            differing.add(case_id)
    for case in run.cases:
        entry = suite.specs.runners.get(runner := runner_of(case.id) or "")
        if runner and case.binding_hash and case.binding_hash != (entry and entry.binding_hash):
            differing.add(runner)
    return sorted(differing)


def _has_files(outcome: Outcome) -> bool:
    return bool(outcome.logs or outcome.artifacts or any(vote.transcript for vote in outcome.votes))


def _stricter(of_shards: Policy, given: Policy) -> Policy:
    return msgspec.structs.replace(of_shards, **{k: v for k, v in msgspec.structs.asdict(given).items() if v})
