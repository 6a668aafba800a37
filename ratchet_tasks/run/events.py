"""What steps tell the ledger and the progress display."""

import msgspec

from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import CaseRecord, InvariantOutcome, Problem, SetupRecord


class Began(msgspec.Struct):
    """Some work has started. A log gets a line for it if it is `notable`."""

    name: str
    notable: bool = False


class Ended(msgspec.Struct):
    """The work of that name is over."""

    name: str


class Judged(msgspec.Struct):
    """Outcomes by case id, each in place of any earlier one. `new_cases` are tests that a runner found."""

    part: str
    outcomes: dict[str, Outcome]
    new_cases: list[CaseRecord] = []


class Withdrawn(msgspec.Struct):
    """Cases that turned out not to be part of the run."""

    part: str
    ids: list[str]


class ChecksRead(msgspec.Struct):
    """The digest of each case's check files, by its id."""

    checks_hash: dict[str, str]


class EvaluatedAsOnBase(msgspec.Struct):
    """The outcome of an invariant in the form that it has on the base commit."""

    invariant: InvariantOutcome


class Warned(msgspec.Struct):
    """A message that doesn't change the status."""

    message: str


class SetupFailed(msgspec.Struct):
    """A setup could not be made ready, whatever the cause."""

    name: str
    message: str


class CommitRead(msgspec.Struct):
    """Git's HEAD, and whether the tree differed from it."""

    commit: str | None
    dirty: bool | None


Event = (
    Began
    | Ended
    | Judged
    | Withdrawn
    | ChecksRead
    | EvaluatedAsOnBase
    | Warned
    | SetupFailed
    | CommitRead
    | SetupRecord
    | InvariantOutcome
    | Problem
)
