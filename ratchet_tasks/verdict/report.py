"""The report: a run and its baseline folded into the one value that every output renders."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

import msgspec

from ratchet_tasks.verdict.base import ChangedExpectation
from ratchet_tasks.verdict.baseline import Reference, Unreadable
from ratchet_tasks.verdict.case_id import runner_of, split_id
from ratchet_tasks.verdict.comparison import compare_with_past
from ratchet_tasks.verdict.diff import Diff
from ratchet_tasks.verdict.history import RunStamp, Streak
from ratchet_tasks.verdict.outcome import Clause, Outcome, Skip, Usage, Verdict, Vote, total_usage
from ratchet_tasks.verdict.problems import STOPPED
from ratchet_tasks.verdict.run import (
    CONTRIBUTOR_OF_KIND,
    CaseRecord,
    Change,
    Contributor,
    InvariantOutcome,
    Policy,
    Problem,
    Run,
    SetupRecord,
    Shard,
    Step,
)
from ratchet_tasks.verdict.scope import Scope
from ratchet_tasks.verdict.shape import Shape

Status = Literal["pass", "fail", "incomplete"]
EXIT_STATUS: dict[Status, int] = {"pass": 0, "fail": 1, "incomplete": 3}


class Scorecard(Shape):
    """The number of cases with each verdict."""

    total: int
    passed: int = msgspec.field(name="pass")
    fail: int
    unjudged: int
    skipped: int
    complete: bool


class Contribution(Shape):
    """One contributor's part in the overall verdict."""

    id: str
    status: Literal["pass", "fail"]
    failing: list[str]


class Failure(Shape):
    """A failing case, in short."""

    id: str
    scenario: str
    evidence: str
    source: str


class CaseReport(Shape):
    """A case together with its outcome."""

    id: str
    scenario: str
    verdict: Verdict
    source: str
    rubric: list[str]
    clauses: list[Clause]
    votes: list[Vote]
    reason: str
    feature: str
    steps: list[Step]
    line: int | None = None
    kind: str | None = None
    skip: Skip | None = None
    artifacts: dict[str, str] = {}
    logs: dict[str, str] = {}
    duration_ms: int | None = None
    manual: bool = False
    flaky: bool = False
    known: bool = False
    reused_from: str | None = None
    gherkin: str | None = None
    command: str | None = None
    exit_code: int | None = None
    failure: str | None = None
    seats: int | None = None
    replaced: Outcome | None = None
    history: tuple[Streak, ...] = ()

    @property
    def is_test(self) -> bool:
        """Whether a runner reported it, and no feature file of the store holds it."""
        return runner_of(self.id) is not None

    @property
    def named_in_id(self) -> bool:
        """Whether its title only repeats the second half of its id, as a test's does."""
        return self.id.endswith(f"#{self.scenario}") and self.is_test

    @property
    def file(self) -> str:
        """The first half of its id."""
        return split_id(self.id)[0]

    @property
    def path(self) -> str:
        """Its source, from the project root."""
        return self.source if self.is_test else f".ratchet/{self.source}"

    @property
    def location(self) -> str:
        return self.path + (f":{self.line}" if self.line else "")


class Report(Shape):
    """A run beside its baseline. docs/formats.md describes each key."""

    run_id: str
    status: Status
    overall: Literal["pass", "fail"]
    scorecard: Scorecard
    contributors: list[Contribution]
    invariants: list[InvariantOutcome]
    invariants_evaluated: bool
    regressions: list[str]
    errors: list[Problem]
    warnings: list[str]
    diff: Diff
    failing: list[Failure]
    unjudged_cases: list[str]
    cases: list[CaseReport]
    created_at: str
    scope: Scope
    setups: list[SetupRecord]
    gate: list[Contributor]
    policy: Policy
    invariant_load_error: str | None = None
    interrupted: bool = False
    shard: Shard | None = None
    commit: str | None = None
    dirty: bool | None = None
    duration_ms: int | None = None
    usage: Usage | None = None
    changed_expectations: list[ChangedExpectation] = []
    changed_checks: list[Change] = []
    removed_cases: list[str] = []

    @property
    def stamp(self) -> RunStamp:
        return RunStamp(self.run_id, self.created_at, self.commit, self.dirty)


def score(run: Run) -> Scorecard:
    tally = Counter(run.outcome(case.id).verdict for case in run.cases)
    open_cases = tally["unjudged"]
    return Scorecard(
        len(run.cases), tally["pass"], tally["fail"], open_cases, tally["skipped"], not open_cases
    )


def build_report(run: Run, reference: Reference) -> Report:
    past = compare_with_past(run, reference)
    run, diff, errors = past.run, past.diff, past.errors
    cases = [_case_report(case, run.outcome(case.id), past.is_known) for case in run.cases]
    contributors = _contributions(run, cases, diff)
    failed = any(contributor.status == "fail" for contributor in contributors)
    if failed and STOPPED in errors:
        errors.remove(STOPPED)
        past.warnings.append(STOPPED.message)
    gate = run.invariant_gate
    return Report(
        run_id=run.run_id,
        status="fail" if failed else "incomplete" if errors else "pass",
        overall="fail" if failed else "pass",
        scorecard=score(run),
        contributors=contributors,
        invariants=run.invariant_outcomes(),
        invariants_evaluated=gate is not None,
        invariant_load_error=gate.load_error if gate else None,
        regressions=diff.regressions,
        errors=errors,
        warnings=[*past.warnings, *_warnings(run, reference, diff)],
        changed_expectations=list(past.expectations),
        changed_checks=run.base.changes if run.base else [],
        removed_cases=list(past.removed),
        diff=diff,
        failing=[Failure(c.id, c.scenario, c.reason, c.source) for c in cases if c.verdict == "fail"],
        unjudged_cases=[case.id for case in cases if case.verdict == "unjudged"],
        cases=cases,
        created_at=run.created_at,
        scope=run.scope,
        setups=run.setups,
        gate=run.enabled(),
        policy=run.policy or Policy(),
        interrupted=run.interrupted,
        shard=run.shard,
        commit=run.commit,
        dirty=run.dirty,
        duration_ms=run.duration_ms,
        usage=total_usage([vote.usage for case in cases if not case.reused_from for vote in case.votes]),
    )


def _case_report(case: CaseRecord, outcome: Outcome, is_known: Callable[[str], bool]) -> CaseReport:
    manual = outcome.source == "manual"
    return CaseReport(
        id=case.id,
        scenario=case.scenario,
        verdict=outcome.verdict,
        source=case.source,
        rubric=outcome.rubric,
        clauses=outcome.clauses,
        votes=outcome.votes,
        reason=outcome.reason,
        feature=case.feature,
        steps=case.steps,
        line=case.line,
        kind=case.binding_kind,
        skip=outcome.skip,
        artifacts=outcome.artifacts,
        logs=outcome.logs,
        duration_ms=outcome.duration_ms,
        manual=manual,
        flaky=outcome.flaky,
        known=outcome.verdict == "fail" and not manual and is_known(case.id),
        reused_from=outcome.reused_from,
        gherkin=case.gherkin,
        command=outcome.command,
        exit_code=outcome.exit_code,
        failure=outcome.failure,
        seats=outcome.seats,
        replaced=outcome.replaced and outcome.original(),
    )


def _contributions(run: Run, cases: list[CaseReport], diff: Diff) -> list[Contribution]:
    failing: dict[str, list[str]] = {contributor: [] for contributor in run.enabled()}
    for case in cases:
        if case.verdict == "fail" and not case.known:
            owner = CONTRIBUTOR_OF_KIND.get(case.kind)
            failing.setdefault(owner if owner and owner in failing else "manual", []).append(case.id)
    if "invariants" in failing and (gate := run.invariant_gate):
        failing["invariants"] = gate.failing or (["invariants.yaml"] if gate.load_error else [])
    if "regression" in failing:
        failing["regression"] = diff.regressions
    return [Contribution(name, "fail" if ids else "pass", ids) for name, ids in failing.items()]


def _warnings(run: Run, reference: Reference, diff: Diff) -> list[str]:
    warnings = list(run.warnings)
    if isinstance(reference, Unreadable) and "regression" not in run.enabled():
        warnings.append(reference.message)
    warnings += [
        f"Case '{case_id}' passed on its output, although its check exited {outcome.exit_code}."
        for case_id, outcome in run.verdicts.items()
        if outcome.verdict == "pass" and outcome.exit_code
    ]
    warnings += [
        f"Invariant '{item.id}' passed on its output, although its check exited {item.exit_code}."
        for item in run.invariant_outcomes()
        if item.exit_code
    ]
    warnings += [
        f"Uncommitted work was overwritten or deleted while invariant '{item.id}' ran. {item.overwritten}"
        for item in run.invariant_outcomes()
        if item.overwritten
    ]
    return warnings + [
        f"Case '{case_id}' was 'pass' in the baseline and is now skipped."
        for case_id in diff.skipped_regressions
    ]
