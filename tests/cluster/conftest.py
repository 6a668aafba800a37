"""A real scheduler and real workers, on loopback. Each has its own folders, as on another machine."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from support import REPOSITORY, Sandbox, wait_for

from ratchet_tasks.system.orphans import terminate_marked

LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


def install(folder):
    """A copy of ratchet, for PYTHONPATH."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "ratchet_tasks", folder / "ratchet_tasks", ignore=ignored)
    return folder


class Cluster:
    """Commands on a worker see its name as $WORKER, and share the client's $OUT only through `passEnv`."""

    def __init__(self, base, package):
        self.base, self.package = base, package
        self.processes, self.machines = {}, {}

    def start_scheduler(self, *flags, **env):
        announced = self.base / "scheduler.json"
        self._start("scheduler", "scheduler", "--port=0", f"--scheduler-file={announced}", *flags, **env)
        wait_for(lambda: announced.exists() and announced.read_text().endswith("}"), 120)
        self.address = json.loads(announced.read_text())["address"]

    def start_workers(self, *names, threads=2, nanny="--no-nanny", **env):
        for name in names:
            self._start(name, "worker", self.address, f"--nthreads={threads}", nanny, **env)
        for name in names:
            wait_for(lambda name=name: "Registered to" in (self.machines[name].out / "log").read_text(), 120)

    def join(self, box, **settings):
        box.env["PYTHONPATH"] = str(self.package)
        box.settings(scheduler=self.address, **{"passEnv": ["OUT"]} | settings)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def close(self):
        for name in self.processes:
            self.kill(name)
        # A killed worker leaves its commands to the next run on its machine, and here none comes.
        for folder in (f for m in self.machines.values() for f in m.temp.glob("ratchet-eval-*")):
            terminate_marked(f"RATCHET_OWNER_{folder.name.rpartition('-')[2]}")

    def _start(self, name, *arguments, **env):
        machine = self.machines[name] = Sandbox(self.base / name)
        cache = str(machine.home / "cache")
        machine.env |= {"WORKER": name, "RATCHET_CACHE_DIR": cache, "PYTHONPATH": str(self.package)} | env
        with open(machine.out / "log", "w") as log:
            streams = {"stdout": log, "stderr": subprocess.STDOUT}
            self.processes[name] = machine.start("dask", *arguments, *LOOPBACK, cwd=machine.home, **streams)


@contextmanager
def _cluster(factory, package):
    cluster = Cluster(factory.mktemp("cluster"), package)
    try:
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    pytest.importorskip("distributed")
    return install(tmp_path_factory.mktemp("package"))


@pytest.fixture
def other_package(tmp_path):
    folder = install(tmp_path / "other")
    with open(folder / "ratchet_tasks/__init__.py", "a") as file:
        file.write('__version__ = "0.0.1"\n')
    return str(folder)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, package):
    """Workers `a` and `b` with two threads each, for tests that leave them running."""
    with _cluster(tmp_path_factory, package) as started:
        started.start_scheduler()
        started.start_workers("a", "b", WORKER_TOKEN="secret-of-the-worker", PYTHONHASHSEED="6640")
        yield started


@pytest.fixture
def unstarted(tmp_path_factory, package):
    with _cluster(tmp_path_factory, package) as made:
        yield made
