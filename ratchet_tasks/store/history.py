"""Looking back over stored runs, and removing old ones."""

from collections.abc import Iterator
from contextlib import suppress

from ratchet_tasks.store.baselines import holding_baseline, load_baseline, promoted_id
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.baseline import Reference
from ratchet_tasks.verdict.report import Report, build_report


def report_of(project: Project, typed: str) -> Report:
    run = Runs(project).load(typed)
    return build_report(run, load_baseline(project, run.policy))


def past_reports(project: Project, before: str | None = None) -> Iterator[tuple[str, Report | Refusal]]:
    """Newest first, each read only when it is asked for."""
    runs = Runs(project)
    references: dict[str | None, Reference] = {}
    for run_id in reversed(runs.ids()):
        if before and run_id >= before:
            continue
        try:
            run = runs.load(run_id)
            commit = run.policy.baseline_commit if run.policy else None
            if commit not in references:
                references[commit] = load_baseline(project, run.policy)
            yield run_id, build_report(run, references[commit])
        except Refusal as refusal:
            yield run_id, refusal


def prune(project: Project, keep: int) -> list[str]:
    """Spares the baseline's run, and any that has a manual verdict, is going on, or can't be read."""
    runs, removed = Runs(project), []
    with holding_baseline(project):
        stored, baseline = runs.ids(), promoted_id(project)
        for run_id in stored[: max(len(stored) - keep, 0)]:
            with suppress(Refusal), runs.holding(run_id, patience=0):
                verdicts = runs.load(run_id).verdicts.values()
                if run_id != baseline and all(outcome.source != "manual" for outcome in verdicts):
                    runs.delete(run_id)
                    removed.append(run_id)
    return removed
