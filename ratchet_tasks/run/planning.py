"""Everything that a run is going to do, worked out without writing or running anything."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from ratchet_tasks.plan.cases import Planned, plan_case, suspect_typos, warnings_of
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.gate import resolve_gate
from ratchet_tasks.plan.runners import PlannedRunner, plan_runners
from ratchet_tasks.plan.shards import take_shard
from ratchet_tasks.run.selection import resolve_scope
from ratchet_tasks.setups.spec import Identity, SetupSpec, identity_of, setups_for
from ratchet_tasks.store.baselines import load_baseline
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.bindings import BaseBinding, NamedTests
from ratchet_tasks.suite.config import MOST_JOBS, Config
from ratchet_tasks.suite.manifest import Invariant, load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system import git
from ratchet_tasks.system.cores import usable_cores
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.baseline import Baseline, BaselineCase, Reference
from ratchet_tasks.verdict.outcome import NOT_REACHED, unjudged
from ratchet_tasks.verdict.run import FORMAT_VERSION, InvariantGate, Policy, Problem, Run


@dataclass
class Part:
    """The cases of one suite, to be judged on one tree. `name` is empty for the project's own.

    `extra_setups` are made ready although no case needs them.
    """

    suite: Suite
    includes: Includes
    reference: Reference
    planned: list[Planned] = field(default_factory=list)
    runners: list[PlannedRunner] = field(default_factory=list)
    extra_setups: list[SetupSpec] = field(default_factory=list)
    name: str = ""

    @cached_property
    def setups(self) -> dict[Identity, SetupSpec]:
        """All of the suite's, in scope or not."""
        return setups_for(b for b in self.suite.specs.bindings() if not isinstance(b, NamedTests))

    @cached_property
    def before(self) -> dict[str, BaselineCase]:
        """The baseline's cases, by id."""
        return (
            {case.id: case for case in self.reference.cases} if isinstance(self.reference, Baseline) else {}
        )

    def verdict_before(self, case_id: str) -> str | None:
        return self.before[case_id].verdict if case_id in self.before else None

    def setup_of(self, item: Planned | PlannedRunner) -> SetupSpec | None:
        """None for one that needs no working copy."""
        if item.preset or not item.binding or isinstance(item.binding, NamedTests):
            return None
        return self.setups[identity_of(item.binding)]

    def work(self) -> list[Planned | PlannedRunner]:
        return [*self.runners, *self.planned]

    def bindings(self) -> list[BaseBinding]:
        """Of the cases and runners that need a working copy."""
        return [item.binding for item in self.work() if self.setup_of(item) and item.binding]


@dataclass
class RunPlan:
    """A run before it starts. In `run`, each case that needs a judge is still unjudged.

    `imports` are folders of artifacts to copy into the run, each with its new place.
    """

    options: Options
    run: Run
    own: Part
    jobs: int = 1
    invariants: list[Invariant] = field(default_factory=list)
    resumed: Run | None = None
    imports: dict[Path, Path] = field(default_factory=dict)

    @property
    def project(self) -> Project:
        return self.own.suite.project

    @property
    def config(self) -> Config:
        return self.own.suite.config


def make_plan(project: Project, options: Options, *, needs_cases: bool = True) -> RunPlan:
    suite, runs = Suite(project), Runs(project)
    scope, gate = resolve_scope(project, options), resolve_gate(suite.config, options)
    cases = suite.cases(scope)
    policy = resolve_policy(project, options)
    run = Run(runs.new_id(), now(), scope, [], {}, FORMAT_VERSION, gate, policy=policy)
    own = Part(suite, Includes(project), load_baseline(project, policy))
    plan = RunPlan(options, run, own, _jobs(options, suite.config))
    plan.resumed = runs.load(options.resume) if options.resume else None

    suite.specs.reject(own.includes.fault)
    skips = None if options.include_skipped else suite.config.skip
    own.planned = [plan_case(case, suite.specs, skips, gate) for case in cases]
    orphans = suite.orphans(cases)
    run.orphans = suspect_typos(orphans, own.planned)
    if options.shard:
        seconds = {case.id: case.seconds for case in own.before.values() if case.seconds}
        runners = [entry.binding_hash for entry in suite.specs.runners.values()]
        own.planned, run.shard = take_shard(own.planned, options.shard, seconds, runners)
    own.runners = plan_runners(list(suite.specs.runners.values()), scope, own.planned, skips or [], gate)
    if needs_cases and not (cases or own.runners):
        raise Refusal(
            f"No case is in scope in .ratchet/{scope.root()}. Write a Scenario, or widen the flags."
        )
    if run.shard:
        own.runners = [runner._replace(shard=(run.shard.index, run.shard.total)) for runner in own.runners]

    enter_cases(run, own)
    run.warnings = warnings_of(suite.specs, own.planned, orphans)
    run.errors = [Problem(file, fault) for file, fault in suite.specs.unreadable]
    run.config_hash = fingerprint(suite.config)[:16]
    add_invariants(plan)
    return plan


def enter_cases(run: Run, part: Part) -> None:
    waiting, work = unjudged(NOT_REACHED), part.work()
    run.cases = [item.record() for item in work]
    run.verdicts = {case.id: item.preset or waiting for case, item in zip(run.cases, work, strict=True)}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def resolve_policy(project: Project, options: Options) -> Policy:
    commit = git.resolve(project.root, options.baseline_ref) if options.baseline_ref else None
    if options.baseline_ref and commit is None:
        raise Refusal(f"--baseline-ref: git knows no commit '{options.baseline_ref}'. Fetch it first.")
    flags = (options.require_complete, options.frozen, options.allow_known_failures)
    return Policy(
        *flags,
        options.baseline_ref,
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


def _jobs(options: Options, config: Config) -> int:
    if options.jobs is None:
        return config.jobs or usable_cores()
    if not re.fullmatch(r"[0-9]{1,4}", options.jobs) or not 1 <= int(options.jobs) <= MOST_JOBS:
        raise Refusal(f"--jobs: '{options.jobs}' is not a whole number from 1 to {MOST_JOBS}.")
    return int(options.jobs)
