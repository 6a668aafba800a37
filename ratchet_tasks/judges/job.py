"""A job, the judge that carries it out, and what that judge gets to work with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec

from ratchet_tasks.setups.case_tree import CaseTree
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.written import Written
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.workspace import CopyWorkspace

if TYPE_CHECKING:
    from ratchet_tasks.judges.jury import Evidence
    from ratchet_tasks.runners.results import Results, Test

FEATURE_FILE_VARIABLE = "RATCHET_FEATURE_FILE"
DIFF_VARIABLE = "RATCHET_DIFF_FILE"
EXCLUSIVE_VARIABLE = "RATCHET_EXCLUSIVE"


class Need(IntEnum):
    """What a piece of work must have before it starts."""

    NOTHING = 0
    CORE = 1
    SEAT = 2
    MACHINE = 3


class Judge(Protocol):
    """One way of judging. It is pickled when its job goes to a cluster."""

    def judge(self, context: "JobContext") -> "Judgement": ...


class Job(msgspec.Struct, frozen=True):
    """All that a machine needs to judge some cases once."""

    name: str
    judge: Judge
    cases: list[Case]
    need: Need
    binding: BaseBinding
    setup: SetupSpec
    timeout_ms: int
    artifacts: Artifacts
    setup_artifacts: Artifacts
    meant_to_fail: bool = False
    rubric: list[str] = []
    feature_file: bytes | None = None
    diff: bytes | None = None

    @property
    def case(self) -> Case:
        (only,) = self.cases
        return only


class Judgement(msgspec.Struct):
    """What a job found. `obstacle` is the outcome of each case that the judge never got to.

    One that `is_final` is never repeated, as when models have voted.
    """

    outcomes: dict[str, Outcome] = {}
    obstacle: Outcome | None = None
    setup_failed: bool = False
    failed_setup_hash: str | None = None
    missing_program: str | None = None
    timed_out: bool = False
    is_final: bool = False
    ran_concurrently: bool = False
    evidence: "Evidence | None" = None
    results: "Results | None" = None
    logs: dict[str, str] = {}
    setup_hash: str | None = None
    duration_ms: int = 0

    @property
    def has_failure(self) -> bool:
        verdicts = (item.verdict for item in (self.results.tests if self.results else self.outcomes.values()))
        return "fail" in verdicts or bool(self.results and self.results.error)

    def outcome_of(self, case: Case) -> Outcome:
        outcome = self.obstacle or self.outcomes[case.id]
        outcome.duration_ms = self.duration_ms
        if outcome.verdict == "fail" and (self.obstacle or self.timed_out):
            outcome.failure = "setup" if self.obstacle else "hang"
        return outcome


class Observer(NamedTuple):
    """Follows a runner while it works. On a cluster, a job runs without one."""

    on_tests: "Callable[[list[Test]], None]" = lambda _: None
    should_stop: Callable[[], bool] = bool


class JobContext(msgspec.Struct):
    """A job on the machine that judges it."""

    host: Host
    job: Job
    case_tree: CaseTree
    observer: Observer = msgspec.field(default_factory=Observer)

    @property
    def tree(self) -> Tree:
        return self.case_tree.tree

    @property
    def own_files(self) -> list[Tree]:
        return self.case_tree.own_files

    @contextmanager
    def workspace(self, *, warm: bool = False) -> Iterator[CopyWorkspace]:
        """A pristine copy, whose commands are told which case they judge. `warm` is for test runners."""
        job = self.job
        with self.case_tree.lend_copy(warm=warm) as copy:
            workspace = self.case_tree.workspace(copy, job.timeout_ms, msgspec.json.encode(job.binding))
            if job.binding.exclusive:
                workspace.env[EXCLUSIVE_VARIABLE] = "1"
            if len(job.cases) == 1:
                case = job.case
                workspace.env.update(
                    RATCHET_CASE_ID=case.id, RATCHET_FEATURE=case.feature, RATCHET_SCENARIO=case.scenario
                )
            if job.feature_file is not None:
                file = Path(workspace.side_dir, job.case.source.rpartition("/")[2])
                file.write_bytes(job.feature_file)
                workspace.env[FEATURE_FILE_VARIABLE] = str(file)
            if job.diff is not None:
                (file := Path(workspace.side_dir, "changes.diff")).write_bytes(job.diff)
                workspace.env[DIFF_VARIABLE] = str(file)
            yield workspace


def names_diff(written: Written) -> bool:
    """Whether a command of the binding or invariant asks for the branch's diff."""
    return DIFF_VARIABLE.encode() in msgspec.json.encode(written)
