"""Start the application, wait until it is ready, run the spec, and tear it all down."""

import os
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from ratchet_tasks.judges.job import Ground
from ratchet_tasks.judges.web import playwright
from ratchet_tasks.judges.web.ports import own_port
from ratchet_tasks.judges.web.readiness import Probe
from ratchet_tasks.suite.bindings import PORT_VARIABLE, Web
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Outcome, decided
from ratchet_tasks.workspace.working_copy import WorkingCopy

_EVIDENCE_LIMIT = 6000


def judge_web(ground: Ground, binding: Web) -> Outcome:
    with own_port(binding, ground.shop.cancel.sleep) as port, ground.enter() as (copy, env):
        return _Visit(ground, binding, copy, env | {PORT_VARIABLE: str(port)}, port).judge()


class _Visit:
    def __init__(
        self, ground: Ground, binding: Web, copy: WorkingCopy, env: dict[str, str], port: int
    ) -> None:
        self._shop, self._job, self._binding = ground.shop, ground.job, binding
        self._copy, self._env = copy, env
        self._probe = Probe(binding.readiness, port, ground.shop, copy.folder, env)
        self._spec = os.path.realpath(f"{copy.folder}/{binding.spec}")
        self._report = Path(copy.yard, "report.json")

    def judge(self) -> Outcome:
        if not os.path.isfile(self._spec):
            return self._outcome(False, f"the spec {self._binding.spec} is not a file in the working copy")
        self._probe.refuse_stale_server()
        with self._shop.runner.serve(self._binding.start, self._copy.folder, self._env) as server:
            problem = self._probe.wait(server)
            done = None if problem else self._run_spec()
            died = server.code
        said = Finished(died or 0, server.stdout, server.stderr)
        if died:
            # A supervisor may signal every process at once, and that death is no verdict.
            self._shop.cancel.check()
        if died or problem:
            self._shop.blame_full_disk(said)
        if done is None:
            _, _, output = said.summary().partition("\n")
            outcome = self._outcome(False, problem or "", f"\n{output}".rstrip())
        else:
            outcome = self._read_result(done, f"\n\n`start` failed: {said.summary()}" if died else "")
        streams = done.streams if done else {}
        streams |= {"server-stdout": server.stdout, "server-stderr": server.stderr}
        outcome.logs = self._job.artifacts.keep_logs(streams)
        return outcome

    def _outcome(self, passed: bool, evidence: str, of_server: str = "") -> Outcome:
        masked = self._shop.secrets.mask(plain(evidence))
        shown = masked[:_EVIDENCE_LIMIT] + ("\n[...]" if len(masked) > _EVIDENCE_LIMIT else "") + of_server
        clause = f"Playwright spec {self._binding.spec} passes"
        return decided(clause, passed, self._copy.relative(shown))

    def _run_spec(self) -> Finished:
        command = playwright.command(self._copy.folder, self._spec, f"{self._copy.yard}/results", self._env)
        env = self._env | playwright.variables(self._report, self._shop.scratch.folder)
        return self._shop.runner.run(command, self._copy.folder, env, self._job.timeout_ms)

    def _read_result(self, done: Finished, start_failure: str) -> Outcome:
        if not done.ok:
            self._shop.blame_full_disk(done)
        result = playwright.read_result(self._report, self._spec, done)
        outcome = self._outcome(result.passed and not start_failure, result.evidence, start_failure)
        if result.flaky and not start_failure:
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
