"""The worker's side: a bench for each run, which the client's requests are judged on."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from distributed import Status, get_worker

from ratchet_tasks.executors.cluster.messages import Request, Response, RunSettings
from ratchet_tasks.judges.bench import Bench
from ratchet_tasks.judges.job import Job
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, Seating, as_agent
from ratchet_tasks.suite.project import CACHE_FOLDER
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled, Unavailable, describe
from ratchet_tasks.system.locks import machine_lock
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.pack import read_archive
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.host import Host

_STOPPING = (Status.closing, Status.closed, Status.failed)
_lock = threading.Lock()
_sessions: dict[str, "_WorkerSession"] = {}
_departed: set[str] = set()


class _WorkerSession:
    """One run on this worker, until its client leaves or falls silent, or the worker stops."""

    def __init__(self, settings: RunSettings, worker: Any) -> None:
        threads = worker.state.nthreads
        env = dict(os.environ) | {name: os.fsdecode(value) for name, value in settings.passed_env.items()}
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ratchet")
        cache = Path(os.environ.get("RATCHET_CACHE_DIR") or user_cache).absolute() / CACHE_FOLDER
        host = Host(list(map(os.fsdecode, settings.live_paths)), cache, env, Secrets(env), Cancel(), threads)
        # Shared by every run and worker on this machine, any of which may have an exclusive case.
        host.turn_file = machine_lock("cluster")
        self.bench = Bench(host, jobs=threads, agent_jobs=settings.agent_jobs, fresh=settings.fresh)
        self.stay = os.urandom(8).hex()
        self.trees: dict[str, Tree] = {}
        self.at_work = 0
        self.heard_at = time.monotonic()
        threading.Thread(target=self._watch, args=(settings, worker), daemon=True).start()

    def _watch(self, settings: RunSettings, worker: Any) -> None:
        while settings.token not in _departed:
            time.sleep(0.1)
            if time.monotonic() - self.heard_at > settings.lease_seconds or worker.status in _STOPPING:
                leave(settings.token)


@contextmanager
def _visiting(settings: RunSettings, worker: Any) -> Iterator[_WorkerSession]:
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
    request, worker = msgspec.msgpack.decode(payload, type=Request), get_worker()
    with _visiting(request.settings, worker) as session:
        return msgspec.msgpack.encode(_respond(session, request, worker.address))


def _respond(session: _WorkerSession, request: Request, address: str) -> Response:
    if lacks := [tree for tree in (request.source, request.overlay) if tree and tree not in session.trees]:
        return Response(session.stay, lacks=lacks)
    bench = session.bench
    with tempfile.TemporaryDirectory(dir=bench.host.scratch.folder) as outbox:
        job = _localised(request.job, outbox, address, bench.host.user_env.get(OVERRIDE_VARIABLE))
        bench.prepare(job.setup, session.trees[request.source], job.setup_artifacts)
        judgement = bench.judge(job, session.trees[request.overlay] if request.overlay else None)
        judgement.setups = [
            msgspec.structs.replace(r, name=f"{r.name} on {address}") for r in bench.new_records()
        ]
        files = {str(f.relative_to(outbox)): f.read_bytes() for f in Path(outbox).rglob("*") if f.is_file()}
    return Response(session.stay, judgement, files)


def _localised(job: Job, outbox: str, address: str, override: str | None) -> Job:
    seating = job.seating
    if seating:
        seating = Seating([as_agent(agent, override) for agent in seating.seats], seating.quorum)
    return msgspec.structs.replace(
        job,
        seating=seating,
        artifacts=Artifacts(outbox, job.artifacts.prefix),
        setup_artifacts=Artifacts(outbox, job.setup_artifacts.prefix).below(address.rpartition("/")[2]),
    )


def receive(token: str, tree: str, offset: int, chunk: bytes) -> None:
    """A piece of a tree's archive. An empty one ends it."""
    session = _sessions[token]
    if tree in session.trees:
        return
    path = f"{session.bench.host.scratch.folder}/{tree}.tree"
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
        session.bench.host.cancel.set()
        while session.at_work:
            time.sleep(0.02)
        session.bench.close()
        # A worker sees only part of a suite, so it drops just what nobody has used for long.
        session.bench.setups.cache.tidy(())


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
