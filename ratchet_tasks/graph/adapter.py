"""All that ratchet uses of doit beyond its documented interface. This is why doit's version is pinned."""

import inspect
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any

from doit.action import BaseAction
from doit.control import TaskControl
from doit.dependency import Dependency, JsonDB
from doit.reporter import ZeroReporter
from doit.runner import JobHold, MThreadRunner
from doit.task import Task

from ratchet_tasks.graph.waiting import WaitingTasks

_WAKE_SECONDS = 0.1


class Call(BaseAction):  # type: ignore[misc]
    """A Python action that leaves `sys.stdout` alone, and spares doit inspecting it for every case."""

    out = err = result = None

    def __init__(self, function: Callable[[], object]) -> None:
        self._function = function
        self.values: dict[str, object] = {}

    def execute(self, out: object = None, err: object = None) -> None:
        self._function()


class _NoStateFile(JsonDB):  # type: ignore[misc]
    """doit's state, in memory. Its files lose one of two runs at once, and outlive a kill."""

    def __init__(self, name: str, **_: object) -> None:
        self.name = name
        self._db: dict[str, object] = {}

    def dump(self) -> None:
        """Nothing is kept."""


class _PollingQueue(queue.SimpleQueue[Any]):
    """A queue that wakes the main thread often: only it runs the handler of a signal that another took."""

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        pause = _WAKE_SECONDS if threading.current_thread() is threading.main_thread() else None
        while True:
            with suppress(queue.Empty):
                return super().get(timeout=pause)


class _Runner(MThreadRunner):  # type: ignore[misc]
    """doit's thread runner, where a task gets a thread only when what it needs is free."""

    Queue = _PollingQueue
    waiting: WaitingTasks

    def get_next_job(self, completed: Any) -> Any:
        if completed:
            self.waiting.finish(completed.task.name)
        while (job := super().get_next_job(completed)) and not isinstance(job, JobHold):
            self.waiting.add(job.name, job)
            completed = None
        admitted = self.waiting.admit()
        if admitted and job:
            # doit has counted this thread as idle.
            self.free_proc -= 1
        return admitted or job


def run_on_threads(tasks: list[Task], waiting: WaitingTasks, reporter: Any) -> None:
    control = TaskControl(tasks)
    control.process(None)
    state, reporter = Dependency(_NoStateFile, "memory"), reporter or ZeroReporter(sys.stderr, {})
    runner = _Runner(state, reporter, num_process=waiting.threads)
    runner.waiting = waiting
    runner.run_all(control.task_dispatcher())


class _StateOnDemand:
    """doit's state, whose file is opened, and so made and locked, only when a task of the user's needs it."""

    def __init__(self, command: Any, settings: Any) -> None:
        self._command, self._settings = command, settings

    @cached_property
    def _state(self) -> Any:
        command, settings = self._command, self._settings
        return Dependency(
            command._backends[settings["backend"]],
            settings["dep_file"],
            checker_cls=command.get_checker_cls(settings["check_file_uptodate"]),
            codec_cls=command.get_codec_cls(settings["codec_cls"]),
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)

    def close(self) -> None:
        if "_state" in vars(self):
            self._state.close()


class Invocation:
    """The doit command that is loading the user's dodo.py. doit tells a task creator nothing about it."""

    def __init__(self, command: Any, settings: Any, arguments: list[str]) -> None:
        self.command, self.settings, self.arguments = command, settings, arguments

    @classmethod
    def current(cls) -> "Invocation | None":
        from doit.cmd_base import DoitCmdBase

        frame = inspect.currentframe()
        while frame and frame.f_code is not DoitCmdBase.execute.__code__:
            frame = frame.f_back
        return frame and cls(*(frame.f_locals[name] for name in ("self", "params", "args")))

    @property
    def assignments(self) -> list[str]:
        """The words with a `=`, which doit has taken off the command line as its variables."""
        from doit import doit_cmd

        return [f"{name}={value}" for name, value in (doit_cmd._CMDLINE_VARS or {}).items()]

    def typed(self, setting: str) -> Any:
        """The setting, if the command line gave it. The user's configuration is meant for their own tasks."""
        return self.settings[setting] if setting in self.settings._non_default_keys else None

    def defer_state(self) -> None:
        if self.command.dep_manager is None:
            self.command.dep_manager = _StateOnDemand(self.command, self.settings)

    def keep_no_state(self) -> None:
        self.command.dep_manager = Dependency(_NoStateFile, "memory")

    def once_loaded(self, step_in: Callable[[Callable[[], Any]], Any]) -> None:
        """When all tasks are loaded, `step_in` is called in place of the command, which it may go on with."""
        execute = self.command._execute
        # doit picks the arguments by the signature, which `wraps` keeps.
        self.command._execute = wraps(execute)(lambda **options: step_in(lambda: execute(**options)))
