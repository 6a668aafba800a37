"""Running what a doit command line names: `eval`, or some cases, setups and invariants."""

from collections.abc import Callable
from typing import Any

from ratchet_tasks.graph.engine import execute
from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.graph.reporting import Truthful
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.run.agenda import Agenda, make_agenda
from ratchet_tasks.run.session import Session
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.suite.manifest import Monotonic
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import star_match, suggest
from ratchet_tasks.verdict.measures import NEEDS_VERDICTS
from ratchet_tasks.verdict.run import Problem, Run


def run_targets(
    targets: list[str], options: Options, names: Names, make_reporter: Callable[[], Any] | None = None
) -> int:
    """Returns the exit status."""
    if any(target.startswith(names.task("case", "changes/")) for target in targets):
        options = options._replace(changes=options.changes or not (options.change or options.path))
    agenda = make_agenda(Project.find(), options, needs_cases=EVAL in targets)
    chosen = _Chosen(agenda, names, [target for target in targets if target != EVAL])
    if EVAL in targets:
        session = Session(agenda)
    else:
        chosen.narrow_agenda()
        session = Session(agenda, stored=False)
        session.on_finish = lambda run: chosen.hold_to_account(run, session)
    reporter = Truthful(make_reporter(), session, names) if make_reporter else None
    return execute(session, names, chosen.setups, reporter)


class _Chosen:
    def __init__(self, agenda: Agenda, names: Names, targets: list[str]) -> None:
        self._agenda, self._names, self._targets = agenda, names, targets
        setups = {setup.name: setup for setup in map(agenda.setup_of, agenda.planned) if setup}
        gate = agenda.run.invariant_gate
        if gate and gate.load_error and any(names.group_of(target) == "invariant" for target in targets):
            raise Refusal(gate.load_error)
        self.case_ids = self._match("case", [item.case.id for item in agenda.planned])
        self.invariant_ids = self._match("invariant", [invariant.id for invariant in agenda.invariants])
        self.setups: list[SetupSpec] = [setups[name] for name in sorted(self._match("setup", list(setups)))]

    def _match(self, group: str, members: list[str]) -> set[str]:
        tasks = {self._names.task(group, member): member for member in members}
        matched = set()
        for target in (target for target in self._targets if self._names.group_of(target) == group):
            # A group stands for its members, and a fixture for its setups.
            patterns = [target, f"{target}:*"] + ([f"{target}@*"] if group == "setup" else [])
            found = {member for task, member in tasks.items() if any(star_match(p, task) for p in patterns)}
            if not found and target != self._names.groups["setup"]:
                advice = suggest(target, tasks) or " `doit list --all` shows the tasks."
                raise Refusal(f"No task matches '{target}'.{advice}")
            matched |= found
        return matched

    def narrow_agenda(self) -> None:
        agenda = self._agenda
        agenda.invariants = [item for item in agenda.invariants if item.id in self.invariant_ids]
        if not any(isinstance(i, Monotonic) and i.measure == NEEDS_VERDICTS for i in agenda.invariants):
            agenda.planned = [item for item in agenda.planned if item.case.id in self.case_ids]
        planned = {item.case.id for item in agenda.planned}
        agenda.run.verdicts = {k: outcome for k, outcome in agenda.run.verdicts.items() if k in planned}
        if not agenda.invariants:
            agenda.run.invariant_gate = None

    def hold_to_account(self, run: Run, session: Session) -> None:
        """Leave in the run only what was named, where anything short of a pass is an error."""
        run.cases = [case for case in run.cases if case.id in self.case_ids]
        run.verdicts = {case.id: run.verdicts[case.id] for case in run.cases}
        run.scope.ids, run.orphans = sorted(self.case_ids), []
        wanted = {"invariants": bool(self.invariant_ids)}
        run.gate = [name for name in run.enabled() if wanted.get(name, bool(self.case_ids))]
        for case_id, outcome in run.verdicts.items():
            if outcome.verdict in ("unjudged", "skipped") and not outcome.error:
                run.errors.append(Problem(case_id, outcome.reason))
        for setup in self.setups:
            if failure := session.judging.setup_failure(setup):
                run.errors.append(Problem(self._names.task("setup", setup.name), failure))
