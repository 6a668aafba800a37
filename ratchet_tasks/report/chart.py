"""The geometry of the chart of recent runs: a stacked bar for each."""

from collections.abc import Iterable
from typing import NamedTuple

from ratchet_tasks.report import wording
from ratchet_tasks.verdict.report import Report, Scorecard

HEIGHT = 64
# One failure among 10,000 cases must still show.
_LEAST_HEIGHT = 3


class Segment(NamedTuple):
    verdict: str
    top: float
    height: float


class Bar(NamedTuple):
    status: str
    label: str
    segments: list[Segment]


def bars(newest_first: Iterable[Report]) -> list[Bar]:
    """Oldest first. Only one report is held at a time."""
    runs = [
        (run.status, f"{run.run_id}: {run.status}. {wording.scorecard(run)}", run.scorecard)
        for run in newest_first
    ]
    most = max(score.total for *_, score in runs)
    return [Bar(status, label, _stack(score, most)) for status, label, score in reversed(runs)]


def _stack(score: Scorecard, most: int) -> list[Segment]:
    numbers = {"pass": score.passed, "skipped": score.skipped, "unjudged": score.unjudged, "fail": score.fail}
    scale = (HEIGHT - _LEAST_HEIGHT * (len(numbers) - 1)) / max(most, 1)
    segments, top = [], float(HEIGHT)
    for verdict, number in numbers.items():
        if number:
            height = max(number * scale, _LEAST_HEIGHT)
            top -= height
            segments.append(Segment(verdict, round(top, 1), round(height, 1)))
    return segments
