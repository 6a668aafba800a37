"""`eval shell`."""

import os
import signal
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

from ratchet_tasks.plan.flags import Options
from ratchet_tasks.report import wording
from ratchet_tasks.run.agenda import make_agenda
from ratchet_tasks.run.jobs import make_job
from ratchet_tasks.run.stage import Stage
from ratchet_tasks.setups.sources import MissingFixture
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import Deterministic
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.console import ERR, complain, show
from ratchet_tasks.system.errors import Cancelled, Refusal
from ratchet_tasks.system.orphans import terminate_marked
from ratchet_tasks.system.text import plain, some
from ratchet_tasks.verdict.run import CONTRIBUTORS


def shell(arguments: Namespace) -> int:
    options = Options(
        Path.cwd(),
        case=[arguments.id],
        gate=",".join(CONTRIBUTORS),
        include_skipped=True,
        fresh=arguments.fresh,
    )
    agenda = make_agenda(Project.find(), options)
    if len(agenda.planned) > 1:
        raise Refusal(f"'{arguments.id}' matches {some([i.case.id for i in agenda.planned])}. Name one.")
    if settled := agenda.planned[0].settled:
        raise Refusal(f"{agenda.planned[0].case.id} has no working copy: {settled.reason}")
    cancel = Cancel()
    stage = Stage(agenda, cancel, local=True)
    with cancel.on_signals():
        stage.open()
        try:
            bench, sources = stage.bench(), stage.sources()
            logs = Artifacts(tempfile.mkdtemp(dir=bench.host.scratch.folder), "logs")
            job = make_job(agenda, agenda.planned[0], logs)
            bench.prepare(job.setup, sources.before_setup(job.setup), logs)
            for record in bench.new_records():
                show(ERR, plain(wording.setup(record)) + "\n")
                if record.failure:
                    complain(f"The setup failed: {record.failure}")
                    return 1
            with bench.context(job, sources.overlay(job.binding)).workspace() as workspace:
                check = (
                    f"\nIts check: {job.binding.check.run}" if isinstance(job.binding, Deterministic) else ""
                )
                note = f"A fresh working copy of {job.case.id}. It is removed when you exit.{check}\n"
                show(ERR, bench.host.secrets.mask(plain(note)))
                return _interact(workspace.folder, workspace.env, bench.host.scratch.marker, cancel)
        except MissingFixture as missing:
            raise Refusal(str(missing)) from None
        except Cancelled:
            return 128 + cancel.signal
        finally:
            stage.close()


def _interact(folder: str, env: dict[str, str], marker: str, cancel: Cancel) -> int:
    # Ctrl-C is the shell's to handle.
    signal.signal(signal.SIGINT, lambda *_: None)
    child = subprocess.Popen(
        [os.environ.get("SHELL") or "bash"], cwd=folder, env=env | {"PWD": folder, marker: "0"}
    )
    try:
        while child.poll() is None:
            cancel.sleep(0.05)
    finally:
        terminate_marked(marker)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode
