"""The worker's side: a bench for each run, which the client's requests are judged on."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from distributed import get_worker

from ratchet_tasks.cluster.messages import LEASE_SECONDS, Request, Response, Ticket, build
from ratchet_tasks.judges.bench import Bench
from ratchet_tasks.judges.job import Job
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, Seating, as_agent
from ratchet_tasks.suite.project import CACHE_FOLDER
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled, Unavailable, describe
from ratchet_tasks.system.locks import machine_lock
from ratchet_tasks.workspace.pack import read_archive
from ratchet_tasks.workspace.tree import Tree
from ratchet_tasks.workspace.workshop import Workshop

_lock = threading.Lock()
_guests: dict[str, "_Guest"] = {}
_departed: set[str] = set()


class _Guest:
    """One run on this worker. It is shown out when its client says so, or falls silent."""

    def __init__(self, ticket: Ticket, threads: int) -> None:
        env = dict(os.environ) | {name: os.fsdecode(value) for name, value in ticket.passed_env.items()}
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ratchet")
        cache = Path(os.environ.get("RATCHET_CACHE_DIR") or user_cache).absolute() / CACHE_FOLDER
        shop = Workshop(list(map(os.fsdecode, ticket.live_paths)), cache, env, Cancel(), threads)
        shop.turn_file = machine_lock("cluster") if ticket.takes_turns else None
        self.bench = Bench(shop, jobs=threads, agent_jobs=ticket.agent_jobs, fresh=ticket.fresh)
        self.trees: dict[str, Tree] = {}
        self.at_work = 0
        self.heard_at = time.monotonic()
        threading.Thread(target=self._watch, args=(ticket.token,), daemon=True).start()

    def _watch(self, token: str) -> None:
        while token in _guests or token not in _departed:
            time.sleep(1)
            if time.monotonic() - self.heard_at > LEASE_SECONDS:
                leave(token)


@contextmanager
def _visiting(ticket: Ticket, threads: int) -> Iterator[_Guest]:
    with _lock:
        if ticket.token in _departed:
            raise Cancelled
        if ticket.token not in _guests:
            _guests[ticket.token] = _Guest(ticket, threads)
        guest = _guests[ticket.token]
        guest.at_work += 1
    try:
        yield guest
    finally:
        with _lock:
            guest.at_work -= 1


def judge(payload: bytes) -> bytes:
    request, worker = msgspec.msgpack.decode(payload, type=Request), get_worker()
    try:
        with _visiting(request.ticket, worker.state.nthreads) as guest:
            response = _respond(guest, request, worker.address)
    except Cancelled:
        response = Response(worker.address, error="The worker gave the run up.")
    except (Unavailable, OSError) as error:
        response = Response(worker.address, error=describe(error))
    return msgspec.msgpack.encode(response)


def _respond(guest: _Guest, request: Request, address: str) -> Response:
    if lacks := [tree for tree in (request.source, request.overlay) if tree and tree not in guest.trees]:
        return Response(address, lacks=lacks)
    bench = guest.bench
    with tempfile.TemporaryDirectory(dir=bench.shop.scratch.folder) as outbox:
        job = _localised(request.job, outbox)
        bench.prepare(job.recipe, guest.trees[request.source], job.setup_artifacts)
        judgement = bench.judge(job, guest.trees[request.overlay] if request.overlay else None)
        judgement.setups = bench.new_records()
        files = {str(f.relative_to(outbox)): f.read_bytes() for f in Path(outbox).rglob("*") if f.is_file()}
    return Response(address, judgement, files)


def _localised(job: Job, outbox: str) -> Job:
    seating = job.seating
    if seating:
        override = os.environ.get(OVERRIDE_VARIABLE)
        seating = Seating([as_agent(agent, override) for agent in seating.seats], seating.quorum)
    return msgspec.structs.replace(
        job,
        seating=seating,
        artifacts=Artifacts(outbox, job.artifacts.prefix),
        setup_artifacts=Artifacts(outbox, job.setup_artifacts.prefix),
    )


def receive(token: str, tree: str, offset: int, chunk: bytes) -> None:
    """A piece of a tree's archive. An empty one ends it."""
    guest = _guests[token]
    path = f"{guest.bench.shop.scratch.folder}/{tree}.tree"
    with open(path, "r+b" if offset else "wb") as file:
        file.seek(offset)
        file.write(chunk)
    if not chunk:
        guest.trees[tree] = read_archive(os.fsencode(path))[0]


def renew(token: str) -> None:
    if guest := _guests.get(token):
        guest.heard_at = time.monotonic()


def leave(token: str) -> None:
    """End the run's commands, and remove its folders."""
    with _lock:
        _departed.add(token)
        guest = _guests.pop(token, None)
    if guest:
        guest.bench.shop.cancel.set()
        while guest.at_work:
            time.sleep(0.02)
        guest.bench.close()


def handle(client_build: str, action: str, *arguments: object) -> object:
    if client_build != build():
        raise ImportError(f"it has ratchet {build()}")
    actions = {"judge": judge, "receive": receive, "renew": renew, "leave": leave}
    return actions[action](*arguments)  # type: ignore[operator]
