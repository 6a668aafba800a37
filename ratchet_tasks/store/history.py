"""Looking back over stored runs, and removing old ones."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from ratchet_tasks.store import documents
from ratchet_tasks.store.baselines import holding_baseline, load_baseline, promoted_id
from ratchet_tasks.store.runs import SIZE_LIMIT, Runs
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited
from ratchet_tasks.verdict.baseline import Reference
from ratchet_tasks.verdict.history import RunStamp, streaks
from ratchet_tasks.verdict.outcome import Verdict
from ratchet_tasks.verdict.report import Report, build_report
from ratchet_tasks.verdict.shape import Shape

HISTORY_RUNS, HISTORY_BYTES = 100, 100 * MIB


def report_of(project: Project, typed: str) -> Report:
    run = Runs(project).load(typed)
    return build_report(run, load_baseline(project, run.policy))


def past_reports(project: Project, run_ids: Iterable[str]) -> Iterator[tuple[str, Report | Refusal]]:
    """Each is read only when it is asked for."""
    runs = Runs(project)
    references: dict[str | None, Reference] = {}
    for run_id in run_ids:
        try:
            run = runs.load(run_id)
            commit = run.policy.baseline_commit if run.policy else None
            if commit not in references:
                references[commit] = load_baseline(project, run.policy)
            yield run_id, build_report(run, references[commit])
        except Refusal as refusal:
            yield run_id, refusal


class _PastVerdict(Shape):
    """As much of an outcome as a case's history needs."""

    verdict: Verdict
    replaced: "_PastVerdict | None" = None

    def judged(self) -> Verdict:
        return self.replaced.judged() if self.replaced else self.verdict


class _PastRun(RunStamp, kw_only=True):
    """As much of a run as a case's history needs, which is far quicker to read than all of it."""

    verdicts: dict[str, _PastVerdict]


def add_history(report: Report, project: Project) -> None:
    """Gives each case that failed or has an error its verdicts in the earlier runs."""
    erring = {error.subject for error in report.errors}
    cases = {case.id: case for case in report.cases if case.verdict == "fail" or case.id in erring}
    for expectation in report.changed_expectations:
        # A stored verdict is that of the branch's own check, and this failure is of the base's.
        cases.pop(expectation.id, None)
    if not cases:
        return
    stamp = report.stamp
    now = {case.id: (case.replaced or case).verdict for case in cases.values()}
    for case_id, own in streaks(cases, chain([(stamp, now)], _past_verdicts(project, report.run_id))).items():
        if own and own[-1].first != stamp:
            cases[case_id].history = tuple(own)


def _past_verdicts(project: Project, before: str) -> Iterator[tuple[RunStamp, dict[str, Verdict]]]:
    for file in map(Runs(project).file, recent(project, before, HISTORY_RUNS, HISTORY_BYTES)):
        with suppress(Refusal):
            past = documents.decode(read_limited(file, SIZE_LIMIT, file.name), _PastRun, file.name, "")
            stamp = RunStamp(past.run_id, past.created_at, past.commit, past.dirty)
            yield stamp, {case_id: outcome.judged() for case_id, outcome in past.verdicts.items()}


def recent(project: Project, before: str, most: int, room: int) -> Iterator[str]:
    """The ids of the runs before one, newest first, until `room` bytes of them have been given."""
    runs, stored = Runs(project), []
    with suppress(OSError):
        stored = runs.ids()
    for run_id in [run_id for run_id in reversed(stored) if run_id < before][:most]:
        with suppress(OSError):
            room -= runs.file(run_id).stat().st_size
            yield run_id
        if room <= 0:
            return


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
