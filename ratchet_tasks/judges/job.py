"""A job: all that a machine needs to judge one case, and the context that it is judged on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import Binding
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.jury import Seating
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.workspace import CopyWorkspace, pristine_copy

FEATURE_FILE_VARIABLE = "RATCHET_FEATURE_FILE"


class Job(msgspec.Struct, frozen=True):
    """`earlier` outcomes stand in for judging when their inputs were the same."""

    case: Case
    binding: Binding
    setup: SetupSpec
    rubric: list[str]
    timeout_ms: int
    artifacts: Artifacts
    setup_artifacts: Artifacts
    alone: bool = False
    seating: Seating | None = None
    feature_file: bytes | None = None
    earlier: list[Outcome] = []
    meant_to_fail: bool = False


class Judgement(msgspec.Struct):
    """`failed_setup` is the hash of the setup that kept the case from being judged, or "" if it has none."""

    outcome: Outcome
    failed_setup: str | None = None
    setups: list[SetupRecord] = []
    on_foreign_tree: bool = False


@dataclass
class JobContext:
    """`own_files` are the fixture's and the included files, without what the setup made."""

    host: Host
    job: Job
    tree: Tree
    own_files: list[Tree]

    @contextmanager
    def workspace(self) -> Iterator[CopyWorkspace]:
        """A pristine copy, whose commands are told which case they judge."""
        case = self.job.case
        with pristine_copy(self.host, self.tree, self.job.timeout_ms) as workspace:
            workspace.env |= {
                "RATCHET_CASE_ID": case.id,
                "RATCHET_FEATURE": case.feature,
                "RATCHET_SCENARIO": case.scenario,
            }
            if self.job.feature_file is not None:
                file = Path(workspace.side_dir, case.source.rpartition("/")[2])
                file.write_bytes(self.job.feature_file)
                workspace.env[FEATURE_FILE_VARIABLE] = str(file)
            yield workspace
