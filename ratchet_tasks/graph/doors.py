"""Among the user's tasks, each of ours is a door: one step that runs its part of the graph."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from doit.exceptions import TaskFailed
from doit.task import Task

from ratchet_tasks.graph import engine
from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.graph.reporting import stdout_set_aside
from ratchet_tasks.graph.targets import run_targets
from ratchet_tasks.graph.tasks import EVAL_DOC
from ratchet_tasks.plan import flags
from ratchet_tasks.system.console import exit_status_of

_LAST_SECONDS = 2
_PARAMS = [
    {
        "name": flag.name,
        "long": flag.long,
        "short": flag.short,
        "type": list if flag.repeatable else str if flag.value else bool,
        "default": flag.default,
        "metavar": flag.value or "",
        "help": flag.help,
    }
    for flag in flags.RUN
]


@dataclass
class Doors:
    """It can be pickled, since doit sends every task to its processes where they aren't forked.

    Doors take `turns`: two graphs at once would be each other's neighbours, and neither would know.
    """

    cwd: Path
    names: Names = field(default_factory=Names)
    fresh: bool = False
    keeps_off_stdout: bool = False
    turns: AbstractContextManager[object] = field(default_factory=nullcontext)

    def task(self, target: str) -> Task:
        doc = EVAL_DOC if target == EVAL else ""
        return Task(target, [self._enter], params=_PARAMS, doc=doc, io={"capture": False}, verbosity=0)

    def _enter(self, task: Task) -> TaskFailed | None:
        values = task.options | {"fresh": task.options["fresh"] or self.fresh}
        sys.stdout.flush()
        with self.turns, stdout_set_aside() if self.keeps_off_stdout else nullcontext():
            status = exit_status_of(
                lambda: run_targets([task.name], flags.to_options(values, self.cwd), self.names)
            )
        if status > 128:
            if multiprocessing.parent_process():
                # We outlived doit's `terminate`, and could wait for ever on a dead sibling's lock.
                signal.alarm(_LAST_SECONDS)
            # An interruption ends doit too, whatever --continue says.
            raise SystemExit(status)
        return TaskFailed(f"{task.name} ended with status {status}") if status else None


@contextmanager
def relaying_signals() -> Iterator[None]:
    """A door on one of doit's threads can set no handler, and would die with its commands left running."""

    def relay(number: int, _: Any) -> None:
        if not engine.interrupt(number):
            signal.signal(number, previous[number])
            signal.raise_signal(number)

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    heeded = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
    previous: dict[int, Any] = {number: signal.signal(number, relay) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
