"""Start the application, wait until it is ready, run the spec, and tear it all down."""

import os
import shutil
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from ratchet_tasks.judges.job import Ground
from ratchet_tasks.judges.web import playwright
from ratchet_tasks.judges.web.ports import own_port
from ratchet_tasks.suite.bindings import PORT_VARIABLE, Web
from ratchet_tasks.system import http
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.process import Finished, Process
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import duration, plain
from ratchet_tasks.verdict.outcome import Outcome, decided
from ratchet_tasks.workspace.working_copy import WorkingCopy

_POLL_SECONDS = 0.03
_EVIDENCE_LIMIT = 6000


def judge_web(ground: Ground, binding: Web) -> Outcome:
    with own_port(binding, ground.shop.cancel.sleep) as port, ground.enter() as (copy, env):
        return _Visit(ground, binding, copy, env | {PORT_VARIABLE: str(port)}, port).judge()


class _Visit:
    def __init__(
        self, ground: Ground, binding: Web, copy: WorkingCopy, env: dict[str, str], port: int
    ) -> None:
        self._shop, self._job, self._binding, self._copy, self._env = (
            ground.shop,
            ground.job,
            binding,
            copy,
            env,
        )
        self._url = binding.readiness.address(port)
        self._spec = os.path.realpath(f"{copy.folder}/{binding.spec}")

    def judge(self) -> Outcome:
        if not os.path.isfile(self._spec):
            return self._outcome(False, f"the spec {self._binding.spec} is not in the working copy")
        self._refuse_stale_server()
        with self._shop.runner.serve(self._binding.start, self._copy.folder, self._env) as server:
            problem = self._await_readiness(server)
            done = None if problem else self._run_spec()
            died = server.code
        said = Finished(died or 0, server.stdout, server.stderr)
        if done is None:
            self._shop.blame_full_disk(said)
            outcome = self._outcome(False, f"{problem}\n{said.summary().partition(chr(10))[2]}".strip())
        else:
            outcome = self._read_result(done, f"\n\nThe server ended: {said.summary()}" if died else "")
        streams = {"stdout": done.stdout, "stderr": done.stderr} if done else {}
        streams |= {"server-stdout": server.stdout, "server-stderr": server.stderr}
        outcome.logs = self._job.artifacts.keep_logs(streams)
        return outcome

    def _outcome(self, passed: bool, evidence: str) -> Outcome:
        masked = self._shop.secrets.mask(plain(evidence)).replace(f"{self._copy.folder}/", "")
        return decided(f"Playwright spec {self._binding.spec} passes", passed, masked[:_EVIDENCE_LIMIT])

    def _refuse_stale_server(self) -> None:
        if not self._url:
            return
        try:
            http.request(self._url, self._shop.cancel, min(self._binding.readiness.timeout_ms / 1000, 2))
        except OSError:
            return
        raise Unavailable(
            f"{self._url} answered before `start` ran, so something else is serving it. "
            f"Stop that server, or use ${PORT_VARIABLE}."
        )

    def _await_readiness(self, server: Process) -> str | None:
        """What went wrong, if the application didn't come up. A `start` that exits 0 may have daemonized."""
        limit = self._binding.readiness.timeout_ms
        deadline = time.monotonic() + limit / 1000
        while (answer := self._probe(max(deadline - time.monotonic(), 0.001))) is not None:
            if server.code:
                return f"`start` failed: {Finished(server.code, server.stdout, server.stderr).status}"
            self._shop.cancel.sleep(_POLL_SECONDS)
            if time.monotonic() >= deadline:
                return f"the application was not ready within {duration(limit)} (last probe: {answer})"
        return None

    def _probe(self, seconds: float) -> str | None:
        if command := self._binding.readiness.command:
            done = self._shop.runner.run(command, self._copy.folder, self._env, round(seconds * 1000))
            return None if done.ok else done.status
        try:
            status, _ = http.request(self._url, self._shop.cancel, seconds)
        except OSError as error:
            return error.strerror or str(error)
        return None if status < 400 else f"HTTP {status}"

    def _run_spec(self) -> Finished:
        yard = self._copy.yard
        command = playwright.command(self._copy.folder, self._spec, f"{yard}/results", self._env)
        env = self._env | {"PLAYWRIGHT_JSON_OUTPUT_FILE": f"{yard}/report.json"}
        return self._shop.runner.run(command, self._copy.folder, env, self._job.timeout_ms)

    def _read_result(self, done: Finished, aside: str) -> Outcome:
        if not done.ok:
            self._shop.blame_full_disk(done)
        result = playwright.read_result(Path(self._copy.yard, "report.json"), self._spec, done)
        outcome = self._outcome(result.passed, result.evidence + ("" if result.passed else aside))
        if result.flaky:
            outcome.flaky, outcome.error = True, "Flaky: a test passed only when Playwright retried it."
        for name in ("trace", "screenshot"):
            if source := result.attachments.get(name):
                with suppress(OSError, zipfile.BadZipFile):
                    file, stored = self._job.artifacts.place(name + Path(source).suffix)
                    if name == "trace":
                        _copy_masked(source, file, self._shop.secrets)
                    else:
                        shutil.copyfile(source, file)
                    outcome.artifacts[name] = stored
        return outcome


def _copy_masked(source: str, target: str, secrets: Secrets) -> None:
    """A trace records what was typed and sent."""
    with zipfile.ZipFile(source) as trace, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as masked:
        for name in trace.namelist():
            masked.writestr(name, secrets.mask_bytes(trace.read(name)))
