"""A case's verdicts over the stored runs."""

from collections.abc import Iterable, Mapping

from ratchet_tasks.verdict.outcome import Verdict
from ratchet_tasks.verdict.shape import Shape

MOST_STREAKS = 6


class RunStamp(Shape):
    """Which run it was, when, and on which commit."""

    run_id: str
    created_at: str
    commit: str | None = None
    dirty: bool | None = None


class Streak(Shape):
    """Consecutive runs that gave a case the same verdict. `first` is the oldest of them."""

    verdict: Verdict
    runs: int
    first: RunStamp
    last: RunStamp


def streaks(
    case_ids: Iterable[str], newest_first: Iterable[tuple[RunStamp, Mapping[str, Verdict]]]
) -> dict[str, list[Streak]]:
    """Each case's streaks, newest first. A run that didn't judge a case says nothing about it."""
    found: dict[str, list[Streak]] = {case_id: [] for case_id in case_ids}
    for stamp, verdicts in newest_first:
        for case_id, own in found.items():
            verdict = verdicts.get(case_id)
            if verdict not in ("pass", "fail") or len(own) > MOST_STREAKS:
                continue
            if own and own[-1].verdict == verdict:
                own[-1].runs += 1
                own[-1].first = stamp
            else:
                own.append(Streak(verdict, 1, stamp, stamp))
    return {case_id: own[:MOST_STREAKS] for case_id, own in found.items()}
