"""The run for what a doit command line names: `eval`, or some cases, setups and invariants."""

from collections.abc import Container

from msgspec.structs import replace

from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.ledger.ledger import Ledger
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.plan.runners import plan_runners
from ratchet_tasks.run.planning import RunPlan, make_plan
from ratchet_tasks.run.session import Session
from ratchet_tasks.suite.manifest import Monotonic
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import may_start_with, star_match, suggest
from ratchet_tasks.verdict.case_id import is_all_tests_id, runner_of
from ratchet_tasks.verdict.measures import NEEDS_VERDICTS
from ratchet_tasks.verdict.run import UNSTORED, Problem, Run


def session_for(targets: list[str], options: Options, names: Names) -> Session:
    if any(target.startswith(names.task("case", "changes/")) for target in targets):
        options = options._replace(changes=options.changes or not (options.change or options.path))
    plan = make_plan(Project.find(), options, needs_cases=EVAL in targets)
    named = _Targets(targets, names, plan)
    plan.own.extra_setups = named.setups
    if EVAL in targets:
        return Session(plan)
    named.narrow(plan)
    return Session(plan, named.part_of)


class _Targets:
    """The cases, tests, setups and invariants of a plan that the command line names."""

    def __init__(self, targets: list[str], names: Names, plan: RunPlan) -> None:
        self._names, own, gate = names, plan.own, plan.run.invariant_gate
        if gate and gate.load_error and "invariant" in map(names.group_of, targets):
            raise Refusal(gate.load_error)
        runners = [runner.name for runner in own.runners if runner.scope]
        of_tests = [
            target
            for target in targets
            if names.group_of(target) == "case"
            and any(may_start_with(names.member_of(target), f"{r}/") for r in runners)
        ]
        self._test_globs = [f"{name}/*" for name in sorted(_matches(targets, names, "runner", runners))]
        self._test_globs += map(names.member_of, of_tests)
        self._case_ids = _matches(targets, names, "case", [i.case.id for i in own.planned], may_miss=of_tests)
        self._invariant_ids = _matches(targets, names, "invariant", [item.id for item in plan.invariants])
        setups = {setup.name: setup for setup in map(own.setup_of, own.work()) if setup}
        self.setups = [setups[name] for name in sorted(_matches(targets, names, "setup", list(setups)))]

    def narrow(self, plan: RunPlan) -> None:
        """To a run that isn't stored, and does only what the targets need."""
        own, run = plan.own, plan.run
        run.run_id, run.invariant_gate = UNSTORED, run.invariant_gate if self._invariant_ids else None
        plan.invariants = [item for item in plan.invariants if item.id in self._invariant_ids]
        measures = {item.measure for item in plan.invariants if isinstance(item, Monotonic)}
        # A runner's tests can be counted only by running them.
        if NEEDS_VERDICTS in measures or (measures and own.runners):
            return
        own.planned = [item for item in own.planned if item.case.id in self._case_ids]
        scope = replace(run.scope, cases=self._test_globs, ids=None if self._test_globs else [])
        skips = [] if plan.options.include_skipped else plan.config.skip
        own.runners = plan_runners(
            list(own.suite.specs.runners.values()), scope, own.planned, skips, run.enabled()
        )
        run.verdicts = own.outcomes_at_start()
        # A count of scenarios needs them all.
        run.cases = run.cases if measures else own.records()

    def part_of(self, ledger: Ledger) -> Run:
        """What is reported of the finished run. Of what was named, anything short of a pass is an error."""
        whole, case_ids, test_globs = ledger.run, self._case_ids, self._test_globs
        named = {
            case_id: outcome
            for case_id, outcome in whole.verdicts.items()
            if case_id in case_ids or (test_globs and runner_of(case_id))
        }
        # Most suites skip some tests, so only one that is named in full is held against the target.
        errors = [
            Problem(case_id, outcome.reason)
            for case_id, outcome in named.items()
            if outcome.verdict in ("unjudged", "skipped") and not outcome.error
            if case_id in case_ids or case_id in test_globs or is_all_tests_id(case_id)
        ]
        errors += [
            Problem(self._names.task("setup", setup.name), failure)
            for setup in self.setups
            if (failure := ledger.setup_failures.get(setup.name))
        ]
        has_cases = named or test_globs
        return replace(
            whole,
            scope=replace(whole.scope, ids=sorted(named), cases=[*whole.scope.cases, *test_globs]),
            cases=[case for case in whole.cases if case.id in named],
            verdicts=named,
            orphans=[],
            gate=[n for n in whole.enabled() if (self._invariant_ids if n == "invariants" else has_cases)],
            errors=whole.errors + errors,
        )


def _matches(
    targets: list[str], names: Names, group: str, members: list[str], may_miss: Container[str] = ()
) -> set[str]:
    tasks = {names.task(group, member): member for member in members}
    matched = set()
    for target in (target for target in targets if names.group_of(target) == group):
        # A group stands for its members, and a fixture for its setups.
        patterns = [target, f"{target}:*"] + ([f"{target}@*"] if group == "setup" else [])
        found = {member for task, member in tasks.items() if any(star_match(p, task) for p in patterns)}
        if not found and target not in may_miss and target != names.groups["setup"]:
            advice = suggest(target, tasks) or " `doit list --all` shows the tasks."
            raise Refusal(f"No task matches '{target}'.{advice}")
        matched |= found
    return matched
