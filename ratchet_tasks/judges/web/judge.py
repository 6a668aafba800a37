"""Start the application, wait until it is ready, run the spec, and tear it all down."""

import os
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.judges.job import Job, JobContext, Judgement
from ratchet_tasks.judges.web import playwright
from ratchet_tasks.judges.web.ports import listening_ports, own_port
from ratchet_tasks.judges.web.readiness import ReadinessCheck
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import PORT_VARIABLE, Web
from ratchet_tasks.system.process import Process
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Outcome, decided
from ratchet_tasks.workspace.workspace import CopyWorkspace

_EVIDENCE_LIMIT = 6000


class WebJudge(NamedTuple):
    """The judge that runs a Playwright spec against a server that it starts."""

    binding: Web

    def judge(self, context: JobContext) -> Judgement:
        with own_port(self.binding, context.host.cancel.sleep) as port, context.workspace() as workspace:
            workspace.env[PORT_VARIABLE] = str(port)
            return self._judge(context.job, workspace, port)

    def _judge(self, job: Job, workspace: CopyWorkspace, port: int) -> Judgement:
        binding = self.binding
        spec = os.path.realpath(f"{workspace.folder}/{binding.spec}")
        if not os.path.isfile(spec):
            missing = f"the spec {binding.spec} is not a file in the working copy"
            return Judgement({job.case.id: self._outcome(workspace, False, missing)})
        readiness = ReadinessCheck(binding.readiness, port, workspace)
        readiness.refuse_stale_server()
        with workspace.serve(binding.start) as server:
            problem = readiness.wait(server)
            done = None if problem else playwright.run(workspace, spec, self._served_ports(server, port))
            died = server.code
        said = server.result(died or 0)
        if died:
            # A CI job that is cancelled signals every process at once. That is no failure of the server.
            workspace.host.cancel.check()
        if died or problem:
            workspace.blame_full_disk(said)
        if done is None:
            _, _, output = said.summary().partition("\n")
            outcome = self._outcome(workspace, False, problem or "", f"\n{output}".rstrip())
            outcome.failure = "setup"
        else:
            result = playwright.read_result(workspace, spec, done)
            of_server = f"\n\n`start` failed: {said.summary()}" if died else ""
            outcome = self._outcome(workspace, result.passed and not died, result.evidence, of_server)
            outcome.artifacts = _keep_attachments(result.attachments, job.artifacts, workspace.host.secrets)
            if result.flaky and not died:
                outcome.flaky, outcome.error = True, "Flaky: a test passed only when Playwright retried it."
        streams = done.streams if done else {}
        streams |= {"server-stdout": server.stdout, "server-stderr": server.stderr}
        outcome.logs = job.artifacts.keep_logs(streams)
        timed_out = bool(done.overrun) if done else not died
        return Judgement({job.case.id: outcome}, missing_program=said.missing_program, timed_out=timed_out)

    def _outcome(self, workspace: CopyWorkspace, passed: bool, evidence: str, of_server: str = "") -> Outcome:
        masked = workspace.host.secrets.mask(plain(evidence))
        shown = masked[:_EVIDENCE_LIMIT] + ("\n[...]" if len(masked) > _EVIDENCE_LIMIT else "") + of_server
        return decided(f"Playwright spec {self.binding.spec} passes", passed, workspace.relative(shown))

    def _served_ports(self, server: Process, port: int) -> set[int] | None:
        """None when the binding doesn't tell where its server listens."""
        readiness = self.binding.readiness
        return {readiness.port(port), *listening_ports(server.pid)} if readiness.url else None


def _keep_attachments(files: dict[str, str], artifacts: Artifacts, secrets: Secrets) -> dict[str, str]:
    kept = {}
    for name in ("trace", "screenshot"):
        if source := files.get(name):
            with suppress(OSError, zipfile.BadZipFile):
                file, stored = artifacts.place(name + Path(source).suffix)
                if name == "trace":
                    _copy_masked(source, file, secrets)
                else:
                    shutil.copyfile(source, file)
                kept[name] = stored
    return kept


def _copy_masked(source: str, target: str, secrets: Secrets) -> None:
    """Copies a trace, which records what was typed and sent, without its secrets."""
    with zipfile.ZipFile(source) as trace, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as masked:
        for name in trace.namelist():
            masked.writestr(name, secrets.mask_bytes(trace.read(name)))
