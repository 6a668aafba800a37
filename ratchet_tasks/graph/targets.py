"""The run for what a doit command line names: `eval`, or some cases, setups and invariants."""

from msgspec.structs import replace

from ratchet_tasks.graph.names import EVAL, Names
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.run.ledger import Ledger
from ratchet_tasks.run.planning import make_plan
from ratchet_tasks.run.session import Session
from ratchet_tasks.suite.manifest import Monotonic
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import star_match, suggest
from ratchet_tasks.verdict.measures import NEEDS_VERDICTS
from ratchet_tasks.verdict.run import UNSTORED, Problem, Run


def session_for(targets: list[str], options: Options, names: Names) -> Session:
    if any(target.startswith(names.task("case", "changes/")) for target in targets):
        options = options._replace(changes=options.changes or not (options.change or options.path))
    plan = make_plan(Project.find(), options, needs_cases=EVAL in targets)
    own, run = plan.own, plan.run
    if (gate := run.invariant_gate) and gate.load_error and "invariant" in map(names.group_of, targets):
        raise Refusal(gate.load_error)
    setups = {setup.name: setup for setup in map(own.setup_of, own.planned) if setup}
    case_ids = _matches(targets, names, "case", [item.case.id for item in own.planned])
    invariant_ids = _matches(targets, names, "invariant", [invariant.id for invariant in plan.invariants])
    own.extra_setups = [setups[name] for name in sorted(_matches(targets, names, "setup", list(setups)))]
    if EVAL in targets:
        return Session(plan)

    plan.invariants = [item for item in plan.invariants if item.id in invariant_ids]
    if not any(isinstance(item, Monotonic) and item.measure == NEEDS_VERDICTS for item in plan.invariants):
        own.planned = [item for item in own.planned if item.case.id in case_ids]
    verdicts = {item.case.id: run.verdicts[item.case.id] for item in own.planned}
    plan.run = replace(
        run, run_id=UNSTORED, verdicts=verdicts, invariant_gate=gate if invariant_ids else None
    )

    def only_the_named(ledger: Ledger) -> Run:
        """Of what was named, anything short of a pass is an error."""
        whole = ledger.run
        named = {case_id: outcome for case_id, outcome in whole.verdicts.items() if case_id in case_ids}
        errors = [
            Problem(i, o.reason)
            for i, o in named.items()
            if o.verdict in ("unjudged", "skipped") and not o.error
        ]
        errors += [
            Problem(names.task("setup", setup.name), failure)
            for setup in own.extra_setups
            if (failure := ledger.setup_failures.get(setup.name))
        ]
        return replace(
            whole,
            scope=replace(whole.scope, ids=sorted(named)),
            cases=[case for case in whole.cases if case.id in named],
            verdicts=named,
            orphans=[],
            gate=[name for name in whole.enabled() if (invariant_ids if name == "invariants" else case_ids)],
            errors=whole.errors + errors,
        )

    return Session(plan, only_the_named)


def _matches(targets: list[str], names: Names, group: str, members: list[str]) -> set[str]:
    tasks = {names.task(group, member): member for member in members}
    matched = set()
    for target in (target for target in targets if names.group_of(target) == group):
        # A group stands for its members, and a fixture for its setups.
        patterns = [target, f"{target}:*"] + ([f"{target}@*"] if group == "setup" else [])
        found = {member for task, member in tasks.items() if any(star_match(p, task) for p in patterns)}
        if not found and target != names.groups["setup"]:
            advice = suggest(target, tasks) or " `doit list --all` shows the tasks."
            raise Refusal(f"No task matches '{target}'.{advice}")
        matched |= found
    return matched
