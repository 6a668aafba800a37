"""What the experiment needs of a seeder."""

from typing import Protocol

from ratchet_tasks.invariants.mutation.edits import Fault


class Seeder(Protocol):
    """A source of faults."""

    @property
    def capacity(self) -> int:
        """The most faults that it could still give."""

    @property
    def is_exhaustive(self) -> bool:
        """Whether it has done all that it could, so that a lack of mutants is due to the code."""

    def seed(self, wanted: int) -> list[Fault]:
        """At most so many new faults, and none once it has no more to give."""

    def tally(self) -> str:
        """A sentence on what became of its work."""
