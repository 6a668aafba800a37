"""The steps that judge one part of a run: one suite on one tree."""

from functools import partial

from ratchet_tasks.judges.job import Need
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.confirm import Confirmation
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.early_stop import EarlyStop
from ratchet_tasks.run.part import Part
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.run.session import Session
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.steps.case import case_step
from ratchet_tasks.steps.check_hashes import note_check_hashes
from ratchet_tasks.steps.probe import cases_by_pattern, probe
from ratchet_tasks.steps.step import Step
from ratchet_tasks.suite.bindings import LlmJudge, NamedTests
from ratchet_tasks.verdict.case_id import all_tests_id
from ratchet_tasks.verdict.named_tests import judge_by_tests


class PartSteps:
    """One part's steps. `first_tries` judge each case once, and `rest` confirms what they found.

    `of_checks` has the first tries by scenario or runner, and `of_setups` each setup's step and who needs it.
    """

    def __init__(self, session: Session, part: Part, after: Step) -> None:
        self.dispatcher = dispatcher = Dispatcher(session, part)
        self._reuse, self._confirmation = Reuse(dispatcher), Confirmation(dispatcher)
        self._patterns = cases_by_pattern(part.planned)
        self._confirmation.setups_in_use |= {s for cases in self._patterns if (s := part.setup_of(cases[0]))}
        self.of_checks: dict[str, list[Step]] = {}
        self.of_setups: dict[SetupSpec, tuple[Step, list[str]]] = {}
        self.read = read = Step("read", "", [after], dispatcher.read_sources)
        presets = (item.case for item in part.planned if item.preset)
        self.first_tries = [read, *(Step("case", c.id, [read], doc=c.scenario) for c in presets)]
        for setup, work in _by_setup(part).items():
            self.first_tries += self._steps_on(setup, work)
        self._name_after_the_part(self.first_tries)

    def rest(self, after: Step) -> list[Step]:
        """They wait for the first tries and for `after`. The last of them waits for all the others."""
        dispatcher = self.dispatcher
        stop = self._confirmation.early_stop
        confirm = partial(stop.confirm, self._confirmation.confirm_failures)
        steps = [Step("confirm", "", [*self.first_tries, after], confirm, Need.MACHINE)]
        steps += _judged_by_tests(dispatcher, stop, after=steps[-1])
        for cases in self._patterns:
            action = partial(stop.unless_stopped, partial(probe, dispatcher, cases))
            steps.append(Step("probe", cases[0].case.id, [steps[-1]], action, Need.MACHINE))
        steps.append(
            Step("remember", "", [steps[-1]], partial(stop.unless_stopped, self._reuse.remember_passes))
        )
        self._name_after_the_part(steps)
        return steps

    def _name_after_the_part(self, steps: list[Step]) -> None:
        """Only the own part's setups and cases are tasks that users can name."""
        for step in () if self.dispatcher.part.is_own else steps:
            step.kind = f"{self.dispatcher.part.name}-{step.kind}"

    def _steps_on(self, setup: SetupSpec, work: list[Planned | PlannedRunner]) -> list[Step]:
        """A setup, its cases, and the release of its disk space."""
        dispatcher = self.dispatcher
        reusable = any(isinstance(i.binding, LlmJudge) or (i.binding and i.binding.hermetic) for i in work)
        prepare = partial(dispatcher.prepare, setup, identified=reusable)
        look_up = partial(dispatcher.look_up, setup) if setup.command else None
        ready = Step(
            "setup", setup.name, [self.read], prepare, Need.CORE, look_up, setup.command or "copy the files"
        )
        steps = [ready]
        self.of_setups[setup] = ready, [item.name for item in work]
        for item in work:
            self.of_checks[item.name] = self._steps_of(item, ready)
            steps += self.of_checks[item.name]

        def release() -> None:
            if dispatcher.part.is_own:
                note_check_hashes(dispatcher, setup, work)
            if setup not in self._confirmation.setups_in_use and not self._confirmation.early_stop.put_off:
                dispatcher.release(setup)

        return [*steps, Step("release", setup.name, list(steps), release)]

    def _steps_of(self, item: Planned | PlannedRunner, ready: Step) -> list[Step]:
        dispatcher, reuse, confirmation = self.dispatcher, self._reuse, self._confirmation
        if isinstance(item, PlannedRunner):
            from ratchet_tasks.steps.runner import RunnerSteps

            return RunnerSteps(dispatcher, item, reuse, confirmation).steps(ready)
        if isinstance(item.binding, LlmJudge):
            from ratchet_tasks.steps.jury import JuryCase

            return JuryCase(dispatcher, item, reuse, confirmation).steps(ready)
        return [case_step(dispatcher, item, ready, reuse, confirmation)]


def _by_setup(part: Part) -> dict[SetupSpec, list[Planned | PlannedRunner]]:
    """Setups with a jury come first, since votes take longest and need no core."""
    groups: dict[SetupSpec, list[Planned | PlannedRunner]] = {setup: [] for setup in part.extra_setups}
    for item in sorted(
        part.work(), key=lambda item: bool(item.preset) or not isinstance(item.binding, LlmJudge)
    ):
        if setup := part.setup_of(item):
            groups.setdefault(setup, []).append(item)
    return groups


def _judged_by_tests(dispatcher: Dispatcher, stop: EarlyStop, after: Step) -> list[Step]:
    """The scenarios of `kind: tests`, and a last step that waits for them all."""

    def judge(case_id: str, globs: list[str]) -> None:
        dispatcher.session.cancel.check()
        unstarted = {all_tests_id(r.name): r.preset for r in dispatcher.part.runners if r.preset}
        if not stop.is_stopped:
            dispatcher.conclude({case_id: judge_by_tests(globs, dispatcher.test_outcomes | unstarted)})

    steps = [
        Step("case", i.case.id, [after], partial(judge, i.case.id, i.binding.tests), doc=i.case.scenario)
        for i in dispatcher.part.planned
        if isinstance(i.binding, NamedTests) and not i.preset
    ]
    return [*steps, Step("named", "", list(steps))] if steps else []
