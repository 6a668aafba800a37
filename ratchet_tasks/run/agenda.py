"""Everything that a run is going to do, worked out without writing or running anything."""

import os
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ratchet_tasks.plan import cases as plan
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.run.selection import resolve_scope
from ratchet_tasks.setups.spec import Identity, SetupSpec, identity_of, setups_for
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
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.baseline import Baseline, Reference
from ratchet_tasks.verdict.outcome import NOT_REACHED, unjudged
from ratchet_tasks.verdict.run import FORMAT_VERSION, CaseRecord, InvariantGate, Policy, Problem, Run


@dataclass
class Agenda:
    """`run` starts with each open case unjudged. `setups` are all of the suite's, in scope or not."""

    suite: Suite
    options: Options
    run: Run
    reference: Reference
    includes: Includes
    planned: list[Planned] = field(default_factory=list)
    setups: dict[Identity, SetupSpec] = field(default_factory=dict)
    invariants: list[Invariant] = field(default_factory=list)
    resumed: Run | None = None
    jobs: int = 1

    @property
    def project(self) -> Project:
        return self.suite.project

    def setup_of(self, item: Planned) -> SetupSpec | None:
        """None for a case that needs no judge."""
        return self.setups[identity_of(item.binding)] if item.binding and not item.settled else None


def make_agenda(project: Project, options: Options, *, needs_cases: bool = True) -> Agenda:
    suite = Suite(project)
    scope = resolve_scope(project, options)
    gate = plan.resolve_gate(suite.config, options)
    cases = suite.cases(scope)
    if needs_cases and not cases:
        raise Refusal(
            f"No case is in scope in .ratchet/{scope.root()}. Write a Scenario, or widen the flags."
        )
    policy = resolve_policy(project, options)
    run = Run("", now(), scope, [], {}, FORMAT_VERSION, gate, policy=policy)
    agenda = Agenda(suite, options, run, load_baseline(project, policy), Includes(project))
    agenda.jobs = _jobs(options, suite.config)
    agenda.resumed = Runs(project).load(options.resume) if options.resume else None

    suite.specs.reject(agenda.includes.fault)
    skips = None if options.include_skipped else suite.config.skip
    agenda.planned = [plan.plan_case(case, suite.specs, skips, gate) for case in cases]
    agenda.setups = setups_for(entry.binding for entry in suite.specs.entries.values() if entry.binding)
    orphans = suite.orphans(cases)
    run.orphans = plan.suspect_typos(orphans, agenda.planned)
    if options.shard:
        agenda.planned, run.shard = plan.take_shard(agenda.planned, options.shard, _durations(agenda))

    secrets = Secrets(os.environ)
    run.warnings = list(map(secrets.mask, plan.warnings_of(suite.specs, agenda.planned, orphans)))
    run.errors = [Problem(file, secrets.mask(fault)) for file, fault in suite.specs.unreadable]
    run.config_hash = fingerprint(suite.config)[:16]
    _enter_cases(run, agenda.planned, secrets)
    add_invariants(agenda)
    return agenda


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def resolve_policy(project: Project, options: Options) -> Policy:
    commit = git.resolve(project.root, options.baseline_ref) if options.baseline_ref else None
    if options.baseline_ref and commit is None:
        raise Refusal(f"--baseline-ref: git knows no commit '{options.baseline_ref}'. Fetch it first.")
    flags = (options.require_complete, options.frozen, options.allow_known_failures)
    return Policy(*flags, options.baseline_ref, commit)


def add_invariants(agenda: Agenda) -> None:
    run, load_error = agenda.run, None
    try:
        manifest = load_manifest(agenda.project)
        run.manifest_hash, active = manifest.fingerprint(agenda.project), manifest.active()
    except Refusal as refusal:
        load_error, active = Secrets(os.environ).mask(str(refusal)), []
    if "invariants" in run.enabled() and run.shard is None:
        agenda.invariants, run.invariant_gate = active, InvariantGate([], [], load_error)


def _jobs(options: Options, config: Config) -> int:
    if options.jobs is None:
        return config.jobs or usable_cores()
    if not re.fullmatch(r"[0-9]{1,4}", options.jobs) or not 1 <= int(options.jobs) <= MOST_JOBS:
        raise Refusal(f"--jobs: '{options.jobs}' is not a whole number from 1 to {MOST_JOBS}.")
    return int(options.jobs)


def _durations(agenda: Agenda) -> dict[str, float]:
    baseline = agenda.reference
    return {c.id: c.seconds for c in baseline.cases if c.seconds} if isinstance(baseline, Baseline) else {}


def _enter_cases(run: Run, planned: list[Planned], secrets: Secrets) -> None:
    mask, waiting = secrets.mask, unjudged(NOT_REACHED)
    for item in planned:
        case = item.case.masked(mask)
        record = CaseRecord(
            id=case.id,
            feature=case.feature,
            scenario=case.scenario,
            source=case.source,
            steps=case.steps,
            binding_kind=item.binding.kind if item.binding else None,
            line=case.line,
            tags=case.tags,
            clause_count=len(item.rubric),
            scenario_hash=case.scenario_hash,
            binding_hash=item.binding_hash,
        )
        if item.settled and item.settled.error:
            item.settled.reason = item.settled.error = mask(item.settled.error)
        run.cases.append(record)
        run.verdicts[case.id] = item.settled or waiting
