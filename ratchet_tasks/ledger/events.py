"""What steps tell the ledger and the progress display."""

import msgspec

from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import CaseRecord, InvariantOutcome, Problem, SetupRecord

# The names of the parts that `--baseline-ref` adds to a run. That of its own part is empty.
BASE, CROSS = "base", "cross"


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
    Judged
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
