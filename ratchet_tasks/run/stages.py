"""The stages of a run, as the steps that doit schedules."""

from functools import partial

from ratchet_tasks.judges.job import Need
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.case_steps import case_step
from ratchet_tasks.run.confirm import Confirmation
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.planning import Part
from ratchet_tasks.run.probe import cases_by_pattern, probe
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.run.session import Session, explain
from ratchet_tasks.run.step import Step
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.suite.bindings import LlmJudge, NamedTests
from ratchet_tasks.suite.manifest import Invariant
from ratchet_tasks.system.errors import Cancelled
from ratchet_tasks.verdict.case_id import all_tests_id
from ratchet_tasks.verdict.named_tests import judge_by_tests
from ratchet_tasks.verdict.run import InvariantOutcome

EVAL_DOC = "judge every case, store the run, and print the scorecard"


def run_steps(session: Session) -> list[Step]:
    """Every step of a run. Of two that could start, the earlier in this list does."""
    steps = [Step("start", "", [], session.start)]
    steps += judging_steps(session, session.plan.own, after=steps[0])
    # One after another: invariants share the project root, and the manifest's order may matter.
    for invariant in session.plan.invariants:
        action, doc = partial(_evaluate, session, invariant), invariant.description or invariant.kind
        steps.append(Step("invariant", invariant.id, [steps[-1]], action, Need.MACHINE, doc=doc))
    return [*steps, Step("eval", "", [steps[-1]], session.finish, doc=EVAL_DOC)]


def judging_steps(session: Session, part: Part, after: Step) -> list[Step]:
    """The steps that judge one suite on one tree. The last of them waits for all the others."""
    dispatcher = Dispatcher(session, part)
    step, reuse, confirmation = dispatcher.step, Reuse(dispatcher), Confirmation(dispatcher)
    patterns = cases_by_pattern(part.planned)
    confirmation.setups_in_use |= {setup for cases in patterns if (setup := part.setup_of(cases[0]))}

    steps = [read := step("read", "", [after], dispatcher.read_sources)]
    steps += [step("case", i.case.id, [read], doc=i.case.scenario) for i in part.planned if i.preset]
    for setup, work in _by_setup(part).items():
        steps += _steps_on(setup, work, read, dispatcher, reuse, confirmation)
    steps.append(step("confirm", "", list(steps), confirmation.confirm_failures, Need.MACHINE))
    steps += _judged_by_tests(dispatcher, after=steps[-1])
    for cases in patterns:
        steps.append(
            step("probe", cases[0].case.id, [steps[-1]], partial(probe, dispatcher, cases), Need.MACHINE)
        )
    return [*steps, step("remember", "", [steps[-1]], reuse.remember_passes)]


def _by_setup(part: Part) -> dict[SetupSpec, list[Planned | PlannedRunner]]:
    """Setups with a jury come first, since votes take longest and need no core."""
    groups: dict[SetupSpec, list[Planned | PlannedRunner]] = {setup: [] for setup in part.extra_setups}
    for item in sorted(
        part.work(), key=lambda item: bool(item.preset) or not isinstance(item.binding, LlmJudge)
    ):
        if setup := part.setup_of(item):
            groups.setdefault(setup, []).append(item)
    return groups


def _steps_on(
    setup: SetupSpec,
    work: list[Planned | PlannedRunner],
    after: Step,
    dispatcher: Dispatcher,
    reuse: Reuse,
    confirmation: Confirmation,
) -> list[Step]:
    """A setup, its cases, and the release of its disk space."""
    reusable = any(isinstance(i.binding, LlmJudge) or (i.binding and i.binding.hermetic) for i in work)
    steps = [ready := dispatcher.setup_step(setup, after, identified=reusable)]
    for item in work:
        if isinstance(item, PlannedRunner):
            from ratchet_tasks.run.runner_steps import RunnerSteps

            steps += RunnerSteps(dispatcher, item, reuse, confirmation).steps(ready)
        elif isinstance(item.binding, LlmJudge):
            from ratchet_tasks.run.jury_steps import JuryCase

            steps += JuryCase(dispatcher, item, reuse, confirmation).steps(ready)
        else:
            steps.append(case_step(dispatcher, item, ready, reuse, confirmation))

    def release() -> None:
        if setup not in confirmation.setups_in_use:
            dispatcher.release(setup)

    return [*steps, dispatcher.step("release", setup.name, list(steps), release)]


def _judged_by_tests(dispatcher: Dispatcher, after: Step) -> list[Step]:
    """The scenarios of `kind: tests`, and a last step that waits for them all."""

    def judge(case_id: str, globs: list[str]) -> None:
        dispatcher.session.cancel.check()
        unstarted = {all_tests_id(r.name): r.preset for r in dispatcher.part.runners if r.preset}
        dispatcher.conclude({case_id: judge_by_tests(globs, dispatcher.test_outcomes | unstarted)})

    steps = [
        dispatcher.step(
            "case", i.case.id, [after], partial(judge, i.case.id, i.binding.tests), doc=i.case.scenario
        )
        for i in dispatcher.part.planned
        if isinstance(i.binding, NamedTests) and not i.preset
    ]
    return [*steps, dispatcher.step("named", "", list(steps))] if steps else []


def _evaluate(session: Session, invariant: Invariant) -> None:
    from ratchet_tasks.invariants import gate
    from ratchet_tasks.invariants.context import Context

    plan, artifacts = session.plan, session.artifacts.below("invariants", invariant.id)
    limit = invariant.timeout_ms or plan.config.timeout_ms
    run, reference = session.ledger.run, plan.own.reference
    context = Context(
        plan.project, plan.config, run, reference, lambda: session.local.host, artifacts, limit, plan.jobs
    )
    # The run says whether the tree was dirty before an invariant's command wrote to it.
    session.reading_commit.join()
    try:
        with session.working(f"invariant:{invariant.id}", notable=True):
            session.emit(gate.evaluate(invariant, context))
    except Cancelled:
        raise
    except Exception as error:
        session.emit(
            InvariantOutcome(invariant.id, invariant.kind, "unevaluable", invariant.kind, explain(error))
        )
