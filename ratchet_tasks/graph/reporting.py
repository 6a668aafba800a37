"""Serving one of doit's own reporters, as `doit -r` asks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from doit.exceptions import TaskFailed
from doit.task import Task

from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.run.session import Session
from ratchet_tasks.system.console import ERR, OUT
from ratchet_tasks.system.text import some
from ratchet_tasks.verdict.case_id import runner_of


@contextmanager
def stdout_set_aside() -> Iterator[TextIO]:
    """Yields the real stdout. What we print meanwhile goes to stderr."""
    with open(os.dup(OUT), "w", encoding="utf-8") as real:
        os.dup2(ERR, OUT)
        try:
            yield real
        finally:
            os.dup2(real.fileno(), OUT)


class VerdictReporter:
    """A wrapper that tells a reporter each task's verdict. To doit, every task of the graph succeeds."""

    def __init__(self, reporter: Any, session: Session, names: Names) -> None:
        self._reporter, self._session, self._names = reporter, session, names
        self._cases = {names.task("case", item.case.id): item.case.id for item in session.plan.own.planned}
        self._setups = {names.task("setup", s.name): s.name for s in session.plan.own.setups.values()}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)

    def add_success(self, task: Task) -> None:
        outcome = self._session.ledger.run.verdicts.get(self._cases.get(task.name, ""))
        if outcome and outcome.verdict in ("skipped", "unjudged") and not outcome.error:
            self._reporter.skip_ignore(task)
        elif failure := outcome.reason if outcome and outcome.verdict != "pass" else self._failure(task.name):
            self._reporter.add_failure(task, TaskFailed(failure))
        else:
            self._reporter.add_success(task)

    def _failure(self, name: str) -> str | None:
        session, gate = self._session, self._session.ledger.run.invariant_gate
        if name == EVAL and session.exit_status:
            return f"{EVAL} ended with status {session.exit_status}"
        if self._names.group_of(name) == "runner":
            tests, runner = session.ledger.run.verdicts.items(), self._names.member_of(name)
            bad = [
                i
                for i, outcome in tests
                if runner_of(i) == runner and (outcome.verdict == "fail" or outcome.error)
            ]
            return some(bad) or None
        if name in self._setups:
            return session.ledger.setup_failures.get(self._setups[name])
        broken = (outcome for outcome in (gate.outcomes if gate else ()) if outcome.status != "pass")
        return next(
            (o.evidence or o.status for o in broken if self._names.task("invariant", o.id) == name), None
        )
