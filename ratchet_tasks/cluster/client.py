"""The client's side: it stands in for the local bench, and sends each job to the cluster."""

import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from distributed import Client

from ratchet_tasks.cluster.messages import Request, Response, Ticket, build
from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.errors import Cancelled, Refusal, Unavailable, describe
from ratchet_tasks.system.files import MIB
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.pack import freeze, write_archive
from ratchet_tasks.workspace.recipe import Recipe
from ratchet_tasks.workspace.tree import Tree
from ratchet_tasks.workspace.workshop import Workshop

PATIENCE_SECONDS = 10
_HEARTBEAT_SECONDS = 2
_CHUNK = 16 * MIB
_MOST_SUBMISSIONS = 50


def _entry_points() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Nested functions travel by value, so the scheduler needs no ratchet installed."""

    def as_task(*arguments: Any) -> Any:
        from ratchet_tasks.cluster.worker import handle

        return handle(*arguments)

    async def beside_tasks(*arguments: Any) -> Any:
        import asyncio

        return await asyncio.to_thread(as_task, *arguments)

    return as_task, beside_tasks


class Connection:
    def __init__(self, address: str) -> None:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self.address = address
        self.as_task, self._beside_tasks = _entry_points()
        try:
            self.client: Any = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            advice = "Start one with `dask scheduler`, or correct the address."
            raise Refusal(f"No Dask scheduler answers at {address}: {describe(error)}. {advice}") from None
        try:
            self.threads = self._inspect_workers()
        except BaseException:
            self.close()
            raise

    def _inspect_workers(self) -> int:
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            raise Refusal(f"The cluster has no workers. Start one: dask worker {self.address}") from None
        for worker, answer in self.tell("renew", "").items():
            if isinstance(answer, ImportError):
                raise Refusal(f"The worker {worker} needs ratchet {build()}, but {answer}. Install the same.")
        return max(sum(self.client.nthreads().values()), 1)

    def tell(self, *arguments: object, worker: str | None = None) -> dict[str, object]:
        """Each worker's answer, or its exception."""
        workers = [worker] if worker else None
        answers: dict[str, object] = self.client.run(
            self._beside_tasks, build(), *arguments, workers=workers, on_error="return"
        )
        return answers

    def close(self) -> None:
        with suppress(Exception):
            self.client.close(timeout=PATIENCE_SECONDS)


class Cluster:
    def __init__(self, connection: Connection, shop: Workshop, ticket: Ticket) -> None:
        self._connection, self._shop, self._ticket = connection, shop, ticket
        self._sources: dict[str, str] = {}
        self._overlays: dict[Tree, str] = {}
        self._archives: dict[str, bytes] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._delivered: set[tuple[str, str]] = set()
        self._staffed_at = time.monotonic()
        self._closing = threading.Event()
        threading.Thread(target=self._keep_in_touch, daemon=True).start()

    def adopt_cached(self, recipe: Recipe, source: Tree) -> bool:
        """Each worker asks its own cache."""
        return False

    def reusable(self, job: Job, overlay: Tree | None) -> Outcome | None:
        """Only the worker knows the tree after setup, so it decides."""
        return None

    def prepare(self, recipe: Recipe, source: Tree, artifacts: Artifacts) -> None:
        self._sources[recipe.slot] = self._archive(source)

    def new_records(self) -> list[SetupRecord]:
        return []

    def release(self, recipe: Recipe) -> None:
        del self._sources[recipe.slot]

    def judge(self, job: Job, overlay: Tree | None) -> Judgement:
        with self._locks[overlay]:
            if overlay and overlay not in self._overlays:
                self._overlays[overlay] = self._archive(overlay)
        laid = self._overlays[overlay] if overlay else None
        payload = msgspec.msgpack.encode(Request(self._ticket, job, self._sources[job.recipe.slot], laid))
        worker = None
        for _ in range(_MOST_SUBMISSIONS):
            response = self._submit(payload, worker)
            worker = response.worker
            if response.judgement:
                _unpack(response.files, job)
                for record in response.judgement.setups:
                    record.name += f" on {worker}"
                return response.judgement
            if response.error:
                raise Unavailable(f"On the worker {worker}: {response.error}")
            for tree in response.lacks:
                self._deliver(tree, worker)
        raise Unavailable("No worker of the cluster kept the case's files long enough to judge it.")

    def close(self) -> None:
        self._closing.set()
        leaving = threading.Thread(target=self._tell_quietly, args=("leave",), daemon=True)
        leaving.start()
        leaving.join(3 * PATIENCE_SECONDS if self._is_staffed() else 1)

    def _archive(self, tree: Tree) -> str:
        pack, archive = self._shop.scratch.new_file_path(), self._shop.scratch.new_file_path()
        frozen, _ = freeze(tree, pack)
        with open(archive, "xb") as file:
            write_archive(frozen, pack, None, file)
        os.unlink(pack)
        self._archives.setdefault(frozen.digest, archive)
        return frozen.digest

    def _deliver(self, tree: str, worker: str) -> None:
        """If the worker is lost meanwhile, the next submission goes to another."""
        with self._locks[tree, worker], open(self._archives[tree], "rb") as file:
            while (tree, worker) not in self._delivered:
                self._shop.cancel.check()
                offset, chunk = file.tell(), file.read(_CHUNK)
                answers = self._connection.tell(
                    "receive", self._ticket.token, tree, offset, chunk, worker=worker
                )
                if isinstance(error := answers.get(worker), Exception):
                    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
                        raise Unavailable(f"The worker {worker} can't store the files: {describe(error)}")
                    return
                if not chunk:
                    self._delivered.add((tree, worker))

    def _submit(self, payload: bytes, worker: str | None) -> Response:
        connection, done = self._connection, threading.Event()
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        self._shop.cancel.check()
        try:
            key = f"ratchet-{os.urandom(8).hex()}"
            future = connection.client.submit(connection.as_task, build(), "judge", payload, key=key, **place)
            future.add_done_callback(lambda _: done.set())
            while not done.wait(0.1):
                if self._shop.cancel.signal or not self._is_staffed():
                    future.release()
                    self._shop.cancel.check()
                    raise Unavailable(
                        f"The cluster at {connection.address} has lost its workers or its scheduler."
                    )
            return msgspec.msgpack.decode(future.result(PATIENCE_SECONDS * 6), type=Response)
        except (Cancelled, Unavailable):
            raise
        except ImportError as error:
            raise Unavailable(f"A worker needs ratchet {build()}, but {error}. Install the same.") from None
        except Exception as error:
            raise Unavailable(f"No worker could judge the case: {describe(error)}") from None

    def _is_staffed(self) -> bool:
        return time.monotonic() - self._staffed_at < 2 * PATIENCE_SECONDS

    def _keep_in_touch(self) -> None:
        while not self._closing.wait(_HEARTBEAT_SECONDS):
            # Apart, since one worker that hangs would hold up the question of whether any is left.
            threading.Thread(target=self._tell_quietly, args=("renew",), daemon=True).start()
            with suppress(Exception):
                if self._connection.client.nthreads():
                    self._staffed_at = time.monotonic()

    def _tell_quietly(self, action: str) -> None:
        with suppress(Exception):
            self._connection.tell(action, self._ticket.token)


def _unpack(files: dict[str, bytes], job: Job) -> None:
    for path, content in files.items():
        for artifacts in (job.artifacts, job.setup_artifacts):
            if os.path.dirname(path) == artifacts.prefix:
                artifacts.keep(Path(path).name, content)
