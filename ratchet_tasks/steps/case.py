"""A planned case as a job, and the step of a case that this one job decides."""

import os
from functools import partial

from msgspec.structs import replace

from ratchet_tasks.judges.command import CommandJudge
from ratchet_tasks.judges.job import FEATURE_FILE_VARIABLE, Job
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.confirm import Confirmation
from ratchet_tasks.run.dispatch import Dispatcher
from ratchet_tasks.run.reuse import Reuse
from ratchet_tasks.steps.step import Step
from ratchet_tasks.suite.bindings import Deterministic, LlmJudge, Web
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE


def case_job(dispatcher: Dispatcher, item: Planned) -> Job:
    """For a jury, the job that gathers its evidence."""
    case, binding = item.case, item.binding
    if isinstance(binding, Web):
        from ratchet_tasks.judges.web.judge import WebJudge

        return dispatcher.job(case.id, WebJudge(binding), binding, [case])
    if isinstance(binding, LlmJudge):
        from ratchet_tasks.judges.jury import EvidenceJudge

        seating = dispatcher.part.suite.config.seating(binding, os.environ.get(OVERRIDE_VARIABLE))
        job = dispatcher.job(case.id, EvidenceJudge(binding, seating), binding, [case])
        return replace(job, rubric=item.rubric)
    assert isinstance(binding, Deterministic)
    job = dispatcher.job(case.id, CommandJudge(binding.check), binding, [case])
    if FEATURE_FILE_VARIABLE in binding.check.run:
        return replace(job, feature_file=(dispatcher.part.suite.project.home / case.source).read_bytes())
    return job


def case_step(
    dispatcher: Dispatcher, item: Planned, setup: Step, reuse: Reuse, confirmation: Confirmation
) -> Step:
    job = case_job(dispatcher, item)

    def is_current() -> bool:
        if passed := reuse.earlier_pass(job):
            dispatcher.conclude({job.name: passed})
        return passed is not None

    action = partial(confirmation.early_stop.unless_stopped, partial(confirmation.judge, job))
    check = is_current if job.binding.hermetic else None
    return Step("case", job.name, [setup], action, job.need, check, item.case.scenario)
