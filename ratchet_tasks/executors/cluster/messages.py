"""What the client and a worker send each other."""

from functools import cache
from pathlib import Path

import msgspec

import ratchet_tasks
from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.system.digests import digest


@cache
def build() -> str:
    """The version and a digest of the source, since two commits can carry one version."""
    package = Path(ratchet_tasks.__file__).parent
    source = b"".join(file.read_bytes() for file in sorted(package.rglob("*.py")))
    return f"{ratchet_tasks.__version__}+{digest(source)[:8]}"


class RunSettings(msgspec.Struct, frozen=True):
    """A run, as a worker needs to know it. `passed_env` is all that it gets of the client's environment."""

    token: str
    passed_env: dict[str, bytes]
    live_paths: list[bytes]
    agent_jobs: int
    fresh: bool
    lease_seconds: float


class Request(msgspec.Struct):
    """`source` and `overlay` are the digests of trees."""

    settings: RunSettings
    job: Job
    source: str
    overlay: str | None


class Response(msgspec.Struct):
    """A judgement with its artifacts, or the trees that the worker lacks.

    `stay` is new when a worker starts again, even at the same address, and so has lost its trees.
    """

    stay: str
    judgement: Judgement | None = None
    files: dict[str, bytes] = {}
    lacks: list[str] = []
