"""What earlier runs on this machine learnt of a runner. Losing it only costs time."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec

from ratchet_tasks.runners.results import Durations, Test
from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.memo import Memo

_MOST_SELECTIONS = 32
_MOST_RUNNERS = 200


class Timing(msgspec.Struct):
    """What decides whether a suite is split, how, and what it starts with.

    `unpassed` has, for each selection of tests that was started apart, the ids that never passed in it.
    `skipped` has the files and names of the tests that the whole suite skips, and `failed` those of the tests
    that failed when they last ran.
    """

    durations: Durations = {}
    is_parallel: bool = False
    depends_on_order: bool = False
    unpassed: dict[str, list[str]] = {}
    skipped: list[tuple[str, str]] = []
    failed: list[tuple[str, str]] = []

    @property
    def seconds(self) -> float:
        return sum(seconds for groups in self.durations.values() for seconds, _ in groups.values())

    def has_passed(self, tests: list[Test], failed: list[Test]) -> bool:
        """Whether each of the failed tests has passed before among exactly these tests."""
        unpassed = self.unpassed.get(_selection_key(tests))
        return unpassed is not None and set(unpassed).isdisjoint(map(_short_id, failed))

    def note(self, tests: list[Test]) -> None:
        key, unpassed = _selection_key(tests), {_short_id(test) for test in tests if test.verdict != "pass"}
        self.unpassed[key] = sorted(unpassed.intersection(self.unpassed.pop(key, unpassed)))
        self.unpassed = dict(list(self.unpassed.items())[-_MOST_SELECTIONS:])


class RunnerHistory:
    """The timing of one runner, and the tests that it last reported."""

    def __init__(self, folder: Path, name: str, binding_hash: str | None) -> None:
        self._name, self._key = name, f"{name} {binding_hash}"
        self._timings = Memo(folder / "timings", Timing)
        self._tests = Memo(folder / f"tests-{digest(name.encode())[:16]}", list[Test])
        self.timing = self._timings.get(self._key) or Timing()
        self.last_seen: Callable[[], list[Test]] = cache(lambda: self._tests.get(name) or [])

    def save(self, tests: list[Test], *, are_all: bool) -> None:
        earlier = [] if are_all else self.timing.failed
        judged = {(test.file, test.name) for test in tests} if earlier else set()
        failed = [(test.file, test.name) for test in tests if test.verdict == "fail"]
        self.timing.failed = [*failed, *(test for test in earlier if test not in judged)]
        self._timings.put(self._key, self.timing)
        self._timings.save(most=_MOST_RUNNERS)
        if not are_all:
            return
        self._tests.put(
            self._name, [msgspec.structs.replace(t, message="") if t.message else t for t in tests]
        )
        self._tests.save(most=1)


def _short_id(test: Test) -> str:
    return f"{test.file}#{test.name}"


def _selection_key(tests: list[Test]) -> str:
    return digest("\n".join(map(_short_id, tests)).encode(errors="replace"))
