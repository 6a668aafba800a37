"""ratchet's tasks among the user's own. Each runs its part of the graph in a child process.

There it has a main thread for its signals, and ends only the processes that its own commands started.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import msgspec
from doit.exceptions import TaskFailed
from doit.task import Task

from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.graph.targets import session_for
from ratchet_tasks.graph.tasks import execute
from ratchet_tasks.plan import flags
from ratchet_tasks.steps.whole_run import EVAL_DOC
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.console import ERR, exit_status_of
from ratchet_tasks.system.python import module_command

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


class ProxyTasks(msgspec.Struct):
    """The maker of those tasks. doit pickles it for its own processes.

    They take `turns`, since neither of two runs at once would know that its cases had neighbours.
    """

    cwd: Path
    names: Names = msgspec.field(default_factory=Names)
    fresh: bool = False
    keeps_off_stdout: bool = False
    turns: AbstractContextManager[object] = msgspec.field(default_factory=nullcontext)

    def task(self, target: str) -> Task:
        doc = EVAL_DOC if target == EVAL else ""
        return Task(target, [self._run], params=_PARAMS, doc=doc, io={"capture": False}, verbosity=0)

    def _run(self, task: Task) -> TaskFailed | None:
        values = task.options | {"fresh": task.options["fresh"] or self.fresh}
        argv, env = module_command(__name__, os.environ)
        sys.stdout.flush()
        with self.turns:
            child = subprocess.Popen(
                argv, env=env, stdin=subprocess.PIPE, stdout=ERR if self.keeps_off_stdout else None
            )
            assert child.stdin is not None
            # If doit is interrupted, this closes the child's stdin and waits while it stores its run.
            atexit.register(child.communicate)
            pickle.dump((task.name, values, self.cwd, self.names, dict(os.environb)), child.stdin)
            child.stdin.flush()
            status = child.wait()
            atexit.unregister(child.communicate)
        if status > 128:
            # An interruption ends doit too, whatever --continue says.
            raise SystemExit(status)
        return TaskFailed(f"{task.name} ended with status {status}") if status else None


def _serve() -> int:
    target, values, cwd, names, environment = pickle.load(sys.stdin.buffer)
    os.environb.clear()
    os.environb.update(environment)
    session = session_for([target], flags.to_options(values, cwd), names)

    def stop_with_doit() -> None:
        os.read(sys.stdin.fileno(), 1)
        if not session.cancel.signal:
            session.cancel.set(signal.SIGTERM)

    threading.Thread(target=stop_with_doit, daemon=True).start()
    return execute(session, names)


if __name__ == "__main__":
    sys.exit(exit_status_of(_serve, Project.secrets_here))
