"""Whether to split a runner's suite over the cores, and whether to believe what the shares found."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from ratchet_tasks.judges.job import Judgement
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.runner_history import Timing
from ratchet_tasks.runners.results import Results, Test
from ratchet_tasks.runners.selection import Selection
from ratchet_tasks.runners.shares import Share, join_shares
from ratchet_tasks.runners.start import adapter_of, can_split
from ratchet_tasks.system.cores import usable_cores

# Each share pays for the runner's start-up, so it must have at least this much to do.
_SECONDS_PER_SHARE = 1.25
# A division is kept while it is about even, since a share that stays the same can vouch for a failure.
_UNEVEN = 1.2
# With more, one further core gains less than a failure can cost in a second start.
_FEW_CORES = 4


class Split:
    """The shares of one runner in one run, and what each has found. A suite that stays whole has none.

    A runner that would leave a core idle has one share: the whole suite, with a worker on every core. Its
    workers may collide in one run and not in the next, so none of its failures stands. It is therefore used
    only while the suite passes.
    """

    def __init__(
        self, planned: PlannedRunner, whole: Selection, timing: Timing, cores: int, *, frozen: bool
    ) -> None:
        self._timing, runner = timing, planned.binding
        self.shares: list[Selection] = []
        self.starts: list[Judgement] = []
        # A split can miss a failure that depends on order, so `--frozen` splits only on request.
        is_wanted = runner.split or not (runner.split is False or frozen or timing.depends_on_order)
        total = min(cores, math.floor(timing.seconds / _SECONDS_PER_SHARE))
        if total < 2 or not (is_wanted and planned.is_whole) or runner.exclusive or timing.is_parallel:
            return
        if can_split(runner):
            self.shares = [replace(whole, share=Share(index + 1, total)) for index in range(total)]
        elif adapter_of(runner).spares_a_core and not timing.failed and cores == usable_cores() <= _FEW_CORES:
            self.shares = [replace(whole, workers=cores)]

    def standing_results(self, failed_before: Callable[[Test], bool]) -> Results | None:
        """Many tests fail when run apart, so a new failure counts only where the same share has passed."""
        joined = join_shares(self._results())
        if len(self.starts) < len(self.shares) or joined.error or joined.stopped or not joined.tests:
            return None
        # A test may skip itself because another has not run.
        if not _skipped(joined.tests) <= set(self._timing.skipped):
            return None
        for share in self._results():
            failed = [test for test in share.tests if test.verdict == "fail" and not failed_before(test)]
            if failed and not self._timing.has_passed(share.tests, failed):
                return None
        return joined

    def learn(self, final: Results) -> None:
        """Update the timing from the results that decided the run, which may be those of a whole start."""
        timing, shares, times = self._timing, self._results(), [start.duration_ms for start in self.starts]
        if len(times) < 2 or max(times) > _UNEVEN * min(times):
            timing.durations = final.durations
        timing.is_parallel = final.parallel
        failed_apart = {(t.file, t.name) for share in shares for t in share.tests if t.verdict == "fail"}
        failed = {(test.file, test.name) for test in final.tests if test.verdict == "fail"}
        timing.depends_on_order |= bool(failed_apart - failed) or bool(join_shares(shares).error)
        timing.skipped = sorted(skipped := _skipped(final.tests))
        timing.depends_on_order |= any(_skipped(share.tests) - skipped for share in shares)
        for share in shares:
            if len(self.shares) > 1 and not (share.error or share.stopped):
                timing.note(share.tests)

    def _results(self) -> list[Results]:
        return [start.results or Results(error="It could not start.") for start in self.starts]


def _skipped(tests: list[Test]) -> set[tuple[str, str]]:
    return {(test.file, test.name) for test in tests if test.verdict == "skipped"}
