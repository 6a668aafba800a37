"""Running a session's graph on doit's threads."""

import heapq
import queue
import sys
import threading
from contextlib import suppress
from typing import Any

from doit.control import TaskControl
from doit.dependency import Dependency, JsonDB
from doit.reporter import ZeroReporter
from doit.runner import MThreadRunner

from ratchet_tasks.graph.names import Names
from ratchet_tasks.graph.tasks import build_tasks
from ratchet_tasks.run.session import Session
from ratchet_tasks.setups.spec import SetupSpec

_WAKE_SECONDS = 0.1
_running: set[Session] = set()


class _InMemory(JsonDB):  # type: ignore[misc]
    """doit's state files lose one of two runs at once, and outlive a kill. The cache is asked instead."""

    def __init__(self, name: str, **_: object) -> None:
        self.name = name
        self._db: dict[str, object] = {}

    def dump(self) -> None:
        """Nothing is kept."""


class _WakefulQueue(queue.Queue[Any]):
    """Of two signals in quick succession, another thread may take both. Only the main one runs handlers."""

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        pause = _WAKE_SECONDS if threading.current_thread() is threading.main_thread() else None
        while True:
            with suppress(queue.Empty):
                return super().get(timeout=pause)


class _InOrder:
    """doit takes ready tasks as they come, so every setup would be on disk before the first case ran."""

    def __init__(self, names: list[str]) -> None:
        self._ranks = {name: rank for rank, name in enumerate(names)}
        self._heap: list[tuple[int, Any]] = []

    def __len__(self) -> int:
        return len(self._heap)

    def append(self, node: Any) -> None:
        heapq.heappush(self._heap, (self._ranks[node.task.name], node))

    def popleft(self) -> Any:
        return heapq.heappop(self._heap)[1]


class _Runner(MThreadRunner):  # type: ignore[misc]
    Queue = _WakefulQueue


def state_in_memory() -> Any:
    return Dependency(_InMemory, "memory")


def interrupt(signal: int) -> bool:
    """Whether a session was running, on any thread, to take the signal."""
    sessions = list(_running)
    for session in sessions:
        session.cancel.set(signal)
    return bool(sessions)


def execute(
    session: Session,
    names: Names | None = None,
    extra_setups: list[SetupSpec] | None = None,
    reporter: Any = None,
) -> int:
    """Returns the exit status."""
    with session.cancel.on_signals():
        _running.add(session)
        try:
            control = TaskControl(build_tasks(session.agenda, names or Names(), session, extra_setups))
            control.process(None)
            threads = min(session.stage.threads, len(control.tasks))
            runner = _Runner(state_in_memory(), reporter or ZeroReporter(sys.stderr, {}), num_process=threads)
            dispatcher = control.task_dispatcher()
            dispatcher.ready = _InOrder(list(control.tasks))
            runner.run_all(dispatcher)
        finally:
            session.close()
            _running.remove(session)
    assert session.exit_status is not None, "the graph ended without its last task"
    return session.exit_status
