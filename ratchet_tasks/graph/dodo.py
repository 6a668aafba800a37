"""What a user's dodo.py imports, and how each doit command comes by our tasks."""

import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import doit
from doit.task import Task

from ratchet_tasks.graph import overview
from ratchet_tasks.graph.adapter import Invocation
from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.graph.proxy import ProxyTasks
from ratchet_tasks.graph.reporting import VerdictReporter, stdout_set_aside
from ratchet_tasks.graph.targets import session_for
from ratchet_tasks.graph.tasks import execute
from ratchet_tasks.plan import flags
from ratchet_tasks.steps.whole_run import EVAL_DOC
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import locale
from ratchet_tasks.system.console import REFUSED, complain, exit_status_of
from ratchet_tasks.system.errors import Refusal, describe
from ratchet_tasks.system.garbage import collected_rarely
from ratchet_tasks.system.text import suggest

# Empty, and the user's to add to: a setting would apply to their tasks too.
DOIT_CONFIG: dict[str, Any] = {}

# doit opens its state file right after importing dodo.py, before it calls any task creator.
if _importing := Invocation.current():
    _importing.defer_state()


def task_eval() -> Any:
    """The other tasks of ratchet are added once the user's are known."""
    call = Invocation.current()
    proxies = ProxyTasks(Path(doit.get_initial_workdir() or Path.cwd()))
    task = proxies.task(EVAL)
    if call:
        call.once_loaded(lambda proceed: _Command(call, proxies, task).carry_out(proceed))
    return task


class _Command:
    """A doit command, once the user's tasks are loaded: it runs our graph, their tasks, or neither."""

    def __init__(self, call: Invocation, proxies: ProxyTasks, eval_task: Task) -> None:
        self._call, self._command, self._proxies, self._eval = call, call.command, proxies, eval_task
        self._theirs: list[Task] = [task for task in self._command.task_list if task is not eval_task]
        taken = {name.partition(":")[0] for task in self._theirs for name in (task.name, *task.targets)}
        self._names = proxies.names = Names(taken)
        self._words: list[str] = list(self._command.sel_tasks or ())

    def carry_out(self, proceed: Callable[[], Any]) -> Any:
        if lost := next((word for word in self._call.assignments if self._names.group_of(word)), None):
            complain(f"doit reads '{lost}' as a variable. Write it as '{lost.replace('=', '%3D')}'.")
            return REFUSED
        if not self._command.execute_tasks:
            return self._exit_status_of(self._show_graph) or proceed()
        if self._names_only_ours() or not (self._theirs or self._words):
            return self._exit_status_of(self._run_alone)
        self._add_proxies()
        return proceed()

    def _exit_status_of(self, work: Callable[[], int]) -> int:
        locale.restart_in_utf8_mode(self._proxies.cwd)
        with collected_rarely():
            return exit_status_of(work, Project.secrets_here)

    def _names_only_ours(self) -> bool:
        takes_value = {f"-{name}" for f in flags.RUN if f.value for name in (f"-{f.long}", f.short)}
        pairs = zip(self._words, ["", *self._words], strict=False)
        targets = [word for word, before in pairs if before not in takes_value and word[:1] != "-"]
        return bool(targets) and all(map(self._names.is_ours, targets))

    def _wanted(self) -> list[str]:
        """Those of our names that the command line or a task of the user's asks for."""
        needs = (
            name for task in self._theirs for name in (*task.task_dep, *task.wild_dep, *task.setup_tasks)
        )
        return [name for name in dict.fromkeys([*self._words, *needs]) if self._names.group_of(name)]

    def _run_alone(self) -> int:
        """With no task of the user's involved, the graph runs as `ratchet eval run` runs it."""
        call = self._call
        parser = flags.Parser(prog="doit eval", description=EVAL_DOC)
        parser.add_argument("targets", nargs="*", help="eval, or case:, setup: and invariant: tasks")
        parser.add_flags(flags.RUN)
        typed = vars(parser.parse_intermixed_args(self._words or [EVAL]))
        self._eval.init_options()
        values = self._eval.options | {name: value for name, value in typed.items() if value or value == ""}
        if values["jobs"] is None and call.typed("num_process"):
            values["jobs"] = str(call.typed("num_process"))
        values["fresh"] = bool(values["fresh"] or call.typed("always"))
        session = session_for(values["targets"], flags.to_options(values, self._proxies.cwd), self._names)
        if not call.typed("reporter"):
            return execute(session, self._names)
        kind, file = self._command.reporters[call.typed("reporter")], call.typed("outfile")
        with open(file, "w", encoding="utf-8") if file else stdout_set_aside() as stream:
            return execute(session, self._names, VerdictReporter(kind(stream, {}), session, self._names))

    def _add_proxies(self) -> None:
        proxies, settings = self._proxies, self._call.settings
        proxies.fresh, proxies.keeps_off_stdout = (
            bool(self._call.typed("always")),
            settings["reporter"] == "json",
        )
        tasks = {name: proxies.task(name) for name in self._wanted()}
        if tasks and settings["num_process"]:
            proxies.turns = multiprocessing.Lock()
        if any(task.loader or task.calc_dep for task in self._theirs):
            tasks = self._spare_proxies() | tasks
        # The proxy for a glob has that glob as its name. doit would read a "[" in it as a set of characters.
        for words in (self._command.sel_tasks or [], *(task.wild_dep for task in self._theirs)):
            if any(word in tasks for word in words):
                words[:] = [w.replace("[", "[[]") if w in tasks and "*" in w else w for w in words]
        # Last, so that a failed run keeps plain `doit` from none of the user's tasks.
        self._command.task_list = [*self._theirs, self._eval, *tasks.values()]

    def _spare_proxies(self) -> dict[str, Task]:
        """For dependencies that come to light later. Plain `doit` runs them all, so `eval` stands in."""
        names = list(self._names.groups.values())
        with suppress(Refusal, OSError):
            names += [task.name for task in overview.members(self._names) if task.subtask_of]
        return {n: self._proxies.task(n) if self._words else Task(n, None, task_dep=[EVAL]) for n in names}

    def _show_graph(self) -> int:
        command, names = self._command, self._names
        named = [word for word in self._call.arguments if names.is_ours(word)]
        if named and command.get_name() == "ignore":
            raise Refusal(
                f"`doit ignore` would leave {named[0]} unchecked and green. Use @skip or eval.skip."
            )
        members: list[Task] = []
        try:
            # Emptying the cache needs no cases, and reading them takes long just after it was emptied.
            only_cleans = command.get_name() == "clean" and self._call.arguments == [names.groups["setup"]]
            members = [] if only_cleans else overview.members(names)
        except (Refusal, OSError) as fault:
            # A broken suite must not keep doit from the user's own tasks.
            if named or command.get_name() == "list":
                complain(describe(fault), Project.secrets_here())
        self._eval.task_dep = [task.name for task in members]
        groups = overview.groups(members, names, sys.exit if named else lambda _: None)
        ours = {task.name: task for task in (self._eval, *members, *groups)}
        for word in named:
            if command.get_name() == "clean" and word.startswith(f"{names.groups['setup']}:"):
                raise Refusal(f"The cache is emptied as a whole: `doit clean {names.groups['setup']}`.")
            if word not in ours and "*" not in word:
                raise Refusal(f"No task is named '{word}'.{suggest(word, ours)}")
        unlisted = [Task(name, None) for name in self._wanted() if name not in ours and "*" not in name]
        command.task_list = [*self._theirs, *ours.values(), *unlisted]
        if named and named == self._call.arguments:
            self._call.keep_no_state()
        return 0
