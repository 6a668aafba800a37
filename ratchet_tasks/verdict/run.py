"""The run file."""

from typing import Literal

from ratchet_tasks.verdict.outcome import Outcome, unjudged
from ratchet_tasks.verdict.scope import Scope
from ratchet_tasks.verdict.shape import Shape

FORMAT_VERSION = 1
# The id of a run of single doit targets. Only its logs are stored, until the next ones come.
UNSTORED = "targets"
Contributor = Literal["deterministic", "llm-judge", "invariants", "regression"]
CONTRIBUTORS: tuple[Contributor, ...] = ("deterministic", "llm-judge", "invariants", "regression")
CONTRIBUTOR_OF_KIND: dict[str | None, Contributor] = {
    "deterministic": "deterministic",
    "web": "deterministic",
    "runner": "deterministic",
    "tests": "deterministic",
    "llm-judge": "llm-judge",
}
ChangeKind = Literal["file", "scenario", "binding", "setting", "invariant"]


class Step(Shape):
    """A step of a scenario."""

    keyword: str
    text: str


class CaseRecord(Shape, omit_defaults=False):
    """A case as it stood when the run was made."""

    id: str
    feature: str
    scenario: str
    source: str
    steps: list[Step]
    binding_kind: str | None = None
    line: int | None = None
    tags: list[str] | None = None
    clause_count: int | None = None
    scenario_hash: str | None = None
    binding_hash: str | None = None
    checks_hash: str | None = None
    gherkin: str | None = None
    examples_hash: str | None = None


class Problem(Shape):
    """An error: something that keeps a run from being green, although no case failed for it."""

    subject: str
    message: str


class Orphan(Shape):
    """A binding that matches no case, and the unbound cases that it may be meant for."""

    id: str
    where: str
    suspects: list[str] = []


class Mutant(Shape):
    """A seeded fault, and what the tests made of it. An `unviable` one doesn't parse or build.

    `before` and `after` are the changed code at `file` and `line`, each on one line. Old runs lack all four.
    """

    index: int
    outcome: Literal["killed", "survived", "unviable"]
    diff_path: str
    test_output_path: str
    file: str | None = None
    line: int | None = None
    before: str | None = None
    after: str | None = None

    def describe(self) -> str:
        """Where the fault is and what it changes, on one line."""
        if self.file is None:
            return f"Mutant {self.index}"
        if self.before and self.after:
            return f"{self.file}:{self.line}: `{self.before}` → `{self.after}`"
        change = f"`{self.before}` removed" if self.before else f"`{self.after}` added"
        return f"{self.file}:{self.line}: {change}"


class InvariantOutcome(Shape):
    """What became of one invariant."""

    id: str
    kind: str
    status: Literal["pass", "fail", "unevaluable"]
    measure: str
    evidence: str
    artifacts: list[Mutant] = []
    exit_code: int | None = None
    description: str | None = None
    command: str | None = None
    logs: dict[str, str] = {}
    # Says which uncommitted files changed while it ran, and where their earlier content is.
    overwritten: str | None = None


class InvariantGate(Shape):
    """The outcomes of all invariants, or why the manifest could not be read."""

    outcomes: list[InvariantOutcome]
    failing: list[str]
    load_error: str | None = None


class SetupRecord(Shape):
    """Whether a setup was reused, and if not, why."""

    name: str
    state: Literal["reused", "built", "failed"]
    reason: str = ""
    failure: str | None = None
    duration_ms: int = 0
    logs: dict[str, str] = {}


class Policy(Shape):
    """The flags that decide how outcomes become a status."""

    require_complete: bool = False
    frozen: bool = False
    allow_known_failures: bool = False
    baseline_ref: str | None = None
    baseline_commit: str | None = None
    include_skipped: bool = False
    gate_from_flags: bool = False
    accept_changed_checks: bool = False


class Change(Shape):
    """A check that differs from the base commit's, with a unified diff.

    `concerns` has the ids of the scenarios, the names of the runners and the `invariant:<id>` that use it.
    """

    kind: ChangeKind
    subject: str
    diff: str
    concerns: list[str] = []
    needs_approval: bool = False


class Base(Shape):
    """What a run learned from the commit that `--baseline-ref` names. docs/formats.md describes each key."""

    has_suite: bool = True
    same_code: bool = False
    faults: list[Problem] = []
    changes: list[Change] = []
    cases: list[CaseRecord] = []
    renamed: dict[str, str] = {}
    fixture_only: list[str] = []
    crossed: list[str] = []
    cross: dict[str, Outcome] = {}
    old: dict[str, Outcome] = {}
    invariants: list[InvariantOutcome] = []


class Shard(Shape):
    """A run's place among the shards. `index` counts from 1."""

    index: int
    total: int
    suite_hash: str


class Run(Shape):
    """One judged run. A file without `formatVersion` was written by the TypeScript tool."""

    run_id: str
    created_at: str
    scope: Scope
    cases: list[CaseRecord]
    verdicts: dict[str, Outcome]
    format_version: int = 0
    gate: list[Contributor] | None = None
    invariant_gate: InvariantGate | None = None
    interrupted: bool = False
    stopped: bool = False
    policy: Policy | None = None
    shard: Shard | None = None
    merged_from: list[str] = []
    commit: str | None = None
    dirty: bool | None = None
    duration_ms: int | None = None
    config_hash: str | None = None
    manifest_hash: str | None = None
    setups: list[SetupRecord] = []
    orphans: list[Orphan] = []
    errors: list[Problem] = []
    warnings: list[str] = []
    base: Base | None = None
    resumed_from: str | None = None

    def invariant_outcomes(self) -> list[InvariantOutcome]:
        return self.invariant_gate.outcomes if self.invariant_gate else []

    def enabled(self) -> list[Contributor]:
        return list(CONTRIBUTORS) if self.gate is None else self.gate

    def judges_cases(self) -> bool:
        return any(contributor in self.enabled() for contributor in CONTRIBUTOR_OF_KIND.values())

    def outcome(self, case_id: str) -> Outcome:
        return self.verdicts.get(case_id) or unjudged("The run holds no verdict for this case.")
