"""The graph for doit's commands that only look at it, such as `list`, `info` and `clean`."""

from collections.abc import Callable

from doit.task import Task

from ratchet_tasks.graph.names import Names
from ratchet_tasks.graph.tasks import as_tasks
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.run.planning import make_plan
from ratchet_tasks.run.session import Session
from ratchet_tasks.setups.cache import clear_cache
from ratchet_tasks.steps.whole_run import run_steps
from ratchet_tasks.suite.config import load_config
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.console import exit_status_of
from ratchet_tasks.system.text import plain
from ratchet_tasks.workspace.kept import remove_kept

_GROUP_DOCS = {
    "setup": "warm the setup cache; `doit clean` of this task empties it",
    "case": "judge cases, with their setups",
    "runner": "judge the tests of runners",
    "invariant": "evaluate active invariants",
}


def members(names: Names) -> list[Task]:
    """All that `eval` waits for."""
    project = Project.find()
    session = Session(make_plan(project, Options(project.root), needs_cases=False))
    *tasks, _ = as_tasks(run_steps(session), session, names)
    for task in tasks:
        # An up-to-date check would read the fixtures and touch the cache.
        task.doc, task.uptodate = project.secrets.mask(plain(task.doc)), []
    return tasks


def groups(tasks: list[Task], names: Names, on_failure: Callable[[int], object]) -> list[Task]:
    """`on_failure` gets the exit status of a `clean` that failed."""
    return [
        Task(
            name,
            None,
            task_dep=[task.name for task in tasks if task.subtask_of == name],
            has_subtask=True,
            doc=_GROUP_DOCS[group],
            clean=[(empty_the_cache, [on_failure])] if group == "setup" else [],
        )
        for group, name in names.groups.items()
        if group != "runner" or any(task.subtask_of == name for task in tasks)
    ]


def empty_the_cache(on_failure: Callable[[int], object]) -> None:
    if status := exit_status_of(_clear):
        on_failure(status)


def _clear() -> int:
    project = Project.find()
    clear_cache(project.cache(load_config(project).cache_dir))
    remove_kept(project.root)
    return 0
