"""A run's steps as doit tasks, and running them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from doit.task import Task

from ratchet_tasks.graph.adapter import Call, run_on_threads
from ratchet_tasks.graph.names import Names
from ratchet_tasks.graph.waiting import WaitingTasks
from ratchet_tasks.run.session import Session, explain
from ratchet_tasks.steps.step import Step
from ratchet_tasks.steps.whole_run import run_steps
from ratchet_tasks.system.errors import Cancelled, Unavailable
from ratchet_tasks.verdict.run import Problem


def as_tasks(steps: list[Step], session: Session, names: Names) -> list[Task]:
    name_of = {step: names.task(step.kind, step.subject) for step in steps}

    def guarded(name: str, work: Callable[[], bool | None]) -> bool:
        """An exception would end the graph without its last task, so it becomes an error of the run."""
        try:
            return bool(work())
        except Cancelled:
            return False
        except Exception as error:
            session.emit(Problem(name, explain(error)))
            return False

    return [
        Task(
            name,
            [Call(partial(guarded, name, step.action))] if step.action else None,
            task_dep=[name_of[earlier] for earlier in step.after],
            uptodate=[partial(guarded, name, step.is_current)] if step.is_current else [],
            doc=step.doc,
            subtask_of=names.groups.get(step.kind),
        )
        for step, name in name_of.items()
    ]


def execute(session: Session, names: Names | None = None, reporter: Any = None) -> int:
    """Run the session's graph, and return the exit status."""
    with session.cancel.on_signals():
        try:
            steps = run_steps(session)
            tasks = as_tasks(steps, session, names or Names())
            needs = {task.name: step.need for task, step in zip(tasks, steps, strict=True)}
            run_on_threads(tasks, WaitingTasks(needs, session.connect()), reporter)
        finally:
            session.close()
    if session.exit_status is None:
        raise Unavailable(session.ledger.run.errors[-1].message)
    return session.exit_status
