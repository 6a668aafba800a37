"""One start of a project's test runner as a job, and its tests as cases."""

from typing import NamedTuple

from ratchet_tasks.judges.job import JobContext, Judgement
from ratchet_tasks.runners.results import Test
from ratchet_tasks.runners.selection import Selection
from ratchet_tasks.runners.start import run_tests
from ratchet_tasks.suite.bindings import Runner
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.verdict.outcome import Outcome, Skip
from ratchet_tasks.verdict.run import CaseRecord

_SKIPPED_BY_CONFIG = "eval.skip: "


class RunnerJudge(NamedTuple):
    """Starts a runner once, for the selected tests."""

    name: str
    runner: Runner
    selection: Selection

    def judge(self, context: JobContext) -> Judgement:
        observer = context.observer
        with context.workspace(warm=True) as workspace:
            results = run_tests(
                self.name, self.runner, workspace, self.selection, observer.on_tests, observer.should_stop
            )
        judgement = Judgement(results=results)
        for done in results.finished:
            judgement.logs = context.job.artifacts.keep_logs(done.streams)
        results.finished = []
        return judgement


def record_of(case_id: str, test: Test, binding_hash: str | None) -> CaseRecord:
    return CaseRecord(
        id=case_id,
        feature=test.feature or test.file,
        scenario=test.name,
        source=test.file,
        steps=test.steps,
        binding_kind="runner",
        line=test.line,
        tags=test.tags,
        clause_count=0,
        scenario_hash=fingerprint(test.steps)[:16] if test.steps else "",
        binding_hash=binding_hash,
    )


def outcome_of(test: Test) -> Outcome:
    outcome = Outcome(
        test.verdict, test.message, "judged", duration_ms=test.duration_ms, failure=test.failure
    )
    if test.verdict == "skipped" and test.message.startswith(_SKIPPED_BY_CONFIG):
        outcome.skip = Skip("config", test.message.removeprefix(_SKIPPED_BY_CONFIG))
        outcome.reason = f"Skipped: matches the eval.skip pattern '{outcome.skip.detail}'."
    elif test.verdict == "skipped":
        outcome.skip = Skip("runner", test.message)
        outcome.reason = (
            f"Skipped by its runner: {test.message}" if test.message else "Skipped by its runner."
        )
    return outcome
