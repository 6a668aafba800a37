"""A throwaway project, driven through the installed commands."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
# In the working copy that ratchet judges, this leads to the checkout, which alone has .tools/ and .ratchet/.
TOOLS = Path(os.environ.get("TEST_TOOLS") or REPOSITORY / ".tools")
AGENT_PROGRAMS = ("claude", "codex", "gemini", "cursor-agent", "agent")
# Nothing else of this machine's environment, its credentials least of all, reaches a test's commands.
_INHERITED = (
    "LANG",
    "SSL_CERT",
    "PIP_",
    "NODE_EXTRA_CA",
    "REQUESTS_CA",
    "CURL_CA",
    "NPM_CONFIG",
    "npm_config",
)


def command(run, condition=None, **keys):
    """A deterministic binding on the fixture `shop`."""
    check = {"run": run} | ({} if condition is None else {"pass": condition})
    return {"kind": "deterministic", "fixture": "shop", "check": check} | keys


def by_model(**keys):
    return {"kind": "llm-judge", "fixture": "shop", "success": "The till adds up."} | keys


def scenario(name, tags=""):
    return f"  {tags}\n  Scenario: {name}\n    Given a till\n    When I pay\n    Then it prints a receipt\n"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def require(found, what):
    """Skips where a real component is missing. In CI, conftest.py turns that into a failure."""
    if not found:
        pytest.skip(f"needs {what}")
    return found


class Called:
    def __init__(self, done):
        self.status, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr
        self.output = done.stdout + done.stderr
        assert "Traceback (most recent call last)" not in self.stderr, self.stderr
        assert "A bug in ratchet" not in self.output, self.output

    @property
    def json(self):
        assert self.stdout, f"exit {self.status} without output: {self.stderr}"
        return json.loads(self.stdout)

    @property
    def cases(self):
        """Each case of a report, by its slug."""
        return {case["id"].rpartition("#")[2]: case for case in self.json["cases"]}

    @property
    def verdicts(self):
        return {slug: case["verdict"] for slug, case in self.cases.items()}

    @property
    def errors(self):
        return "\n".join(f"{error['subject']}: {error['message']}" for error in self.json["errors"])

    @property
    def refusal(self):
        assert (self.status, self.stdout) == (2, ""), self.output
        return self.stderr.removeprefix("ratchet: ").strip()


class Sandbox:
    """Its cases are `features/till#<slug>`. Commands can write to $OUT, a folder outside the project."""

    def __init__(self, base):
        # ratchet avoids a temp directory whose path is too long for a socket, as pytest's often is.
        short = next(folder for folder in base.parents if len(str(folder)) <= 44 and folder.exists())
        self.temp = Path(tempfile.mkdtemp(prefix="", dir=short), "temp")
        self.root, self.out = base / "project", base / "out"
        self.bin, self.home = base / "bin", base / "home"
        for folder in (self.temp, self.out, self.bin, self.home, self.root / ".ratchet/features"):
            folder.mkdir(parents=True)
        self.fixture = self.write(".ratchet/evals/fixtures/shop/price.txt", "42\n").parent
        for name in AGENT_PROGRAMS:
            self.program(name, "echo 'the default stand-in has no answer' >&2; exit 127")
        self.env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)} | {
            "PATH": os.pathsep.join([str(self.bin), os.path.dirname(sys.executable), os.environ["PATH"]]),
            "HOME": str(self.home),
            "TMPDIR": str(self.temp),
            "OUT": str(self.out),
            **dict.fromkeys(("OLLAMA_HOST", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"), "stand-in://none"),
        }

    def write(self, path, content):
        """Takes text, bytes, or a value to write as JSON, which is YAML too."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def program(self, name, script):
        """A bash script that stands first on PATH."""
        (self.bin / name).write_text(f"#!{shutil.which('bash')}\n{script}\n")
        (self.bin / name).chmod(0o755)

    def feature(self, *scenarios, file="till"):
        return self.write(f".ratchet/features/{file}.feature", "Feature: Till\n" + "".join(scenarios))

    def spec(self, content, file="till.yaml"):
        return self.write(f".ratchet/evals/specs/{file}", content)

    def cases(self, **bindings):
        """A scenario for each keyword, with that binding, or with none for None."""
        self.feature(*map(scenario, bindings))
        self.spec({f"features/till#{slug}": binding for slug, binding in bindings.items() if binding})

    def settings(self, **keys):
        self.write(".ratchet/config.yaml", {"eval": keys})

    def manifest(self, *invariants):
        self.write(".ratchet/evals/invariants.yaml", {"invariants": invariants})

    def change_machine(self):
        """From now on, ratchet sees another host name."""
        other = "import os; real = os.uname(); os.uname = lambda: os.uname_result((real[0], 'b', *real[2:]))"
        self.env["PYTHONPATH"] = str(self.write("site/sitecustomize.py", other).parent)

    def lines(self, name):
        """What commands wrote to $OUT/<name>."""
        file = self.out / name
        return file.read_text().splitlines() if file.exists() else []

    def start(self, *argv, cwd=None, **popen):
        folder = cwd or self.root
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = self.env | {"PWD": str(folder)}
        return subprocess.Popen(argv, cwd=folder, env=env, encoding="utf-8", **(streams | popen))

    def finish(self, process, timeout=120, typed=None):
        try:
            stdout, stderr = process.communicate(typed, timeout)
        finally:
            process.kill()
        return Called(
            subprocess.CompletedProcess(process.args, process.returncode, stdout or "", stderr or "")
        )

    def call(self, *argv, timeout=120, **popen):
        return self.finish(self.start(*argv, **popen), timeout)

    def eval(self, *arguments, **how):
        return self.call("ratchet", "eval", *arguments, **how)

    def run(self, *flags, **how):
        return self.eval("run", "--json", *flags, **how)

    def report(self, run="latest"):
        return self.eval("report", "--run", run, "--json")

    def promote(self, *flags):
        run_id = self.run(*flags).json["runId"]
        promoted = self.eval("baseline", run_id)
        assert promoted.status == 0, promoted.output
        return run_id

    def run_files(self):
        return sorted(self.root.glob(".ratchet/evals/runs/*.json"))

    def stored_run(self):
        return json.loads(self.run_files()[-1].read_text())

    def git(self, *arguments):
        called = self.call("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments)
        assert called.status == 0, called.output
        return called.stdout.strip()

    def commit(self):
        self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=snapshot")
        return self.git("rev-parse", "HEAD")
