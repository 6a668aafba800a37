"""Folding per-input assessments into one decision that keeps every blocker."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import msgspec

from ratchet_tasks.system.text import count
from ratchet_tasks.verdict.shape import FrozenShape, Shape

SCHEMA: Literal["ratchet/assessment-aggregate@1"] = "ratchet/assessment-aggregate@1"
MOST_PER_LIST = 32

Decision = Literal["pass", "fail", "inconclusive"]
Severity = Literal["blocking", "warning", "info"]
Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
Count = Annotated[int, msgspec.Meta(ge=0)]
_RANK = {"blocking": 0, "warning": 1, "info": 2}


class Malformed(ValueError):
    """An input is missing or breaks the rules, so there is no decision."""


class Incomplete(Exception):
    """The blockers don't all fit, and a decision without them would be unsupported."""


class Finding(FrozenShape, frozen=True, forbid_unknown_fields=True):
    """A claim about an input, with its evidence."""

    severity: Severity
    claim: Text
    evidence: Annotated[tuple[Text, ...], msgspec.Meta(min_length=1)]


class Assessment(Shape, forbid_unknown_fields=True):
    """What was found in one input."""

    decision: Decision
    findings: list[Finding]
    uncertainties: list[Text]
    recommendation: str | None = None

    def __post_init__(self) -> None:
        _check_decision(self.decision, self.findings)


class Omitted(Shape):
    """The number of items that an aggregate leaves out."""

    findings: Count
    uncertainties: Count
    recommendations: Count


class Aggregate(Shape):
    """The decision over all inputs."""

    schema: Literal["ratchet/assessment-aggregate@1"]
    decision: Decision
    findings: Annotated[list[Finding], msgspec.Meta(max_length=MOST_PER_LIST)]
    uncertainties: Annotated[list[Text], msgspec.Meta(max_length=MOST_PER_LIST)]
    required_inputs: Annotated[int, msgspec.Meta(ge=1)]
    completed_inputs: Count
    omitted: Omitted
    recommendation: str | None = None

    def __post_init__(self) -> None:
        _check_decision(self.decision, self.findings)
        if self.decision == "pass" and (self.uncertainties or self.completed_inputs != self.required_inputs):
            raise Malformed("'pass' needs every input, and no uncertainty")


def _check_decision(decision: Decision, findings: list[Finding]) -> None:
    blocked = any(finding.severity == "blocking" for finding in findings)
    if decision == "fail" and not blocked:
        raise Malformed("'fail' needs a blocking finding")
    if decision == "pass" and blocked:
        raise Malformed("'pass' can't have a blocking finding")


def aggregate(inputs: Sequence[Assessment], required: int, gaps: Iterable[str] = ()) -> Aggregate:
    """`gaps` are questions that no input settled. They count as uncertainties."""
    if len(inputs) != required:
        raise Malformed(f"expected {count(required, 'assessment')}, got {len(inputs)}")
    distinct = {
        (_RANK[finding.severity], tuple(sorted(set(finding.evidence))), finding.claim, finding.severity)
        for item in inputs
        for finding in item.findings
    }
    blockers = sum(severity == "blocking" for *_, severity in distinct)
    if blockers > MOST_PER_LIST:
        raise Incomplete(f"{blockers} blocking findings don't fit the bound of {MOST_PER_LIST}")
    kept = sorted(distinct)[:MOST_PER_LIST]
    uncertainties = sorted({*gaps, *(doubt for item in inputs for doubt in item.uncertainties)})
    advice = {item.recommendation for item in inputs if item.recommendation}
    decisions = {item.decision for item in inputs}
    decision: Decision = "inconclusive"
    if "fail" in decisions:
        decision = "fail"
    elif decisions == {"pass"} and not uncertainties:
        decision = "pass"
    folded = Aggregate(
        schema=SCHEMA,
        decision=decision,
        findings=[Finding(severity, claim, evidence) for _, evidence, claim, severity in kept],
        uncertainties=uncertainties[:MOST_PER_LIST],
        required_inputs=required,
        completed_inputs=len(inputs),
        omitted=Omitted(
            findings=len(distinct) - len(kept),
            uncertainties=len(uncertainties[MOST_PER_LIST:]),
            recommendations=len(advice) if len(advice) > 1 else 0,
        ),
        recommendation=min(advice) if len(advice) == 1 else None,
    )
    try:
        return msgspec.json.decode(msgspec.json.encode(folded), type=Aggregate)
    except msgspec.ValidationError as error:
        raise Malformed(f"the aggregate breaks {SCHEMA}: {error}") from None
