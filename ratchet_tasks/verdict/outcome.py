"""What became of one case."""

from typing import Literal

import msgspec

from ratchet_tasks.verdict.assessment import Aggregate
from ratchet_tasks.verdict.shape import Shape

NOT_REACHED = "Not judged: the run was interrupted first."
Verdict = Literal["pass", "fail", "unjudged", "skipped"]


class Clause(Shape):
    """One item of a rubric, as one judge saw it."""

    clause: str
    passed: bool = msgspec.field(name="pass")
    evidence: str


class Usage(Shape):
    """What a model's provider reported."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Vote(Shape):
    """One judge's answer. `transcript` is a path from the project root."""

    passed: bool = msgspec.field(name="pass")
    clauses: list[Clause]
    seat: int | None = None
    agent: str | None = None
    model: str | None = None
    model_digest: str | None = None
    duration_ms: int | None = None
    transcript: str | None = None
    usage: Usage | None = None
    assessment: Aggregate | None = None


class Skip(Shape):
    """The reason why a case was skipped."""

    source: Literal["tag", "config", "runner"]
    detail: str


class Outcome(Shape):
    """A case's verdict and all that supports it. docs/formats.md describes each key."""

    verdict: Verdict
    reason: str
    source: Literal["judged", "manual"]
    rubric: list[str] = []
    clauses: list[Clause] = []
    votes: list[Vote] = []
    skip: Skip | None = None
    artifacts: dict[str, str] = {}
    logs: dict[str, str] = {}
    error: str | None = None
    exit_code: int | None = None
    flaky: bool = False
    duration_ms: int | None = None
    setup_hash: str | None = None
    inputs_hash: str | None = None
    reused_from: str | None = None
    replaced: "Outcome | None" = None
    failure: Literal["test", "setup", "load", "hang"] | None = None
    command: str | None = None
    seats: int | None = None

    def original(self) -> "Outcome":
        """What the run itself found, before any verdict was recorded."""
        return self.replaced.original() if self.replaced else self


def unjudged(reason: str) -> Outcome:
    return Outcome("unjudged", reason, "judged")


def errored(message: str) -> Outcome:
    return Outcome("unjudged", message, "judged", error=message)


def explain(clauses: list[Clause]) -> str:
    return "\n".join(f"[{'pass' if c.passed else 'fail'}] {c.clause}: {c.evidence}" for c in clauses)


def decided(clause: str, passed: bool, evidence: str) -> Outcome:
    """The outcome of a judge that asks one question."""
    clauses = [Clause(clause, passed, evidence)]
    verdict: Verdict = "pass" if passed else "fail"
    return Outcome(verdict, explain(clauses), "judged", [clause], clauses, [Vote(passed, clauses)])


def total_usage(usages: list[Usage | None]) -> Usage | None:
    known = [usage for usage in usages if usage]
    inputs = [u.input_tokens for u in known if u.input_tokens is not None]
    outputs = [u.output_tokens for u in known if u.output_tokens is not None]
    costs = [u.cost_usd for u in known if u.cost_usd is not None]
    if not (inputs or outputs or costs):
        return None
    cost = round(sum(costs), 6) if costs else None
    return Usage(sum(inputs) if inputs else None, sum(outputs) if outputs else None, cost)
