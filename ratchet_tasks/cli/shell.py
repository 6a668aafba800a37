"""`eval shell`."""

import os
import signal
import subprocess
from argparse import Namespace
from pathlib import Path

from ratchet_tasks.judges.runner import RunnerJudge
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.report import wording
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.planning import make_plan
from ratchet_tasks.run.session import Session
from ratchet_tasks.runners.selection import Selection
from ratchet_tasks.setups.sources import MissingFixture
from ratchet_tasks.steps.case import case_job
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import Deterministic, NamedTests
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
    plan = make_plan(Project.find(), options)
    # A scenario of `kind: tests` opens the copy of its runner.
    found = [
        item for item in plan.own.planned if not isinstance(item.binding, NamedTests)
    ] or plan.own.runners
    if len(found) != 1:
        raise Refusal(
            f"'{arguments.id}' matches {some([item.record().id for item in found]) or 'no copy'}. Name one."
        )
    if (item := found[0]).preset:
        raise Refusal(f"{item.record().id} has no working copy: {item.preset.reason}")
    session = Session(plan)
    with session.cancel.on_signals():
        session.open_machine()
        try:
            return _open_copy(session, item)
        except MissingFixture as missing:
            raise Refusal(str(missing)) from None
        except Cancelled:
            return 128 + session.cancel.signal
        finally:
            session.close()


def _open_copy(session: Session, item: Planned | PlannedRunner) -> int:
    local, dispatcher = session.local, Dispatcher(session, session.plan.own)
    dispatcher.read_sources()
    if isinstance(item, PlannedRunner):
        job = dispatcher.job(item.name, RunnerJudge(item.name, item.binding, Selection()), item.binding, [])
    else:
        job = case_job(dispatcher, item)
    source = dispatcher.sources.before_setup(job.setup)
    if not local.look_up(job.setup, source):
        local.prepare(job.setup, source, Artifacts(local.host.scratch.folder, "logs"))
    for record in session.ledger.run.setups:
        show(ERR, plain(wording.setup(record)) + "\n")
        if record.failure:
            complain(f"The setup failed: {record.failure}")
            return 1
    with local.context(job, dispatcher.sources.overlay(job.binding)).workspace() as workspace:
        check = f"\nIts check: {job.binding.check.run}" if isinstance(job.binding, Deterministic) else ""
        note = f"A fresh working copy of {job.name}. It is removed when you exit.{check}\n"
        show(ERR, local.host.secrets.mask(plain(note)))
        return _interact(workspace.folder, workspace.env, local.host.scratch.marker, session.cancel)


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
