"""The doit command that is loading the user's dodo.py.

doit tells a task creator neither which command runs nor which tasks were named, and its settings are
global. Both matter here: our tasks need threads and no state file, and the user's must run as before.
"""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

import doit
from doit.cmd_base import DoitCmdBase

from ratchet_tasks import flags
from ratchet_tasks.graph.names import Names


class Invocation(NamedTuple):
    command: Any
    settings: Any
    arguments: list[str]

    @property
    def names(self) -> Names:
        return Names(getattr(self.command.loader, "namespace", None) or ())

    @property
    def runs_tasks(self) -> bool:
        return bool(self.command.execute_tasks)

    @property
    def cwd(self) -> Path:
        return Path(doit.get_initial_workdir() or Path.cwd())

    def is_ours(self, words: list[str]) -> bool:
        """Whether the words name our tasks and no others."""
        takes_value = {f"-{name}" for f in flags.RUN if f.value for name in (f"-{f.long}", f.short)}
        is_value = [False, *(word in takes_value for word in words)]
        targets = [word for word, skip in zip(words, is_value, strict=False) if not skip and word[:1] != "-"]
        return bool(targets) and all(map(self.names.is_ours, targets))


def current() -> Invocation | None:
    frame = inspect.currentframe()
    while frame and frame.f_code is not DoitCmdBase.execute.__code__:
        frame = frame.f_back
    return frame and Invocation(*(frame.f_locals[name] for name in ("self", "params", "args")))
