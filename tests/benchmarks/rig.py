"""Generated projects, and timing whole commands side by side."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RUN = ("ratchet", "eval", "run")
DOIT = ("doit", "eval")
STEPS = "    Given a till with {n} items\n    When I pay\n    Then it prints a receipt\n    And it is empty\n"


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.fixtures = self.root / ".ratchet/evals/fixtures"
        self.cache = self.root / ".ratchet/evals/fixtures_cache"
        self.env = {k: v for k, v in os.environ.items() if k not in ("PYTHONDONTWRITEBYTECODE", "CI")}
        self.env.pop("RATCHET_CACHE_DIR", None)
        self.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), self.env["PATH"]])
        self.env["RATCHET_EVAL_AGENT_CMD"] = "exit 127"
        # Kept copies lie here, so they go when the benchmark's folder does.
        self.temp = self.root.parent / "temp"
        self.temp.mkdir(parents=True, exist_ok=True)
        self.env["TMPDIR"] = str(self.temp)
        self.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
        self.write(".ratchet/config.yaml", "eval:\n  timeoutMs: 600000\n")
        self.write(self.fixtures / "app/main.txt", "hello\n")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return file

    def commit(self):
        git = (
            "git",
            "-c",
            "user.name=Benchmark",
            "-c",
            "user.email=benchmark@example.invalid",
            "-c",
            "gc.auto=0",
        )
        for step in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "--message=state")):
            subprocess.run([*git, *step], cwd=self.root, check=True)

    def empty_caches(self):
        for folder in (self.cache, *self.temp.glob("ratchet-kept-*")):
            shutil.rmtree(folder, ignore_errors=True)

    def cases(self, bindings, per_file=10):
        """A scenario for each binding, and a spec file beside each feature file."""
        for start in range(0, len(bindings), per_file):
            name, numbers = f"part{start // per_file}", range(start, min(start + per_file, len(bindings)))
            text = "".join(f"\n  Scenario: Case {n}\n{STEPS.format(n=n)}" for n in numbers)
            self.write(f".ratchet/features/{name}.feature", f"Feature: Part {start}\n{text}")
            spec = {f"features/{name}#case-{n}": bindings[n] for n in numbers if bindings[n]}
            if spec:
                self.write(f".ratchet/evals/specs/{name}.yaml", spec)
        return self

    def time(self, *argv, status=0, cwd=None):
        """Wall time, the peak memory of the largest process, and the processor time of all."""
        with open(self.root.parent / "last.log", "w+") as log:
            # What the last command left for the disk to do must not count against this one.
            os.sync()
            started = time.perf_counter()
            child = subprocess.Popen(argv, cwd=cwd or self.root, env=self.env, stdout=log, stderr=log)
            _, raw_status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - started
            child.returncode = os.waitstatus_to_exitcode(raw_status)
            log.seek(0)
            assert child.returncode == status, f"{argv} exited {child.returncode}:\n{log.read()[-3000:]}"
        return Timing(
            seconds,
            usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
            usage.ru_utime + usage.ru_stime,
        )

    def compare(self, *commands, rounds=5, before=None):
        """The median seconds of each command. They take turns, so that a busy moment hits all alike."""
        times = [[] for _ in commands]
        for _ in range(rounds):
            for own, argv in zip(times, commands, strict=True):
                if before:
                    before()
                own.append(self.time(*argv).seconds)
        return [statistics.median(own) for own in times]


def check(run, **keys):
    return {"kind": "deterministic", "fixture": "app", "check": {"run": run}} | keys


def fill(folder, files):
    """A tree shaped like node_modules: eight files a folder, of 0.2 to 8 kB."""
    for number in range(files):
        package = Path(folder, f"scope{number // 400}/package{number // 8}")
        package.mkdir(parents=True, exist_ok=True)
        (package / f"file{number % 8}.js").write_text(f"// {number}\n" + "x" * (200 + number * 7919 % 8000))


def row(work, *cells):
    print(f"| {work} | {' | '.join(cells)} |", flush=True)


def seconds(value):
    return f"{value:.2f} s" if value < 10 else f"{value:.1f} s"
