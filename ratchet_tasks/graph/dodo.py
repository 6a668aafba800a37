"""What a user's dodo.py imports: the door from the `doit` command to the graph."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from doit.exceptions import TaskFailed
from doit.task import Task

from ratchet_tasks import flags
from ratchet_tasks.graph import invocation
from ratchet_tasks.graph.invocation import Invocation
from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.graph.targets import run_targets
from ratchet_tasks.graph.tasks import EVAL_DOC, build_tasks, group_tasks
from ratchet_tasks.session.agenda import make_agenda
from ratchet_tasks.suite.config import load_config
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.console import complain, exit_status_of
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import star_match
from ratchet_tasks.workspace.cache import clear_cache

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


class _Config(dict[str, Any]):
    """Adds one setting when no task of the user's is involved: doit makes no state file."""

    def items(self) -> Any:
        call = invocation.current()
        lists = call and call.command.get_name() == "list" and not call.settings["status"]
        if call and (lists or call.is_ours(call.arguments)):
            return (dict(super().items()) | {"backend": "sqlite3", "dep_file": ":memory:"}).items()
        return super().items()


DOIT_CONFIG = _Config()


def task_eval() -> Iterator[Task]:
    call = invocation.current()
    if call is None or not call.runs_tasks:
        yield from _graph(call.names if call else Names(), quiet=False)
    elif call.is_ours(words := list(call.command.sel_tasks or ())):
        # doit calls this next. It gets our graph and our threads, and the user's tasks aren't involved.
        call.command._execute = lambda: exit_status_of(partial(_run_alone, call, words))
    else:
        yield from _doors(call)


def _graph(names: Names, *, quiet: bool) -> list[Task]:
    """The graph to look at. A broken suite must not keep doit from the user's own tasks."""
    try:
        project = Project.find()
        tasks = build_tasks(make_agenda(project, flags.Options(project.root), needs_cases=False), names, None)
    except Refusal as refusal:
        if not quiet:
            complain(str(refusal))
        tasks = [Task(EVAL, None, doc=EVAL_DOC)]
    tasks[-1].params = _PARAMS
    return [*tasks, *group_tasks(tasks, names, empty_the_cache)]


def empty_the_cache() -> None:
    if exit_status_of(_clear):
        raise SystemExit(2)


def _clear() -> int:
    project = Project.find()
    clear_cache(project.cache(load_config(project).cache_dir))
    return 0


def _run_alone(call: Invocation, words: list[str]) -> int:
    parser = flags.Parser(prog="doit eval", description=EVAL_DOC)
    parser.add_argument("targets", nargs="*", help="eval, or case:, setup: and invariant: tasks")
    parser.add_flags(flags.RUN)
    values, settings = vars(parser.parse_intermixed_args(words)), call.settings
    values["jobs"] = values["jobs"] or (str(settings["num_process"]) if settings["num_process"] else None)
    values["fresh"] = values["fresh"] or settings["always"]
    chosen = (
        call.command.reporters.get(settings["reporter"]) if "reporter" in settings._non_default_keys else None
    )
    reporter = chosen(sys.stdout, {}) if chosen else None
    return run_targets(
        Project.find(), values["targets"], flags.to_options(values, call.cwd), call.names, reporter
    )


def _doors(call: Invocation) -> Iterator[Task]:
    """Among the user's tasks, each of ours is one step that runs its part of the graph, in any runner."""
    named = call.command.sel_tasks
    ours = [task.name for task in _graph(call.names, quiet=True) if call.names.is_ours(task.name)]
    # A glob becomes a task of its own name too, so that it can fail when it matches nothing.
    unknown = [word for word in named or () if call.names.is_ours(word) and word not in ours]
    for name in dict.fromkeys([EVAL, *ours, *unknown]):
        # Plain `doit` runs every task, and a glob every match. One door then does the work of them all.
        wider = [EVAL] if named is None else [word for word in unknown if star_match(word, name)]
        if wider and name not in wider:
            task = Task(name, None)
            task.task_dep = wider[:1]
            yield task
        else:
            params = _PARAMS if name == EVAL else ()
            yield Task(name, [_door(call, name)], params=params, io={"capture": False}, verbosity=0)


def _door(call: Invocation, target: str) -> Callable[..., TaskFailed | None]:
    names, cwd = call.names, call.cwd

    def run(**values: Any) -> TaskFailed | None:
        sys.stdout.flush()
        status = exit_status_of(
            lambda: run_targets(Project.find(), [target], flags.to_options(values, cwd), names)
        )
        return TaskFailed(f"{target} ended with status {status}") if status else None

    return run
