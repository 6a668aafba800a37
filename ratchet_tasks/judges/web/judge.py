"""Start the application, wait until it is ready, run the spec, and tear it all down."""

import os
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.judges.job import Job, JobContext, Judgement
from ratchet_tasks.judges.web import playwright
from ratchet_tasks.judges.web.config import write_wrapper
from ratchet_tasks.judges.web.ports import listening_ports, own_port
from ratchet_tasks.judges.web.readiness import ReadinessCheck
from ratchet_tasks.suite.bindings import PORT_VARIABLE, Web
from ratchet_tasks.system.process import Finished, Process
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Outcome, decided
from ratchet_tasks.workspace.workspace import CopyWorkspace

_EVIDENCE_LIMIT = 6000


class WebJudge(NamedTuple):
    """Judges a case by a Playwright spec, against a server that it starts."""

    binding: Web

    def judge(self, context: JobContext) -> Judgement:
        with own_port(self.binding, context.host.cancel.sleep) as port, context.workspace() as workspace:
            workspace.env[PORT_VARIABLE] = str(port)
            return _WebCase(context.job, self.binding, workspace, port).judge()


class _WebCase:
    """One web case, from the start of its server to its verdict."""

    def __init__(self, job: Job, binding: Web, workspace: CopyWorkspace, port: int) -> None:
        self._host, self._job, self._binding, self._workspace = workspace.host, job, binding, workspace
        self._port = port
        self._readiness = ReadinessCheck(binding.readiness, port, workspace)
        self._spec = os.path.realpath(f"{workspace.folder}/{binding.spec}")
        self._report = Path(workspace.side_dir, "report.json")

    def judge(self) -> Judgement:
        if not os.path.isfile(self._spec):
            missing = f"the spec {self._binding.spec} is not a file in the working copy"
            return Judgement({self._job.case.id: self._outcome(False, missing)})
        self._readiness.refuse_stale_server()
        with self._workspace.serve(self._binding.start) as server:
            problem = self._readiness.wait(server)
            done = None if problem else self._run_spec(server)
            died = server.code
        said = server.result(died or 0)
        if died:
            # A CI job that is cancelled signals every process at once. That is no failure of the server.
            self._host.cancel.check()
        if died or problem:
            self._workspace.blame_full_disk(said)
        if done is None:
            _, _, output = said.summary().partition("\n")
            outcome = self._outcome(False, problem or "", f"\n{output}".rstrip())
            outcome.failure = "setup"
        else:
            outcome = self._read_result(done, f"\n\n`start` failed: {said.summary()}" if died else "")
        streams = done.streams if done else {}
        streams |= {"server-stdout": server.stdout, "server-stderr": server.stderr}
        outcome.logs = self._job.artifacts.keep_logs(streams)
        timed_out = bool(done.overrun) if done else not died
        return Judgement(
            {self._job.case.id: outcome}, missing_program=said.missing_program, timed_out=timed_out
        )

    def _outcome(self, passed: bool, evidence: str, of_server: str = "") -> Outcome:
        masked = self._host.secrets.mask(plain(evidence))
        shown = masked[:_EVIDENCE_LIMIT] + ("\n[...]" if len(masked) > _EVIDENCE_LIMIT else "") + of_server
        clause = f"Playwright spec {self._binding.spec} passes"
        return decided(clause, passed, self._workspace.relative(shown))

    def _run_spec(self, server: Process) -> Finished:
        workspace = self._workspace
        command = playwright.command(
            workspace.folder, self._spec, f"{workspace.side_dir}/results", workspace.env
        )
        if wrapper := write_wrapper(workspace.folder, self._served_ports(server)):
            command.append(f"--config={wrapper}")
        return workspace.run(command, env=playwright.variables(self._report, self._host.scratch.folder))

    def _served_ports(self, server: Process) -> set[int] | None:
        """None when the binding doesn't tell where its server listens."""
        readiness = self._binding.readiness
        return {readiness.port(self._port), *listening_ports(server.pid)} if readiness.url else None

    def _read_result(self, done: Finished, start_failure: str) -> Outcome:
        result = playwright.read_result(self._report, self._spec, done)
        outcome = self._outcome(result.passed and not start_failure, result.evidence, start_failure)
        if result.flaky and not start_failure:
            outcome.flaky, outcome.error = True, "Flaky: a test passed only when Playwright retried it."
        for name in ("trace", "screenshot"):
            if source := result.attachments.get(name):
                with suppress(OSError, zipfile.BadZipFile):
                    file, stored = self._job.artifacts.place(name + Path(source).suffix)
                    if name == "trace":
                        _copy_masked(source, file, self._host.secrets)
                    else:
                        shutil.copyfile(source, file)
                    outcome.artifacts[name] = stored
        return outcome


def _copy_masked(source: str, target: str, secrets: Secrets) -> None:
    """Copies a trace, which records what was typed and sent, without its secrets."""
    with zipfile.ZipFile(source) as trace, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as masked:
        for name in trace.namelist():
            masked.writestr(name, secrets.mask_bytes(trace.read(name)))
