"""What a runner tells ratchet while it works.

A plug-in writes each event as a JSON array on a line, with the event's name first. The adapter of a runner
with a format of its own makes the same events from that. Paths are absolute, or lead from the project root.
"""

from typing import Literal

import msgspec

from ratchet_tasks.runners.results import Verdict

Key = int | str


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A test as it was collected. `key` stands for it in later events, and `steps` are keywords and texts."""

    key: Key
    name: str
    line: int | None = None
    tags: list[str] = []
    steps: list[tuple[str, str]] = []
    feature: str = ""


class _Event(msgspec.Struct, array_like=True, gc=False, tag=str.lower):
    """The base of all events."""


class Hello(_Event):
    """The runner took ratchet's arguments."""

    parallel: bool = False


class Opened(_Event):
    """Work on a file began."""

    path: str


class Closed(_Event):
    """That work ended. `seconds` were spent on loading the file."""

    path: str
    seconds: float = 0


class Unloaded(_Event):
    """A file failed or was skipped as a whole, outside any test."""

    path: str
    verdict: Verdict
    message: str


class Found(_Event):
    """Tests of one file were collected."""

    path: str
    entries: list[Entry]


class Ask(_Event):
    """The plug-in waits to be told, in the file `answer`, what to run of the file at `path`, or of all."""

    answer: str
    path: str | None = None


class Started(_Event):
    """A test began."""

    key: Key


class Ended(_Event):
    """A test's result."""

    key: Key
    verdict: Verdict
    seconds: float = 0
    message: str = ""
    failure: Literal["test", "setup", "hang"] = "test"


class Draft(Ended):
    """A result that stands only if the runner never gives the final one."""


class Paused(_Event):
    """A test waits for its turn."""

    key: Key


class Withdrawn(_Event):
    """A test that was found is no case after all, or will be found again."""

    key: Key


class Problem(_Event):
    """Something went wrong that is no single test's failure."""

    message: str


class Done(_Event):
    """The runner reached its own end."""


Event = (
    Hello
    | Opened
    | Closed
    | Unloaded
    | Found
    | Ask
    | Started
    | Ended
    | Draft
    | Paused
    | Withdrawn
    | Problem
    | Done
)
