"""What an invariant may use, and what it answers."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ratchet_tasks.judges.job import DIFF_VARIABLE, names_diff
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.config import Config
from ratchet_tasks.suite.manifest import Invariant
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.verdict.baseline import Reference
from ratchet_tasks.verdict.run import Mutant, Run
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.workspace import Workspace


class Context(msgspec.Struct):
    """What an invariant may use. `host` raises Unavailable when this machine can't run commands."""

    project: Project
    config: Config
    bindings: Sequence[BaseBinding]
    run: Run
    reference: Reference
    host: Callable[[], Host]
    artifacts: Artifacts
    timeout_ms: int
    jobs: int
    diff: Callable[[], bytes]

    def in_project(self, invariant: Invariant) -> Workspace:
        host = self.host()
        env = marked(host.user_env, invariant)
        if names_diff(invariant):
            env[DIFF_VARIABLE] = os.fsdecode(host.scratch.new_file_path())
            Path(env[DIFF_VARIABLE]).write_bytes(self.diff())
        return Workspace(host, str(self.project.root), env, self.timeout_ms)


class Evaluation(NamedTuple):
    """An invariant's status, with a one-line measure and the evidence for it."""

    status: Literal["pass", "fail", "unevaluable"]
    measure: str
    evidence: str
    mutants: tuple[Mutant, ...] = ()
    exit_code: int | None = None
    logs: dict[str, str] | None = None


def marked(env: dict[str, str], invariant: Invariant) -> dict[str, str]:
    """The environment for the invariant's commands. One that starts a run would otherwise never end."""
    mark = f"RATCHET_INVARIANT_{fingerprint(invariant)[:12]}"
    if mark in env:
        raise Unavailable("Its own command started this run. Give that command --no-invariants.")
    return env | {mark: "1"}
