import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratchet_tasks.verdict.assessment import (
    Aggregate,
    Assessment,
    Finding,
    Incomplete,
    Malformed,
    Omitted,
    aggregate,
)


def found(severity, claim="the total is off", *evidence):
    return Finding(severity, claim, evidence or ("receipt:1",))


def several(severity, number):
    return [found(severity, f"{severity} {index:03}") for index in range(number)]


def says(decision, findings=(), doubts=(), advice=None):
    return Assessment(decision, list(findings), list(doubts), advice)


def fold(*inputs):
    return aggregate(inputs, len(inputs))


CLEAN, BLOCKED, UNSURE = says("pass"), says("fail", [found("blocking")]), says("inconclusive")


@pytest.mark.parametrize(
    ("inputs", "decision"),
    [
        ([CLEAN], "pass"),
        ([CLEAN, says("pass", [found("warning"), found("info")])], "pass"),
        ([CLEAN, UNSURE], "inconclusive"),
        ([CLEAN, says("pass", doubts=["the log is cut"])], "inconclusive"),
        ([CLEAN, says("inconclusive", [found("blocking")])], "inconclusive"),
        ([UNSURE, BLOCKED, CLEAN], "fail"),
        ([says("fail", [found("blocking")], ["the log is cut"])], "fail"),
    ],
)
def test_decision(inputs, decision):
    assert fold(*inputs).decision == decision


def test_a_coverage_gap_stops_a_pass():
    folded = aggregate([CLEAN], 1, ["no input shows the tax"])
    assert (folded.decision, folded.uncertainties) == ("inconclusive", ["no input shows the tax"])


@pytest.mark.parametrize(("given_inputs", "required"), [(1, 2), (3, 2), (0, 2)])
def test_another_number_of_inputs_is_no_decision(given_inputs, required):
    with pytest.raises(Malformed, match=f"^expected 2 assessments, got {given_inputs}$"):
        aggregate([BLOCKED] * given_inputs, required)


def test_no_inputs_are_no_decision():
    with pytest.raises(Malformed, match="requiredInputs"):
        aggregate([], 0)


@pytest.mark.parametrize(
    ("decision", "severity", "message"),
    [
        ("fail", "warning", "'fail' needs a blocking finding"),
        ("pass", "blocking", "'pass' can't have a blocking finding"),
    ],
)
def test_a_decision_must_fit_its_findings(decision, severity, message):
    with pytest.raises(Malformed, match=f"^{message}$"):
        says(decision, [found(severity)])


def test_the_result_is_validated_again():
    with pytest.raises(Malformed, match=r"breaks ratchet/assessment-aggregate@1: .*evidence"):
        fold(says("fail", [Finding("blocking", "unsupported", ())]))


@pytest.mark.parametrize(
    "change",
    [{"uncertainties": ["why"]}, {"completedInputs": 0}, {"decision": "fail"}, {"schema": "other@2"}],
)
def test_a_stored_aggregate_that_contradicts_itself_does_not_open(change):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(msgspec.to_builtins(fold(CLEAN)) | change, Aggregate)


def test_order_is_severity_then_evidence_then_claim():
    ordered = [
        found("blocking", "z", "b"),
        found("warning", "z", "a"),
        found("warning", "a", "b"),
        found("warning", "b", "b"),
        found("info", "a", "a"),
    ]
    assert fold(says("fail", reversed(ordered))).findings == ordered


def test_evidence_is_compared_as_a_set():
    folded = fold(
        says("pass", [found("info", "x", "b", "a", "b")]), says("pass", [found("info", "x", "a", "b")])
    )
    assert (folded.findings, folded.omitted.findings) == ([found("info", "x", "a", "b")], 0)


def test_32_blockers_push_out_all_other_detail():
    folded = fold(says("pass", several("info", 5)), says("fail", several("blocking", 32)))
    assert (folded.findings, folded.omitted) == (several("blocking", 32), Omitted(5, 0, 0))


def test_the_33rd_blocker_leaves_no_decision():
    with pytest.raises(Incomplete, match=r"^33 blocking findings don't fit the bound of 32$"):
        fold(says("fail", several("blocking", 32)), BLOCKED)


@pytest.mark.parametrize(
    ("advice", "kept", "omitted"),
    [([None, ""], None, 0), (["round up", None, "round up"], "round up", 0), (["round up", "cut"], None, 2)],
)
def test_a_recommendation_needs_agreement(advice, kept, omitted):
    folded = fold(*(says("pass", advice=text) for text in advice))
    assert (folded.recommendation, folded.omitted.recommendations) == (kept, omitted)


WORDS = st.sampled_from("abcde")
EVIDENCE = st.lists(WORDS, min_size=1, max_size=3).map(tuple)
FINDINGS = st.builds(Finding, st.sampled_from(["blocking", "warning", "info"]), WORDS, EVIDENCE)


@st.composite
def assessments(draw):
    """Long runs of findings and doubts are added, so that many examples lie on both sides of the bounds."""
    findings = draw(st.lists(FINDINGS, max_size=5))
    findings += several(draw(st.sampled_from(["blocking", "warning", "info"])), draw(st.integers(0, 34)))
    blocked = any(finding.severity == "blocking" for finding in findings)
    decision = draw(st.sampled_from(["fail" if blocked else "pass", "inconclusive"]))
    doubts = [f"doubt {index}" for index in range(draw(st.just(0) | st.integers(0, 40)))]
    return says(decision, findings, doubts, draw(st.none() | WORDS))


INPUTS = st.lists(assessments(), min_size=1, max_size=4)


def attempt(inputs):
    try:
        return fold(*inputs)
    except Incomplete:
        return None


def identities(items, severities=("blocking", "warning", "info")):
    findings = [finding for item in items for finding in item.findings if finding.severity in severities]
    return {(finding.severity, finding.claim, frozenset(finding.evidence)) for finding in findings}


@given(INPUTS, st.data())
def test_the_order_of_inputs_never_matters(inputs, data):
    shuffled = [
        says(item.decision, item.findings[::-1], item.uncertainties[::-1], item.recommendation)
        for item in data.draw(st.permutations(inputs))
    ]
    assert attempt(shuffled) == attempt(inputs)


@given(INPUTS)
def test_no_blocker_or_its_evidence_is_dropped(inputs):
    blockers, folded = identities(inputs, ["blocking"]), attempt(inputs)
    assert (folded is None) == (len(blockers) > 32)
    assert folded is None or identities([folded], ["blocking"]) == blockers


@given(INPUTS.filter(attempt))
def test_kept_plus_omitted_is_the_distinct_total(inputs):
    folded, doubts = fold(*inputs), {doubt for item in inputs for doubt in item.uncertainties}
    advice = {item.recommendation for item in inputs} - {None}
    assert len(folded.findings) == min(32, len(identities(inputs)))
    assert len(folded.findings) + folded.omitted.findings == len(identities(inputs))
    assert len(folded.uncertainties) + folded.omitted.uncertainties == len(doubts)
    assert bool(folded.recommendation) + folded.omitted.recommendations == len(advice)
    assert folded.required_inputs == folded.completed_inputs == len(inputs)


@given(INPUTS, st.integers(0, 4))
def test_adding_a_failing_input_never_gives_pass(inputs, position):
    folded = attempt([*inputs[:position], BLOCKED, *inputs[position:]])
    assert folded is None or folded.decision == "fail"
