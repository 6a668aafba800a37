"""A jury's votes as one outcome."""

from typing import Literal

from ratchet_tasks.verdict.outcome import Outcome, Vote, errored, explain

Quorum = Literal["majority", "unanimous"]


def resolve(rubric: list[str], votes: list[Vote], quorum: Quorum, absences: list[str]) -> Outcome:
    """`absences` are the causes of the votes that could not be cast."""
    passes = sum(vote.passed for vote in votes)
    needed = len(votes) if quorum == "unanimous" else len(votes) // 2 + 1
    if absences:
        seats = len(votes) + len(absences)
        outcome = errored(f"The judge could not cast {len(absences)} of {seats} votes: {absences[0]}")
        outcome.seats = seats
    elif max(passes, len(votes) - passes) < needed:
        outcome = errored(f"The jury reached no {quorum} verdict: {passes} of {len(votes)} votes passed.")
        outcome.clauses = next(vote.clauses for vote in votes if not vote.passed)
    else:
        passed = passes >= needed
        clauses = next(vote.clauses for vote in votes if vote.passed == passed)
        outcome = Outcome("pass" if passed else "fail", explain(clauses), "judged", clauses=clauses)
    outcome.rubric, outcome.votes = rubric, votes
    return outcome
