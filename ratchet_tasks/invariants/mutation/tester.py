"""Testing mutants, between two runs on unchanged code that make their failures mean something."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Literal, NamedTuple, TypeVar

from ratchet_tasks.invariants.mutation.edits import Edit, Fault
from ratchet_tasks.invariants.mutation.focus import WHOLE, Focus, failed_files
from ratchet_tasks.invariants.mutation.lane import Attempt, Lane
from ratchet_tasks.invariants.mutation.languages import language_of
from ratchet_tasks.invariants.mutation.parsing import breaks_syntax
from ratchet_tasks.store.artifacts import LOG_LIMIT
from ratchet_tasks.system.process import Finished

Item = TypeVar("Item")
Result = TypeVar("Result")
# A mutant may take this many times as long as unchanged code, and this much more.
_SLOWDOWN, _SLACK_MS = 3, 2000
# Below this, a run is mostly start-up, and a second one for each survivor would cost more than it saves.
_WORTH_FOCUSING_MS = 1500


class Trial(NamedTuple):
    """A fault that was tested, and the output that shows its outcome."""

    fault: Fault
    outcome: Literal["killed", "survived", "unviable"]
    log: bytes
    focus: Focus = WHOLE


class SoundCodeFails(Exception):
    """A command failed on code that has no fault, so its failures on mutants say nothing."""

    def __init__(self, attempt: Attempt, when: str) -> None:
        super().__init__(f"`{attempt.step}` fails {when}: {attempt.done.summary()}")
        self.done = attempt.done


class Tester:
    """Uses all of its lanes side by side for as long as unchanged code passes that way, and else one."""

    def __init__(self, lanes: list[Lane], timeout_ms: int) -> None:
        self.lanes = lanes
        self.had_to_take_turns = False
        self._timeout_ms = self._limit_ms = timeout_ms
        self._may_focus = False
        self._killers: dict[str, Focus] = {}

    def begin(self) -> None:
        """Unchanged code must pass, and its time sets the mutants' limit."""
        attempts = self._pass_unchanged((), "before any fault is seeded")
        slowest = max(attempt.milliseconds for attempt in attempts)
        self._limit_ms, self._may_focus = self._limit_after(slowest), slowest >= _WORTH_FOCUSING_MS

    def test(self, faults: Sequence[Fault]) -> list[Trial]:
        return self._spread(self._test, faults)

    def confirm(self, trials: list[Trial]) -> list[Trial]:
        """A failure stands if unchanged code still passes when run the same way. Others are tested again."""
        if all(trial.outcome == "survived" for trial in trials):
            return trials
        # The files are written again, or a build cache outside the copy would still hold the last mutant.
        unchanged = tuple(
            {e.path: Edit(e.path, e.before, e.before) for t in trials for e in t.fault}.values()
        )
        width = len(self.lanes)
        self._pass_unchanged(unchanged, "on unchanged code after the mutants, so no kill counts")
        focuses = list({trial.focus for trial in trials} - {WHOLE})
        passes = self._spread(lambda focus, lane: lane.run(unchanged, focus=focus).done.ok, focuses)
        unsound = {focus for focus, passed in zip(focuses, passes, strict=True) if not passed}
        doubtful = [
            trial.fault
            for trial in trials
            if trial.focus in unsound or (trial.outcome != "survived" and len(self.lanes) < width)
        ]
        if not doubtful:
            return trials
        self._may_focus = False
        again = {trial.fault: trial for trial in self.test(doubtful)}
        return self.confirm([again.get(trial.fault, trial) for trial in trials])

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

    def _pass_unchanged(self, rewritten: Fault, when: str) -> list[Attempt]:
        with ThreadPoolExecutor(len(self.lanes)) as pool:
            attempts = list(pool.map(lambda lane: lane.run(rewritten), self.lanes))
        failed = next((attempt for attempt in attempts if not attempt.done.ok), None)
        if failed is None:
            return attempts
        if len(self.lanes) == 1:
            raise SoundCodeFails(failed, when)
        # Tests that clash on a port or a database fail, and that would count as catching the fault.
        self.lanes, self.had_to_take_turns = self.lanes[:1], True
        return self._pass_unchanged(rewritten, when)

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
        limit_ms = self._limit_ms
        attempt = lane.run(fault, limit_ms, focus)
        if attempt.step == "test" and attempt.done.overrun and self._was_too_short(limit_ms, fault, lane):
            attempt = lane.run(fault, self._limit_ms, focus)
        log = _log(attempt.done)
        if attempt.done.ok:
            return Trial(fault, "survived", log, focus)
        is_unviable = attempt.step == "build" or _was_not_compiled(fault, log)
        return Trial(fault, "unviable" if is_unviable else "killed", log, focus)

    def _was_too_short(self, limit_ms: int, fault: Fault, lane: Lane) -> bool:
        """Unchanged code may have been fast only thanks to a build cache, or to a machine that was idle."""
        harmless = lane.run(tuple(edit.as_blank_line() for edit in fault))
        if harmless.done.overrun:
            raise SoundCodeFails(harmless, "when only a blank line is added")
        if harmless.milliseconds * 2 <= limit_ms or limit_ms == self._timeout_ms:
            return False
        self._limit_ms = max(self._limit_ms, self._limit_after(harmless.milliseconds))
        return True

    def _limit_after(self, milliseconds: int) -> int:
        return min(milliseconds * _SLOWDOWN + _SLACK_MS, self._timeout_ms)


def _log(done: Finished) -> bytes:
    return b"\n".join([done.status.encode(), *(out.masked_end(LOG_LIMIT) for out in done.streams.values())])


def _was_not_compiled(fault: Fault, log: bytes) -> bool:
    """Most test commands compile first, so a project needs no `build` for this."""
    languages = filter(None, (language_of(edit.path) for edit in fault))
    return any(re.search(refusal.encode(), log) for it in languages if (refusal := it.compiler_refusal))
