"""What one start of a runner found."""

from typing import Literal

import msgspec

from ratchet_tasks.system.process import Finished
from ratchet_tasks.verdict.case_id import LOAD as LOAD
from ratchet_tasks.verdict.run import Step

Verdict = Literal["pass", "fail", "skipped"]
Failure = Literal["test", "setup", "load", "hang"]
# By file and then by group, the seconds and the number of tests. The group "" is loading the file.
Durations = dict[str, dict[str, tuple[float, int]]]


class Test(msgspec.Struct, gc=False, array_like=True):
    """One test's result. Its case id is `<runner>/<file>#<name>`.

    `failure` says how far a failed test came: it ran and failed, a fixture failed first, its file did not
    load, or it never finished. A file that was not loaded, or was skipped whole, is one test named `LOAD`.
    """

    __test__ = False

    file: str
    name: str
    verdict: Verdict
    message: str = ""
    duration_ms: int = 0
    line: int | None = None
    tags: list[str] = []
    steps: list[Step] = []
    feature: str = ""
    failure: Failure | None = None


class Results(msgspec.Struct):
    """The selected tests of one start, and the error that keeps them from being the whole truth.

    `parallel` says that the suite must not be split: its runner is parallel by itself, or checks a total
    such as coverage. `stopped` says that it was stopped early on request, which is no error.
    `divided` has a checksum of each group that was collected by several shares and divided among them.
    """

    tests: list[Test] = []
    error: str | None = None
    finished: list[Finished] = []
    parallel: bool = False
    stopped: bool = False
    durations: Durations = {}
    divided: dict[str, int] = {}


def group_of(name: str) -> str:
    """A test's name without its parameters."""
    return name.partition("[")[0]


def has_judged(tests: list[Test]) -> bool:
    return any(test.verdict != "skipped" for test in tests)
