"""The doit command that is loading the user's dodo.py. All use of doit's internals for that is here.

doit tells a task creator neither which command runs nor which tasks were named, and its settings are
global. Both matter here: our tasks need threads and no state file, and the user's must run as before.
"""

import inspect
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, NamedTuple

import doit
from doit import doit_cmd
from doit.cmd_base import DoitCmdBase
from doit.dependency import Dependency


class _StateOnDemand:
    """doit's state, whose file is opened, and so made and locked, only when something asks for it."""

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


class Invocation(NamedTuple):
    command: Any
    settings: Any
    arguments: list[str]

    @property
    def cwd(self) -> Path:
        return Path(doit.get_initial_workdir() or Path.cwd())

    @property
    def assignments(self) -> list[str]:
        """The words with a `=`, which doit has taken off the command line as its variables."""
        return [f"{name}={value}" for name, value in (doit_cmd._CMDLINE_VARS or {}).items()]

    def typed(self, setting: str) -> Any:
        """The setting, if the command line gave it. The user's configuration is meant for their own tasks."""
        return self.settings[setting] if setting in self.settings._non_default_keys else None

    def defer_state(self) -> None:
        if self.command.dep_manager is None:
            self.command.dep_manager = _StateOnDemand(self.command, self.settings)

    def once_loaded(self, step_in: Callable[[Callable[[], Any]], Any]) -> None:
        """When all tasks are loaded, `step_in` is called in place of the command, which it may go on with."""
        execute = self.command._execute
        # doit picks the arguments by the signature, which `wraps` keeps.
        self.command._execute = wraps(execute)(lambda **options: step_in(lambda: execute(**options)))


def current() -> Invocation | None:
    frame = inspect.currentframe()
    while frame and frame.f_code is not DoitCmdBase.execute.__code__:
        frame = frame.f_back
    return frame and Invocation(*(frame.f_locals[name] for name in ("self", "params", "args")))
