"""The geometry of the chart of recent runs: a stacked bar for each."""

from collections.abc import Iterable
from typing import NamedTuple

from ratchet_tasks.report import evidence, wording
from ratchet_tasks.verdict.report import Report, Scorecard

HEIGHT = 64
# One failure among 10,000 cases must still show.
_LEAST_HEIGHT = 3


class Segment(NamedTuple):
    """The part of a bar that stands for one verdict."""

    verdict: str
    top: float
    height: float


class Bar(NamedTuple):
    """One run. The pass of a `narrowed` one says nothing about the rest of the suite."""

    status: str
    narrowed: bool
    label: str
    segments: list[Segment]

    @property
    def words(self) -> str:
        return f"{self.status} (narrowed)" if self.narrowed else self.status


def bars(newest_first: Iterable[Report]) -> list[Bar]:
    """Oldest first. Only one report is held at a time."""
    runs = [(_bar(run), run.scorecard) for run in newest_first]
    most = max(score.total for _, score in runs)
    return [bar._replace(segments=_stack(score, most)) for bar, score in reversed(runs)]


def _bar(run: Report) -> Bar:
    bar = Bar(run.status, run.scope.is_narrowed() or run.shard is not None, "", [])
    return bar._replace(
        label=f"{run.run_id}: {bar.words}. {wording.scorecard(run)}. {evidence.when(run.stamp)}"
    )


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
