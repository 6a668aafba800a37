"""Everything that a run is going to do, worked out without writing or running anything."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ratchet_tasks.judges.job import DIFF_VARIABLE, names_diff
from ratchet_tasks.plan.cases import Planned, plan_case, suspect_typos, warnings_of
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.gate import resolve_gate
from ratchet_tasks.plan.runners import plan_runners
from ratchet_tasks.plan.shards import take_shard
from ratchet_tasks.run.part import Part
from ratchet_tasks.run.selection import resolve_scope
from ratchet_tasks.store.baselines import load_baseline
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.config import MOST_JOBS, Config
from ratchet_tasks.suite.manifest import Invariant, load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system import git
from ratchet_tasks.system.cores import usable_cores
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.trees.staged import staged_files
from ratchet_tasks.verdict.run import FORMAT_VERSION, InvariantGate, Policy, Problem, Run

if TYPE_CHECKING:
    from ratchet_tasks.run.base_planning import BasePlan
    from ratchet_tasks.run.base_suite import BaseSuite
    from ratchet_tasks.run.likely_failures import ChangedNames

_NO_DIFF = f"it names {DIFF_VARIABLE}, and the project is in no git repository. Run `git init`."


class RunPlan(msgspec.Struct, dict=True):
    """A run before it starts. In `run`, each case that needs a judge is still unjudged.

    `imports` are folders of artifacts to copy into the run, each with its new place.
    """

    options: Options
    run: Run
    own: Part
    jobs: int = 1
    invariants: list[Invariant] = []
    resumed: list[Run] = []
    imports: dict[Path, Path] = {}
    base: "BasePlan | None" = None

    @property
    def parts(self) -> list[Part]:
        return [self.own, *self.base.cross, self.base.old] if self.base else [self.own]

    @property
    def invariants_of_base(self) -> list[Invariant]:
        return self.base.invariants if self.base else []

    @cached_property
    def diff(self) -> bytes:
        """The branch's changes since the base commit, or since HEAD without one."""
        from ratchet_tasks.trees.changes import Changes

        if self.base:
            return self.base.suite.files.changes.patch()
        return Changes(self.project.root, (self.run.policy or Policy()).baseline_commit).patch()

    @cached_property
    def changed_names(self) -> "ChangedNames":
        from ratchet_tasks.run.likely_failures import ChangedNames

        try:
            return ChangedNames(self.project.root, self.diff)
        except git.GitError:
            return ChangedNames(self.project.root, b"")

    @property
    def is_stopped(self) -> bool:
        """Whether `--fail-fast` has met a failure."""
        return any(part.stopped_by for part in self.parts)

    @property
    def project(self) -> Project:
        return self.own.suite.project

    @property
    def config(self) -> Config:
        return self.own.suite.config


def _resumed_runs(runs: Runs, typed: str) -> list[Run]:
    """That run, the one that it resumed, and so on, as far as they are still stored."""
    chain = [runs.load(typed)]
    with suppress(Refusal):
        while (earlier := chain[-1].resumed_from) and all(run.run_id != earlier for run in chain):
            chain.append(runs.load(earlier))
    return chain


def make_plan(project: Project, options: Options, *, needs_cases: bool = True) -> RunPlan:
    suite, runs = Suite(project), Runs(project)
    scope, policy, includes = (
        resolve_scope(project, options),
        resolve_policy(project, options),
        Includes(project, staged_files(project.root) if options.staged else None),
    )
    base = read_base(suite, includes, policy)
    gate = resolve_gate(suite.config, options, base.suite.config if base else None)
    cases = suite.cases(scope, base.suite.features.load(scope)[0] if base and scope.cases else ())
    run = Run(runs.new_id(), now(), scope, [], {}, FORMAT_VERSION, gate, policy=policy)
    own = Part(suite, includes, load_baseline(project, policy))
    plan = RunPlan(options, run, own, resolve_jobs(options, suite.config))
    if options.resume:
        plan.resumed = _resumed_runs(runs, options.resume)
        run.resumed_from = plan.resumed[0].run_id

    suite.specs.reject(own.includes.fault)
    if not (git.repository_of(project.root) / ".git").exists():
        suite.specs.reject(lambda binding: _NO_DIFF if names_diff(binding) else None)
    skips = None if options.include_skipped else suite.config.skip
    own.planned = in_scope = [plan_case(case, suite.specs, skips, gate) for case in cases]
    orphans = suite.orphans(cases)
    run.orphans = suspect_typos(orphans, own.planned)
    if options.shard:
        seconds = {case.id: case.seconds for case in own.before.values() if case.seconds}
        runners = [entry.binding_hash for entry in suite.specs.runners.values()]
        own.planned, run.shard = take_shard(own.planned, options.shard, seconds, runners)
    own.runners = plan_runners(list(suite.specs.runners.values()), scope, own.planned, skips or [], gate)
    if needs_cases and not (cases or own.runners or (base and base.suite is not suite)):
        raise Refusal(
            f"No case is in scope in .ratchet/{scope.root()}. Write a Scenario, or widen the flags."
        )
    if run.shard:
        own.runners = [runner._replace(shard=(run.shard.index, run.shard.total)) for runner in own.runners]

    run.cases, run.verdicts = own.records(), own.outcomes_at_start()
    run.warnings = warnings_of(suite.specs, own.planned, orphans)
    run.errors = [Problem(file, fault) for file, fault in suite.specs.unreadable]
    run.config_hash = fingerprint(suite.config)[:16]
    add_invariants(plan)
    add_base(plan, base, in_scope)
    if options.fail_fast and own.planned:
        _put_likely_failures_first(plan)
    return plan


def _put_likely_failures_first(plan: RunPlan) -> None:
    failed: set[str] = set()
    with suppress(Refusal):
        failed = {
            i
            for i, outcome in Runs(plan.project).load("latest").verdicts.items()
            if outcome.verdict == "fail"
        }
    are_near = plan.changed_names.are_near
    for part in plan.parts:
        part.planned = sorted(
            part.planned,
            key=lambda item: (item.name not in failed, not are_near(f"{item.name} {item.binding}")),
        )


def read_base(suite: Suite, includes: Includes, policy: Policy) -> "BaseSuite | None":
    if policy.baseline_commit is None:
        return None
    from ratchet_tasks.run.base_suite import BaseSuite

    return BaseSuite(suite, includes, policy.baseline_commit)


def add_base(plan: RunPlan, base: "BaseSuite | None", in_scope: list[Planned]) -> None:
    if base:
        from ratchet_tasks.run.base_planning import plan_base

        plan.base = plan_base(plan.run, plan.own, base, in_scope)
    if plan.base and plan.jobs > 1:
        for part in plan.base.cross:
            part.twinned = {item.name for item in part.work() if item.binding and not item.binding.exclusive}
            plan.own.twinned |= part.twinned


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def resolve_policy(project: Project, options: Options) -> Policy:
    ref = options.baseline_ref
    commit = git.resolve(project.root, ref) if ref else None
    if options.staged and ref == "HEAD" and commit is None:
        # A repository's first commit has no base.
        ref = None
    if ref and commit is None:
        is_shallow = git.ask(project.root, "rev-parse", "--is-shallow-repository") == b"true\n"
        advice = (
            "This clone is shallow: run `git fetch --unshallow`, or raise `fetch-depth`."
            if is_shallow
            else "Fetch it first."
        )
        raise Refusal(f"--baseline-ref: git knows no commit '{ref}'. {advice}")
    flags = (options.require_complete, options.frozen, options.allow_known_failures)
    return Policy(
        *flags,
        ref,
        commit,
        include_skipped=options.include_skipped,
        gate_from_flags=bool(options.gate or options.only or options.judge or options.no_llm_judge),
        accept_changed_checks=options.accept_changed_checks,
    )


def add_invariants(plan: RunPlan) -> None:
    run, load_error = plan.run, None
    try:
        manifest = load_manifest(plan.project)
        run.manifest_hash, active = manifest.fingerprint(plan.project), manifest.active()
    except Refusal as refusal:
        load_error, active = str(refusal), []
    if "invariants" in run.enabled() and run.shard is None:
        plan.invariants, run.invariant_gate = active, InvariantGate([], [], load_error)


def resolve_jobs(options: Options, config: Config) -> int:
    if options.jobs is None:
        return config.jobs or usable_cores()
    if not re.fullmatch(r"[0-9]{1,4}", options.jobs) or not 1 <= int(options.jobs) <= MOST_JOBS:
        raise Refusal(f"--jobs: '{options.jobs}' is not a whole number from 1 to {MOST_JOBS}.")
    return int(options.jobs)
