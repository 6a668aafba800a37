"""All that ratchet uses of doit beyond its documented interface. This is why doit's version is pinned."""

import inspect
import sys
import threading
from collections.abc import Callable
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


class _Runner(MThreadRunner):  # type: ignore[misc]
    """doit's thread runner, where a task gets a thread only when what it needs is free.

    A thread asks doit for its next task itself. Going through the main thread would leave its core idle.
    """

    waiting: WaitingTasks

    def run_tasks(self, task_dispatcher: Any) -> None:
        self._run_tasks_init(task_dispatcher)
        self._turn, self._faults = threading.Condition(), list[BaseException]()
        threads = [self.Child(target=self._work) for _ in range(self.num_process)]
        for thread in threads:
            thread.start()
        for thread in threads:
            # Only the main thread runs the handler of a signal that another took, so it must wake often.
            while thread.is_alive() and not self._faults:
                thread.join(_WAKE_SECONDS)
        if self._faults:
            raise self._faults[0]

    def _work(self) -> None:
        try:
            node = None
            while node := self._next(node):
                self.execute_task(node.task)
        except BaseException as fault:
            self._faults.append(fault)

    def _next(self, done: Any) -> Any:
        """Tells doit of the finished task, and waits for one that may start. Both are doit's nodes."""
        with self._turn:
            if done:
                self.process_task_result(done, None)
                self.waiting.finish(done.task.name)
            while True:
                while (job := self.get_next_job(done)) and not isinstance(job, JobHold):
                    self.waiting.add(job.name)
                    done = None
                name, done = self.waiting.admit(), None
                if name or job is None:
                    # Another task may be free to start too, or all are done.
                    self._turn.notify()
                    return name and self.task_dispatcher.nodes[name]
                self._turn.wait()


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
