import pytest

from ratchet_tasks.verdict.outcome import Clause, Outcome, Usage, Vote, decided, total_usage
from ratchet_tasks.verdict.quorum import resolve

RUBRIC = ["it adds up", "it prints"]


def votes(pattern):
    return [
        Vote(mark == "+", [Clause(RUBRIC[0], mark == "+", f"seat {seat}"), Clause(RUBRIC[1], True, "seen")])
        for seat, mark in enumerate(pattern)
    ]


@pytest.mark.parametrize(("passed", "verdict"), [(True, "pass"), (False, "fail")])
def test_one_question_has_the_shape_of_one_vote(passed, verdict):
    clauses = [Clause("exit-zero", passed, "seen")]
    assert decided("exit-zero", passed, "seen") == Outcome(
        verdict, f"[{verdict}] exit-zero: seen", "judged", ["exit-zero"], clauses, [Vote(passed, clauses)]
    )


@pytest.mark.parametrize(
    ("pattern", "quorum", "verdict", "seat"),
    [
        ("+", "majority", "pass", 0),
        ("-", "majority", "fail", 0),
        ("-++", "majority", "pass", 1),
        ("+--", "majority", "fail", 1),
        ("--+++", "majority", "pass", 2),
        ("+++", "unanimous", "pass", 0),
        ("---", "unanimous", "fail", 0),
    ],
)
def test_a_quorum_decides_and_a_vote_of_its_side_explains(pattern, quorum, verdict, seat):
    cast = votes(pattern)
    reason = f"[{verdict}] it adds up: seat {seat}\n[pass] it prints: seen"
    assert resolve(RUBRIC, cast, quorum, []) == Outcome(
        verdict, reason, "judged", RUBRIC, cast[seat].clauses, cast
    )


@pytest.mark.parametrize(
    ("pattern", "quorum", "tally"),
    [("+-", "majority", "1 of 2"), ("+-+-", "majority", "2 of 4"), ("+-+", "unanimous", "2 of 3")],
)
def test_a_split_jury_is_an_error(pattern, quorum, tally):
    cast, message = votes(pattern), f"The jury reached no {quorum} verdict: {tally} votes passed."
    assert resolve(RUBRIC, cast, quorum, []) == Outcome(
        "unjudged", message, "judged", RUBRIC, cast[1].clauses, cast, error=message
    )


def test_a_missing_vote_is_an_error_whatever_the_others_said():
    outcome = resolve(RUBRIC, votes("---"), "majority", ["timed out", "exit 1"])
    assert (outcome.verdict, outcome.votes) == ("unjudged", votes("---"))
    assert outcome.error == "The judge could not cast 2 of 5 votes: timed out"


@pytest.mark.parametrize(
    ("usages", "total"),
    [
        ([None, Usage()], None),
        ([Usage(1, 20, 0.1), None, Usage(2, 30, 0.2000014)], Usage(3, 50, 0.300001)),
        ([Usage(input_tokens=0)], Usage(0, None, None)),
        ([Usage(output_tokens=5)], Usage(None, 5, None)),
        ([Usage(cost_usd=0.5)], Usage(None, None, 0.5)),
    ],
)
def test_usage_adds_up_what_is_known(usages, total):
    assert total_usage(usages) == total
