"""The worker's side: a local executor for each run, which answers the client's requests."""

import os
import pickle
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Status, get_worker
from msgspec.structs import replace

from ratchet_tasks.executors.cluster.messages import Request, Response, RunSettings
from ratchet_tasks.executors.local import LocalExecutor
from ratchet_tasks.judges.job import Need
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.project import CACHE_FOLDER
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled, Unavailable, describe
from ratchet_tasks.system.locks import machine_lock, shared_or_exclusive
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.pack import read_archive
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.masking import masked
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host

_STOPPING = (Status.closing, Status.closed, Status.failed)
_NANNYS_HASH_SEED = "6640"
_lock = threading.Lock()
_sessions: dict[str, "_WorkerSession"] = {}
_departed: set[str] = set()


class _WorkerSession:
    """One run on this worker, until its client leaves or falls silent, or the worker stops."""

    def __init__(self, settings: RunSettings, worker: Any) -> None:
        env = _own_environment() | settings.passed_env
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ratchet")
        cache = Path(os.environ.get("RATCHET_CACHE_DIR") or user_cache).absolute() / CACHE_FOLDER
        self.host = Host(
            settings.live_paths,
            cache,
            env,
            Secrets(env),
            Cancel(),
            worker.state.nthreads,
            settings.ignore_env,
        )
        self._records: SimpleQueue[SetupRecord] = SimpleQueue()
        self._preparing: dict[SetupSpec, threading.Lock] = defaultdict(threading.Lock)
        self._prepared: set[SetupSpec] = set()
        self.executor = LocalExecutor(self.host, self._records.put, fresh=settings.fresh)
        self.id = os.urandom(8).hex()
        self.trees: dict[str, Tree] = {}
        self.at_work = 0
        self.heard_at = time.monotonic()
        threading.Thread(target=self._watch, args=(settings, worker), daemon=True).start()

    def respond(self, request: Request, address: str) -> Response:
        if lacks := [tree for tree in (request.source, request.overlay) if tree and tree not in self.trees]:
            return Response(self.id, lacks)
        job, secrets, judgement, identity = request.job, self.host.secrets, None, None
        # Shared by every run and worker on this machine, any of which may have a job that needs it all.
        alone = job is not None and job.need is Need.MACHINE
        with (
            tempfile.TemporaryDirectory(dir=self.host.scratch.folder) as outbox,
            shared_or_exclusive(machine_lock("cluster"), alone=alone, pause=self.host.cancel.sleep),
        ):
            setup_artifacts = Artifacts(outbox, request.setup_artifacts.prefix).below(
                address.rpartition("/")[2]
            )
            self._prepare(request.setup, self.trees[request.source], setup_artifacts)
            if job:
                job = replace(
                    job, artifacts=Artifacts(outbox, job.artifacts.prefix), setup_artifacts=setup_artifacts
                )
                found = self.executor.run(job, self.trees[request.overlay] if request.overlay else None)
                judgement = replace(
                    found, outcomes=masked(found.outcomes, secrets), obstacle=masked(found.obstacle, secrets)
                )
            else:
                identity = self.executor.identify(request.setup)
            files = {
                str(f.relative_to(outbox)): f.read_bytes() for f in Path(outbox).rglob("*") if f.is_file()
            }
        return Response(self.id, [], judgement, identity, list(self._new_records(address)), files)

    def _prepare(self, setup: SetupSpec, source: Tree, artifacts: Artifacts) -> None:
        with self._preparing[setup]:
            if setup not in self._prepared and not self.executor.look_up(setup, source):
                self.executor.prepare(setup, source, artifacts)
            self._prepared.add(setup)

    def _new_records(self, address: str) -> Iterator[SetupRecord]:
        with suppress(Empty):
            while record := self._records.get_nowait():
                yield replace(record, name=f"{record.name} on {address}")

    def _watch(self, settings: RunSettings, worker: Any) -> None:
        while settings.token not in _departed:
            time.sleep(0.1)
            if time.monotonic() - self.heard_at > settings.lease_seconds or worker.status in _STOPPING:
                leave(settings.token)


def _own_environment() -> dict[str, str]:
    """Without what Dask's nanny adds. Its fixed hash seed would hide a test that relies on a set's order."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("DASK_INTERNAL_")}
    if env.get("PYTHONHASHSEED") == _NANNYS_HASH_SEED:
        del env["PYTHONHASHSEED"]
    return env


@contextmanager
def _session_of(settings: RunSettings, worker: Any) -> Iterator[_WorkerSession]:
    with _lock:
        if settings.token in _departed:
            raise Cancelled
        if settings.token not in _sessions:
            _sessions[settings.token] = _WorkerSession(settings, worker)
        session = _sessions[settings.token]
        session.at_work += 1
    try:
        yield session
    finally:
        with _lock:
            session.at_work -= 1


def judge(payload: bytes) -> bytes:
    request, worker = pickle.loads(payload), get_worker()
    with _session_of(request.settings, worker) as session:
        return pickle.dumps(session.respond(request, worker.address))


def receive(token: str, tree: str, offset: int, chunk: bytes) -> None:
    """A piece of a tree's archive. An empty one ends it."""
    session = _sessions[token]
    if tree in session.trees:
        return
    path = f"{session.host.scratch.folder}/{tree}.tree"
    with open(path, "r+b" if offset else "wb") as file:
        file.seek(offset)
        file.write(chunk)
    if not chunk:
        session.trees[tree] = read_archive(os.fsencode(path))[0]


def renew(token: str) -> None:
    if session := _sessions.get(token):
        session.heard_at = time.monotonic()


def leave(token: str) -> None:
    """End the run's commands, and remove its folders."""
    with _lock:
        _departed.add(token)
        session = _sessions.pop(token, None)
    if session:
        session.host.cancel.set()
        while session.at_work:
            time.sleep(0.02)
        session.executor.close()
        # A worker sees only part of a suite, so it drops just what nobody has used for long.
        session.executor.setups.cache.tidy(())


_ACTIONS: dict[str, Callable[..., object]] = {
    "judge": judge,
    "receive": receive,
    "renew": renew,
    "leave": leave,
}


def handle(action: str, *arguments: object) -> tuple[object, str]:
    """The result, or what kept this worker from it."""
    try:
        return _ACTIONS[action](*arguments), ""
    except Cancelled:
        return None, "gave the run up, since it is stopping or heard nothing of the client."
    except (Unavailable, OSError) as error:
        return None, f"could not judge the case: {describe(error)}"
