"""What the client and a worker send each other."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import ratchet_tasks
from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.setups.build import SetupIdentity
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.digests import digest
from ratchet_tasks.verdict.run import SetupRecord


@cache
def build() -> str:
    """The version and a digest of the source, since two commits can carry one version."""
    package = Path(ratchet_tasks.__file__).parent
    source = b"".join(file.read_bytes() for file in sorted(package.rglob("*.py")))
    return f"{ratchet_tasks.__version__}+{digest(source)[:8]}"


class RunSettings(NamedTuple):
    """A run, as a worker needs to know it. `passed_env` is all that it gets of the client's environment."""

    token: str
    passed_env: dict[str, str]
    live_paths: list[str]
    fresh: bool
    lease_seconds: float
    ignore_env: Sequence[str] = ()


class Request(NamedTuple):
    """A setup to make ready, and perhaps a job to run on it. `source` and `overlay` are digests of trees."""

    settings: RunSettings
    setup: SetupSpec
    setup_artifacts: Artifacts
    source: str
    job: Job | None = None
    overlay: str | None = None


class Response(NamedTuple):
    """A worker's results with their artifacts, or the trees that it lacks.

    `session_id` is new when a worker starts again, even at the same address, and so has lost its trees.
    """

    session_id: str
    lacks: Sequence[str] = ()
    judgement: Judgement | None = None
    identity: SetupIdentity | None = None
    setups: Sequence[SetupRecord] = ()
    files: Mapping[str, bytes] = {}
