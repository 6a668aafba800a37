"""A planned case as a job."""

import os

from ratchet_tasks.judges.job import FEATURE_FILE_VARIABLE, Job
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.agenda import Agenda
from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import Deterministic, LlmJudge
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE


def setup_artifacts(of_run: Artifacts, setup: SetupSpec) -> Artifacts:
    return of_run.below("setups", setup.name)


def make_job(agenda: Agenda, item: Planned, of_run: Artifacts) -> Job:
    binding, setup, config = item.binding, agenda.setup_of(item), agenda.suite.config
    assert binding is not None and setup is not None
    seating = feature_file = None
    if isinstance(binding, LlmJudge):
        seating = config.seating(binding, os.environ.get(OVERRIDE_VARIABLE))
    elif isinstance(binding, Deterministic) and FEATURE_FILE_VARIABLE in binding.check.run:
        feature_file = (agenda.project.home / item.case.source).read_bytes()
    return Job(
        case=item.case,
        binding=binding,
        setup=setup,
        rubric=item.rubric,
        timeout_ms=binding.timeout_ms or config.timeout_ms,
        artifacts=of_run.below(item.case.id),
        setup_artifacts=setup_artifacts(of_run, setup),
        alone=binding.exclusive,
        seating=seating,
        feature_file=feature_file,
    )
