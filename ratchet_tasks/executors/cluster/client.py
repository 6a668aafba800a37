"""The client's side: it stands in for the local bench, and sends each job to the cluster."""

import os
import threading
from collections import defaultdict
from typing import Any

import msgspec

from ratchet_tasks.executors.cluster.connection import Connection, Unfit, WorkerLost
from ratchet_tasks.executors.cluster.messages import Request, Response, RunSettings
from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.pack import freeze, write_archive
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import SetupRecord
from ratchet_tasks.workspace.host import Host

_CHUNK = 16 * MIB
_MOST_SUBMISSIONS = 1000
_MOST_UNFIT_WORKERS = 3
_FREE_TEXT = frozenset({"reason", "evidence", "error", "failure", "claim", "uncertainties"})


class Cluster:
    def __init__(self, connection: Connection, host: Host, settings: RunSettings) -> None:
        self._connection, self._host, self._settings = connection, host, settings
        self._sources: dict[str, str] = {}
        self._overlays: dict[Tree, str] = {}
        self._archives: dict[str, bytes] = {}
        self._locks: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._delivered: set[tuple[str, str]] = set()
        connection.keep_in_touch("renew", settings.token)

    def adopt_cached(self, setup: SetupSpec, source: Tree) -> bool:
        """Each worker asks its own cache."""
        return False

    def reusable(self, job: Job, overlay: Tree | None) -> Outcome | None:
        """Only the worker knows the tree after setup, so it decides."""
        return None

    def prepare(self, setup: SetupSpec, source: Tree, artifacts: Artifacts) -> None:
        self._sources[setup.slot] = self._archive(source)

    def new_records(self) -> list[SetupRecord]:
        return []

    def release(self, setup: SetupSpec) -> None:
        del self._sources[setup.slot]

    def judge(self, job: Job, overlay: Tree | None) -> Judgement:
        with self._locks[overlay]:
            if overlay and overlay not in self._overlays:
                self._overlays[overlay] = self._archive(overlay)
        laid = self._overlays[overlay] if overlay else None
        payload = msgspec.msgpack.encode(Request(self._settings, job, self._sources[job.setup.slot], laid))
        worker = None
        faults: dict[str, str] = {}
        for _ in range(_MOST_SUBMISSIONS):
            try:
                worker, answer = self._connection.run_task("judge", payload, prefer=worker, avoid=faults)
                response = msgspec.msgpack.decode(answer, type=Response)
                if response.judgement:
                    return self._take_in(response.judgement, response.files, job)
                for tree in response.lacks:
                    self._deliver(tree, worker, response.stay)
            except Unfit as unfit:
                faults[unfit.worker] = str(unfit)
            except WorkerLost:
                pass
            if faults and (
                len(faults) == _MOST_UNFIT_WORKERS or self._connection.threads.keys() <= faults.keys()
            ):
                break
        raise Unavailable("\n".join(faults.values()) or "No worker kept the case's files long enough.")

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

    def _deliver(self, tree: str, worker: str, stay: str) -> None:
        """If the worker is lost meanwhile, the next submission goes to another."""
        with self._locks[tree, stay], open(self._archives[tree], "rb") as file:
            while (tree, stay) not in self._delivered:
                offset, chunk = file.tell(), file.read(_CHUNK)
                if not self._connection.tell(worker, "receive", self._settings.token, tree, offset, chunk):
                    return
                if not chunk:
                    self._delivered.add((tree, stay))

    def _take_in(self, judgement: Judgement, files: dict[str, bytes], job: Job) -> Judgement:
        """A worker masks its own secrets. Ours can reach it too, inside a file."""
        secrets = self._host.secrets
        for path, content in files.items():
            folder, _, name = path.rpartition("/")
            is_own = f"{folder}/".startswith((f"{job.artifacts.prefix}/", f"{job.setup_artifacts.prefix}/"))
            if is_own and ".." not in path.split("/"):
                # Changing a byte of an archive would break it.
                masks = secrets.variables and not name.endswith(".zip")
                Artifacts(job.artifacts.root, folder).keep(
                    name, secrets.mask_bytes(content) if masks else content
                )
        if not secrets.variables:
            return judgement
        return msgspec.convert(_masked(msgspec.to_builtins(judgement), secrets), Judgement)


def _masked(value: Any, secrets: Secrets, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, secrets, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, secrets, key) for item in value]
    return secrets.mask(value) if isinstance(value, str) and key in _FREE_TEXT else value
