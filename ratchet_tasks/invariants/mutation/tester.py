"""Testing mutants, between two runs on unchanged code that make their failures mean something."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Literal, NamedTuple, TypeVar

from ratchet_tasks.invariants.mutation.edits import Fault
from ratchet_tasks.invariants.mutation.focus import WHOLE, Focus, failed_files
from ratchet_tasks.invariants.mutation.lane import Attempt, Lane
from ratchet_tasks.invariants.mutation.languages import language_of
from ratchet_tasks.invariants.mutation.parsing import breaks_syntax
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.process import Finished

Item = TypeVar("Item")
Result = TypeVar("Result")
# A mutant may take this many times as long as unchanged code, and this much more.
_SLOWDOWN, _SLACK_MS = 3, 2000
# Below this, a run is mostly start-up, and a second one for each survivor would cost more than it saves.
_WORTH_FOCUSING_MS = 1500
_ON_A_COMMENT = (
    "when only a comment is added, so it would kill any mutant. Leave out what checks the source's text"
)


class Trial(NamedTuple):
    """A fault that was tested, and the output that shows its outcome."""

    fault: Fault
    outcome: Literal["killed", "survived", "unviable"]
    log: bytes
    focus: Focus = WHOLE
    milliseconds: int = 0


class SoundCodeFails(Exception):
    """A command failed on code that has no fault, so its failures on mutants say nothing."""

    def __init__(self, attempt: Attempt, when: str) -> None:
        super().__init__(f"`{attempt.step}` fails {when}: {attempt.done.summary()}")
        self.done = attempt.done


class Tester:
    """The tester of mutants. It uses its lanes side by side, or only one if they disturb each other."""

    def __init__(self, lanes: list[Lane], timeout_ms: int) -> None:
        self.lanes = lanes
        self._timeout_ms = self._limit_ms = timeout_ms
        self._may_focus = False
        self._killers: dict[str, Focus] = {}

    def begin(self) -> None:
        """Unchanged code must pass, and its time sets the mutants' limit."""
        attempts = self._pass_sound((), "before any fault is seeded")
        slowest = max(attempt.milliseconds for attempt in attempts)
        self._limit_ms, self._may_focus = self._limit_after(slowest), slowest >= _WORTH_FOCUSING_MS

    def test(self, faults: Sequence[Fault]) -> list[Trial]:
        return self._spread(self._test, faults)

    def confirm(self, trials: list[Trial]) -> list[Trial]:
        """A failure stands if sound code still passes when run the same way. Others are tested again."""
        width = len(self.lanes)
        if not self._lanes_are_apart(trials):
            del self.lanes[1:]
        # Writing the files again also clears the last mutant from a cache or an install outside the copy.
        commented = tuple({e.path: e.as_comment() for trial in trials for e in trial.fault}.values())
        try:
            self._pass_sound(commented, _ON_A_COMMENT)
        except SoundCodeFails:
            self._pass_sound((), "on unchanged code after the mutants, so no kill counts")
            raise
        focuses = list({trial.focus for trial in trials} - {WHOLE})
        passes = self._spread(lambda focus, lane: lane.run((), focus=focus).done.ok, focuses)
        unsound = {focus for focus, passed in zip(focuses, passes, strict=True) if not passed}
        doubtful = [trial.fault for trial in trials if trial.focus in unsound or len(self.lanes) < width]
        if not doubtful:
            return trials
        self._may_focus = False
        again = {trial.fault: trial for trial in self.test(doubtful)}
        return self.confirm([again.get(trial.fault, trial) for trial in trials])

    def _lanes_are_apart(self, trials: list[Trial]) -> bool:
        """Lanes that install into one place run each other's code, which only different code can show."""
        kills = [trial for trial in trials if trial.outcome == "killed"]
        if len(self.lanes) == 1 or not kills:
            return True
        quickest = min(kills, key=lambda trial: trial.milliseconds)
        faults = [quickest.fault, *[()] * (len(self.lanes) - 1)]
        mutant, *unchanged = self._spread(lambda fault, lane: lane.run(fault, self._limit_ms).done.ok, faults)
        return not mutant and all(unchanged)

    def _spread(self, work: Callable[[Item, Lane], Result], items: Sequence[Item]) -> list[Result]:
        idle: SimpleQueue[Lane] = SimpleQueue()
        for lane in self.lanes:
            idle.put(lane)

        def in_idle_lane(item: Item) -> Result:
            lane = idle.get()
            try:
                return work(item, lane)
            finally:
                idle.put(lane)

        with ThreadPoolExecutor(len(self.lanes)) as pool:
            return list(pool.map(in_idle_lane, items))

    def _pass_sound(self, harmless: Fault, when: str) -> list[Attempt]:
        with ThreadPoolExecutor(len(self.lanes)) as pool:
            attempts = list(pool.map(lambda lane: lane.run(harmless), self.lanes))
        failed = next((attempt for attempt in attempts if not attempt.done.ok), None)
        if failed is None:
            return attempts
        if len(self.lanes) == 1:
            raise SoundCodeFails(failed, when)
        # Tests that clash on a port or a database fail, and that would count as catching the fault.
        del self.lanes[1:]
        return self._pass_sound(harmless, when)

    def _test(self, fault: Fault, lane: Lane) -> Trial:
        if broken := next(filter(breaks_syntax, fault), None):
            return Trial(fault, "unviable", f"{broken.path} doesn't parse.\n".encode(errors="replace"))
        path = fault[0].path
        focus = self._killers.get(path, WHOLE) if self._may_focus else WHOLE
        if focus and (trial := self._try(fault, lane, focus)).outcome != "survived":
            return trial
        trial = self._try(fault, lane, WHOLE)
        self._killers[path] = self._killers.get(path, WHOLE) | failed_files(trial.log)
        return trial

    def _try(self, fault: Fault, lane: Lane, focus: Focus) -> Trial:
        attempt = lane.run(fault, self._limit_ms, focus)
        if attempt.step == "test" and attempt.done.overrun:
            # Once, the cause may be a busy machine, or a cache that made only unchanged code fast.
            self._measure_again(fault, lane)
            attempt = lane.run(fault, self._limit_ms, focus)
        log = _log(attempt.done)
        if attempt.done.ok:
            return Trial(fault, "survived", log, focus)
        is_unviable = attempt.step == "build" or _was_not_compiled(fault, log)
        return Trial(fault, "unviable" if is_unviable else "killed", log, focus, attempt.milliseconds)

    def _measure_again(self, fault: Fault, lane: Lane) -> None:
        harmless = lane.run(tuple(edit.as_blank_line() for edit in fault))
        if harmless.milliseconds * 2 > self._timeout_ms:
            raise Unavailable(
                "A mutant ran out of time, but `test` needs over half of that time without a fault. "
                "Raise the invariant's `timeoutMs`."
            )
        self._limit_ms = max(self._limit_ms, self._limit_after(harmless.milliseconds))

    def _limit_after(self, milliseconds: int) -> int:
        return min(milliseconds * _SLOWDOWN + _SLACK_MS, self._timeout_ms)


def _log(done: Finished) -> bytes:
    return b"\n".join([done.status.encode(), *(out.masked_end(LOG_LIMIT) for out in done.streams.values())])


def _was_not_compiled(fault: Fault, log: bytes) -> bool:
    """Most test commands compile first, so a project needs no `build` for this."""
    languages = filter(None, (language_of(edit.path) for edit in fault))
    return any(re.search(refusal.encode(), log) for it in languages if (refusal := it.compiler_refusal))
