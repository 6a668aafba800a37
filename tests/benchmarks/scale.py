"""Shards and a cluster."""

import json
import random
import subprocess
from contextlib import ExitStack, contextmanager

from rig import DOIT, RUN, check, row, seconds


def shards(project):
    """Real durations go through a real baseline. No split can beat the mean, or the longest case."""
    rng = random.Random(7)
    waits = [round(min(rng.lognormvariate(-0.7, 1.1), 8), 2) for _ in range(120)]
    project.cases([check(f"sleep {wait}", setup=f"touch built{n % 5}") for n, wait in enumerate(waits)])
    project.time(*RUN, "-j", "32")
    project.time("ratchet", "eval", "baseline", "latest")
    loads = []
    for index in range(1, 9):
        project.time(*RUN, "-j", "32", "--shard", f"{index}/8")
        stored = json.loads(max(project.root.glob(".ratchet/evals/runs/*.json")).read_text())
        loads.append(sum(waits[int(case_id.rpartition("-")[2])] for case_id in stored["verdicts"]))
    best = max(sum(waits) / 8, *waits)
    work = "The work in the slowest of 8 shards, 120 uneven cases"
    row(work, seconds(max(loads)), "", f"best possible {seconds(best)}", f"{max(loads) / best - 1:+.0%}")
    files = map(str, sorted(project.root.glob(".ratchet/evals/runs/*.json"))[-8:])
    row("`merge` of those", seconds(project.time("ratchet", "eval", "merge", *files).seconds), "", "", "")


@contextmanager
def _cluster(project):
    folder = project.root.parent
    announced = folder / "scheduler.json"
    common = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    with ExitStack() as stack:

        def start(*arguments, **env):
            argv = ("dask", *arguments, *common, f"--scheduler-file={announced}")
            child = subprocess.Popen(argv, cwd=folder, env=project.env | env, stderr=subprocess.DEVNULL)
            stack.callback(child.wait)
            stack.callback(child.kill)

        start("scheduler", "--port=0")
        for name in "ab":
            (folder / name).mkdir()
            start(
                "worker",
                "--nthreads=8",
                "--no-nanny",
                TMPDIR=str(folder / name),
                RATCHET_CACHE_DIR=str(folder / name),
            )
        from distributed import Client

        with Client(scheduler_file=str(announced), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address


def cluster(project):
    with _cluster(project) as address:
        on_cluster = [(*command, "--scheduler", address) for command in (RUN, DOIT)]
        ours, doit = project.cases([check("sleep 0.5")] * 320).compare(*on_cluster, rounds=3)
        row(
            "320 cases of 0.5 s on 16 worker threads",
            seconds(ours),
            seconds(doit),
            "ideal 10 s",
            f"{10 / ours:.0%}",
        )
        (few,) = project.cases([check("true")] * 320).compare(on_cluster[0], rounds=3)
        (many,) = project.cases([check("true")] * 2320).compare(on_cluster[0], rounds=3)
        row(
            "2,320 empty cases on the cluster",
            seconds(many),
            "",
            f"320: {seconds(few)}",
            f"{(many - few) / 2:.1f} ms a case",
        )


ALL = (shards, cluster)
