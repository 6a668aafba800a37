"""What a run asks of the place where its jobs are carried out."""

from typing import NamedTuple, Protocol

from ratchet_tasks.judges.job import Job, Judgement, Observer
from ratchet_tasks.setups.build import SetupIdentity
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.trees.tree import Tree


class Capacity(NamedTuple):
    """How many jobs can have a core, and how many a model's seat.

    With `many_machines`, a job that needs a machine to itself waits for that on the worker that gets it.
    """

    cores: int
    seats: int
    many_machines: bool = False


class Executor(Protocol):
    """This machine, or a cluster. `source` is a setup's tree before its command has run."""

    def look_up(self, setup: SetupSpec, source: Tree) -> bool:
        """Take the setup from the cache, if it is up to date there."""

    def prepare(self, setup: SetupSpec, source: Tree, artifacts: Artifacts) -> None:
        """Make a setup ready that `look_up` didn't find."""

    def identify(self, setup: SetupSpec) -> SetupIdentity | None:
        """The fingerprints that verdicts on this setup are reused by. None if the setup failed."""

    def run(self, job: Job, overlay: Tree | None, observer: Observer | None = None) -> Judgement:
        """Judge the job on its setup's tree, with the included files of `overlay` laid over it."""

    def release(self, setup: SetupSpec) -> None:
        """Give back the disk space of a setup whose jobs are all done."""

    def close(self) -> None: ...
