"""Running a session's graph on doit's threads."""

import sys
from typing import Any

from doit.control import TaskControl
from doit.dependency import Dependency, JsonDB
from doit.reporter import ZeroReporter
from doit.runner import MThreadRunner

from ratchet_tasks.graph.names import Names
from ratchet_tasks.graph.tasks import build_tasks
from ratchet_tasks.session.session import Session
from ratchet_tasks.workspace.recipe import Recipe


class _InMemory(JsonDB):  # type: ignore[misc]
    """doit's state files lose one of two runs at once, and outlive a kill. The cache is asked instead."""

    def __init__(self, name: str, **_: object) -> None:
        self.name = name
        self._db: dict[str, object] = {}

    def dump(self) -> None:
        """Nothing is kept."""


def execute(
    session: Session,
    names: Names | None = None,
    extra_setups: list[Recipe] | None = None,
    reporter: Any = None,
) -> int:
    """Returns the exit status."""
    with session.cancel.on_signals():
        try:
            control = TaskControl(build_tasks(session.agenda, names or Names(), session, extra_setups))
            control.process(None)
            state, reporter = Dependency(_InMemory, "memory"), reporter or ZeroReporter(sys.stderr, {})
            MThreadRunner(state, reporter, num_process=session.stage.threads).run_all(
                control.task_dispatcher()
            )
        finally:
            session.close()
    assert session.exit_status is not None, "the graph ended without its last task"
    return session.exit_status
