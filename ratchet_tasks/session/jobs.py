"""A planned case as a job."""

import os

from ratchet_tasks.judges.job import FEATURE_FILE_VARIABLE, Job
from ratchet_tasks.plan import Planned
from ratchet_tasks.session.agenda import Agenda
from ratchet_tasks.store.artifacts import Artifacts
from ratchet_tasks.suite.bindings import Deterministic, LlmJudge
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE
from ratchet_tasks.workspace.recipe import Recipe


def setup_artifacts(of_run: Artifacts, recipe: Recipe) -> Artifacts:
    return of_run.below("setups", recipe.name)


def make_job(agenda: Agenda, item: Planned, of_run: Artifacts) -> Job:
    binding, recipe, config = item.binding, agenda.recipe_of(item), agenda.suite.config
    assert binding is not None and recipe is not None
    seating = feature_file = None
    if isinstance(binding, LlmJudge):
        seating = config.seating(binding, os.environ.get(OVERRIDE_VARIABLE))
    elif isinstance(binding, Deterministic) and FEATURE_FILE_VARIABLE in binding.check.run:
        feature_file = (agenda.project.home / item.case.source).read_bytes()
    return Job(
        case=item.case,
        binding=binding,
        recipe=recipe,
        rubric=item.rubric,
        timeout_ms=binding.timeout_ms or config.timeout_ms,
        artifacts=of_run.below(item.case.id),
        setup_artifacts=setup_artifacts(of_run, recipe),
        alone=binding.exclusive,
        seating=seating,
        feature_file=feature_file,
    )
