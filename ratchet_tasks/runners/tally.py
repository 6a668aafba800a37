"""Turning a runner's events into the results of the selected tests."""

from collections import defaultdict

from ratchet_tasks.runners import events
from ratchet_tasks.runners.events import Event, Key
from ratchet_tasks.runners.names import Namer
from ratchet_tasks.runners.results import LOAD, Failure, Results, Test, Verdict, group_of
from ratchet_tasks.runners.selection import Selector
from ratchet_tasks.runners.shares import checksum
from ratchet_tasks.verdict.run import Step


class Tally:
    """The state of one start: which tests wait, which are at work, and which have a result."""

    def __init__(self, selector: Selector, namer: Namer) -> None:
        self._selector, self._namer = selector, namer
        self.results = Results()
        self.greeted = self.done = self.should_stop = False
        # Selected or not: either explains a non-zero exit.
        self.saw_failure = False
        self.skipped_on_request = 0
        self.problems: list[str] = []
        self.waiting: dict[Key, Test] = {}
        self.at_work: dict[Key, None] = {}
        self.open_files: dict[str, None] = {}
        self.questions: list[events.Ask] = []
        self._drafts: dict[Key, events.Ended] = {}
        self._unloaded: set[str] = set()

    def take(self, event: Event) -> None:
        match event:
            case events.Started():
                self.at_work[event.key] = None
                self._drafts.pop(event.key, None)
            case events.Draft():
                self.at_work.pop(event.key, None)
                self._drafts[event.key] = event
            case events.Ended():
                self.end(event.key, event.verdict, event.message, event.failure, event.seconds)
            case events.Found():
                self._find(self._namer.file(event.path), event.entries)
            case events.Opened():
                self.open_files[self._namer.file(event.path)] = None
            case events.Closed():
                self.open_files.pop(file := self._namer.file(event.path), None)
                if self._selector.wants_file(file):
                    self._spend(file, "", event.seconds)
            case events.Unloaded():
                self.end_file(self._namer.file(event.path), event.verdict, event.message, "load")
            case events.Paused():
                self.at_work.pop(event.key, None)
            case events.Withdrawn():
                self.at_work.pop(event.key, None)
                if test := self.waiting.pop(event.key, None):
                    self._namer.release(test.file, test.name)
            case events.Problem():
                self.problems.append(self._namer.message(event.message))
            case events.Hello():
                # One command may start the runner several times, as tox does.
                self.greeted, self.done = True, False
                self.results.parallel |= event.parallel
            case events.Ask():
                self.questions.append(event)
            case events.Done():
                self.done = True

    def end(self, key: Key, verdict: Verdict, message: str, failure: Failure, seconds: float = 0) -> None:
        self.at_work.pop(key, None)
        self.saw_failure |= verdict == "fail"
        if test := self.waiting.pop(key, None):
            test.duration_ms = round(seconds * 1000)
            self._spend(test.file, group_of(test.name), seconds)
            self._record(test, verdict, message, failure)

    def end_file(self, file: str, verdict: Verdict, message: str, failure: Failure) -> None:
        self.saw_failure |= verdict == "fail"
        test = Test(file, LOAD, verdict)
        if file not in self._unloaded and self._selector.wants_file(file) and not self._skip(test):
            self._record(test, verdict, message, failure)
        self._unloaded.add(file)

    def accept_drafts(self) -> None:
        for key, draft in self._drafts.items():
            if key in self.waiting:
                self.end(key, draft.verdict, draft.message, draft.failure, draft.seconds)

    def order(self, path: str | None) -> dict[str, list[Key]]:
        """The answer to a plug-in: what to run, and whose failure doesn't stop it."""
        file, selector = path and self._namer.file(path), self._selector
        keys = [key for key, test in self.waiting.items() if file in (None, test.file)]
        if selector.selection.likely:
            keys.sort(key=lambda key: selector.rank(self.waiting[key]))
        known = [key for key in keys if selector.is_known(self.waiting[key])]
        return {"run": [] if self.should_stop else keys, "known": known}

    def _find(self, file: str, entries: list[events.Entry]) -> None:
        selector = self._selector
        if not selector.wants_file(file):
            return
        names, is_partial = self._namer.names(file, [entry.name for entry in entries]), selector.is_partial
        for entry, name in zip(entries, names, strict=True):
            if entry.key in self.waiting and not self.problems:
                self.problems.append("It started again before its tests had finished.")
            test = Test(file, name, "skipped", "", 0, entry.line, entry.tags)
            if entry.steps or entry.feature:
                test.steps = [Step(keyword, self._namer.message(text)) for keyword, text in entry.steps]
                test.feature = self._namer.message(entry.feature)
            if (not is_partial or selector.wants(test)) and not self._skip(test):
                self.waiting[entry.key] = test
        if division := selector.division:
            sums: dict[str, int] = defaultdict(int)
            for name in names:
                sums[group_of(name)] += checksum(name)
            for group, total in sums.items():
                if division.is_divided(file, group):
                    divided, label = self.results.divided, f"{file}#{group}"
                    divided[label] = divided.get(label, 0) + total

    def _skip(self, test: Test) -> bool:
        if glob := self._selector.skipped_by(test):
            self.skipped_on_request += 1
            self._record(test, "skipped", f"eval.skip: {glob}", "test")
        return bool(glob)

    def _record(self, test: Test, verdict: Verdict, message: str, failure: Failure) -> None:
        test.verdict = verdict
        if message:
            test.message = self._namer.failure(message) if verdict == "fail" else self._namer.message(message)
        if verdict == "fail":
            test.failure = failure
            self.should_stop |= self._selector.selection.fail_fast and not self._selector.is_known(test)
        self.results.tests.append(test)

    def _spend(self, file: str, group: str, seconds: float) -> None:
        groups = self.results.durations.setdefault(file, {})
        before, count = groups.get(group, (0.0, 0))
        groups[group] = (before + seconds, count + 1)
