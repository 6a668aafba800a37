"""`eval report`, `eval record` and `eval baseline`: the commands on one stored run."""

from argparse import Namespace

from ratchet_tasks.cli.common import answer, options_of
from ratchet_tasks.ledger.publish import publish
from ratchet_tasks.store import baselines
from ratchet_tasks.store.history import report_of
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.outcome import Outcome


def report(arguments: Namespace) -> int:
    if bool(arguments.run) == bool(arguments.named):
        raise Refusal("Name one run, as in `ratchet eval report --run latest`.")
    project = Project.find()
    return publish(report_of(project, arguments.run or arguments.named), project, options_of(arguments))


def record(arguments: Namespace) -> int:
    project = Project.find()
    evidence = project.secrets.mask(plain(arguments.evidence)).strip()
    if arguments.verdict == "fail" and not evidence:
        raise Refusal("A 'fail' verdict needs --evidence that says what you saw.")
    outcome = Outcome(arguments.verdict, evidence, "manual")
    run_id = Runs(project).record(arguments.run, arguments.case, outcome)
    document = {
        "runId": run_id,
        "caseId": arguments.case,
        "verdict": outcome.verdict,
        "source": outcome.source,
    }
    answer(arguments, document, f"Recorded '{outcome.verdict}' for {arguments.case} in run {run_id}.")
    return 0


def baseline(arguments: Namespace) -> int:
    promoted = baselines.promote(Project.find(), arguments.run, force=arguments.force)
    failing = sum(case.verdict == "fail" for case in promoted.cases)
    cases = count(len(promoted.cases), "case") + (f", {failing} failing" if failing else "")
    text = (
        f"The baseline is run {promoted.run_id} ({cases}).\nCommit {baselines.POINTER} and {baselines.CASES}."
    )
    answer(arguments, {"baseline": {"runId": promoted.run_id}}, text)
    return 0
