"""An agenda as doit tasks: start, then setup:*, case:*, a second run alone, invariant:*, and eval."""

from collections.abc import Callable
from functools import partial

from doit.action import BaseAction
from doit.task import Task

from ratchet_tasks.graph.names import EVAL, SETTLE, START, Names
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.agenda import Agenda
from ratchet_tasks.run.session import Session
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.suite.bindings import LlmJudge

EVAL_DOC = "judge every case, store the run, and print the scorecard"


class _Call(BaseAction):  # type: ignore[misc]
    """A Python action that leaves `sys.stdout` alone, and spares doit inspecting it for every case."""

    out = err = result = None

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function
        self.values: dict[str, object] = {}

    def execute(self, out: object = None, err: object = None) -> None:
        self._function()


def _task(
    name: str,
    after: list[str],
    action: Callable[[], None] | None = None,
    is_current: Callable[[], bool] | None = None,
    **more: object,
) -> Task:
    uptodate = [is_current] if is_current else []
    return Task(name, [_Call(action)] if action else None, task_dep=after, uptodate=uptodate, **more)


def build_tasks(
    agenda: Agenda, names: Names, session: Session | None, extra_setups: list[SetupSpec] | None = None
) -> list[Task]:
    """In the order that doit should take them up. Without a session, the graph can only be looked at."""
    work = session.judging if session else None
    tasks = [_task(START, [], session.start if session else None)]
    setups: dict[str, str] = {}

    def setup_task(setup: SetupSpec) -> str:
        if setup.slot not in setups:
            setups[setup.slot] = name = names.task("setup", setup.name)
            action = partial(work.set_up, setup) if work else None
            is_current = partial(work.setup_is_current, setup) if work and setup.command else None
            doc = setup.command or "copy the files"
            tasks.append(_task(name, [START], action, is_current, doc=doc, subtask_of=names.groups["setup"]))
        return setups[setup.slot]

    cases = []
    for item, setup in _in_working_order(agenda):
        action = partial(work.judge, item) if work and setup else None
        is_current = partial(work.case_is_current, item) if work and setup and work.may_reuse(item) else None
        after = [setup_task(setup) if setup else START]
        cases.append(name := names.task("case", item.case.id))
        tasks.append(
            _task(name, after, action, is_current, doc=item.case.scenario, subtask_of=names.groups["case"])
        )
    for extra in extra_setups or ():
        setup_task(extra)

    tasks.append(_task(SETTLE, [START, *setups.values(), *cases], work.settle if work else None))
    # Each waits for the one before: they share the project root, and a manifest's order may matter.
    for invariant in agenda.invariants:
        action = partial(session.evaluate, invariant) if session else None
        name, doc = names.task("invariant", invariant.id), invariant.description or invariant.kind
        tasks.append(_task(name, [tasks[-1].name], action, doc=doc, subtask_of=names.groups["invariant"]))
    everything = [task.name for task in tasks]
    return [*tasks, _task(EVAL, everything, session.finish if session else None, doc=EVAL_DOC)]


def _in_working_order(agenda: Agenda) -> list[tuple[Planned, SetupSpec | None]]:
    """Juries first, since they take longest and need no core; then setup by setup; exclusive cases last."""

    def rank(pair: tuple[Planned, SetupSpec | None]) -> tuple[bool, bool, str]:
        binding, setup = pair[0].binding, pair[1]
        return (
            bool(binding and binding.exclusive),
            not isinstance(binding, LlmJudge),
            setup.name if setup else "",
        )

    return sorted(((item, agenda.setup_of(item)) for item in agenda.planned), key=rank)
