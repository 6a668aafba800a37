"""The client's side: each job goes to a worker, with the trees that the worker lacks."""

import os
import pickle
import threading
from collections import defaultdict
from collections.abc import Callable

from ratchet_tasks.executors.cluster.connection import Connection, Unfit, WorkerLost
from ratchet_tasks.executors.cluster.messages import Request, Response, RunSettings
from ratchet_tasks.judges.job import Job, Judgement, Observer
from ratchet_tasks.setups.build import SetupIdentity
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.pack import freeze, write_archive
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host

_CHUNK = 16 * MIB
_MOST_SUBMISSIONS = 1000
_MOST_UNFIT_WORKERS = 3


class ClusterExecutor:
    """The executor that sends each job to a Dask worker, which makes its setup ready on first need."""

    def __init__(
        self,
        connection: Connection,
        host: Host,
        settings: RunSettings,
        on_setup: Callable[[SetupRecord], None],
    ) -> None:
        self._connection, self._host, self._settings, self._on_setup = connection, host, settings, on_setup
        self._setups: dict[SetupSpec, Request] = {}
        self._identities: dict[SetupSpec, SetupIdentity | None] = {}
        self._overlays: dict[Tree, str] = {}
        self._archives: dict[str, bytes] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._delivered: set[tuple[str, str]] = set()
        connection.keep_in_touch("renew", settings.token)

    def look_up(self, setup: SetupSpec, source: Tree) -> bool:
        """Each worker asks its own cache."""
        return False

    def prepare(self, setup: SetupSpec, source: Tree, artifacts: Artifacts) -> None:
        self._setups[setup] = Request(self._settings, setup, artifacts, self._archive(source))

    def identify(self, setup: SetupSpec) -> SetupIdentity | None:
        if setup not in self._identities:
            self._identities[setup] = self._submit(self._setups[setup]).identity
        return self._identities[setup]

    def run(self, job: Job, overlay: Tree | None, observer: Observer | None = None) -> Judgement:
        with self._locks[overlay]:
            if overlay and overlay not in self._overlays:
                self._overlays[overlay] = self._archive(overlay)
        request = self._setups[job.setup]._replace(
            job=job, overlay=self._overlays[overlay] if overlay else None
        )
        judgement = self._submit(request).judgement
        assert judgement is not None
        return judgement

    def release(self, setup: SetupSpec) -> None:
        self._setups.pop(setup, None)

    def close(self) -> None:
        self._connection.take_leave("leave", self._settings.token)

    def _archive(self, tree: Tree) -> str:
        pack, archive = self._host.scratch.new_file_path(), self._host.scratch.new_file_path()
        frozen, _ = freeze(tree, pack, root=tree.root)
        with open(archive, "xb") as file:
            write_archive(frozen, pack, None, file)
        os.unlink(pack)
        if self._archives.setdefault(frozen.digest, archive) != archive:
            os.unlink(archive)
        return frozen.digest

    def _deliver(self, tree: str, worker: str, session_id: str) -> None:
        """If the worker is lost meanwhile, the next submission goes to another."""
        with self._locks[tree, session_id], open(self._archives[tree], "rb") as file:
            while (tree, session_id) not in self._delivered:
                offset, chunk = file.tell(), file.read(_CHUNK)
                if not self._connection.tell(worker, "receive", self._settings.token, tree, offset, chunk):
                    return
                if not chunk:
                    self._delivered.add((tree, session_id))

    def _submit(self, request: Request) -> Response:
        # As bytes, so that a worker with another ratchet can say so before it has to read our classes.
        payload, worker = pickle.dumps(request), None
        faults: dict[str, str] = {}
        for _ in range(_MOST_SUBMISSIONS):
            try:
                worker, answer = self._connection.run_task("judge", payload, prefer=worker, avoid=faults)
                response: Response = pickle.loads(answer)
                if not response.lacks:
                    self._receive(response, request)
                    return response
                for tree in response.lacks:
                    self._deliver(tree, worker, response.session_id)
            except Unfit as unfit:
                faults[unfit.worker] = str(unfit)
            except WorkerLost:
                pass
            if faults and (
                len(faults) == _MOST_UNFIT_WORKERS or self._connection.threads.keys() <= faults.keys()
            ):
                break
        raise Unavailable("\n".join(faults.values()) or "No worker kept the case's files long enough.")

    def _receive(self, response: Response, request: Request) -> None:
        """A worker masks its own secrets. Ours can reach it too, inside a file."""
        allowed = (request.setup_artifacts, *([request.job.artifacts] if request.job else []))
        for path, content in response.files.items():
            folder, _, name = path.rpartition("/")
            if path.startswith(tuple(f"{own.prefix}/" for own in allowed)) and ".." not in path.split("/"):
                # Changing a byte of an archive would break it.
                safe = content if name.endswith(".zip") else self._host.secrets.mask_bytes(content)
                Artifacts(request.setup_artifacts.root, folder).keep(name, safe)
        for record in response.setups:
            self._on_setup(record)
