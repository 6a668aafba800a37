"""Judging the tree for the hook, and its report as findings."""

import re
from collections.abc import Iterator

from ratchet_tasks.cli.hook.memory import Finding
from ratchet_tasks.graph.reporting import stdout_set_aside
from ratchet_tasks.graph.tasks import execute
from ratchet_tasks.plan.flags import Options
from ratchet_tasks.report.sections import sections, tell_group
from ratchet_tasks.run.planning import RunPlan, make_plan
from ratchet_tasks.run.session import Session
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.errors import Refusal, Unavailable
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.report import Report

_BLOCKS, _EXPECTATION_BLOCKS = 3, 1
_LINES = 12
_MOST_PER_SECTION = 100
_LABELS = {
    "expectation": "CHANGED EXPECTATION",
    "invariant": "INVARIANT",
    "regression": "REGRESSION",
    "failure": "FAIL",
    "error": "ERROR",
}
# Addresses, times, run ids and a case's history differ between two runs that show the same thing.
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|\d[\d.]* ?m?s\b|\d{8}T\d{9}Z-\w+|\d\d:\d\d:[\d.,]+|\nHistory: .*")


def judge(project: Project, options: Options, newer_base: str | None) -> tuple[list[Finding], list[str]]:
    """The findings, and the entries of `include` that the run read.

    A tree that passes must pass against `newer_base` too, which may have checks that the older one lacks.
    """
    try:
        plan = _plan(project, options)
    except Refusal as refusal:
        return [
            _finding("ERROR in the suite", project.secrets.mask(str(refusal)), _BLOCKS, is_error=True)
        ], []
    bindings = plan.own.bindings()
    if (
        not bindings
        and not plan.own.runners
        and any(isinstance(i.binding, LlmJudge) for i in plan.own.planned)
    ):
        raise Unavailable("every case needs a model. `ratchet eval run` judges them.")
    report = _run(plan)
    if newer_base and report.status == "pass":
        newer = _plan(project, options._replace(baseline_ref=newer_base))
        if newer.base and (newer.base.cross or newer.base.invariants or _has_excused_a_case(report)):
            report = _run(newer)
    included = {entry for binding in bindings for entry in (*binding.include, *binding.setup_include)}
    files = sorted(entry for entry in included if (project.root / entry).is_file())
    return [] if report.status == "pass" else list(_of_report(report)), files


def _plan(project: Project, options: Options) -> RunPlan:
    plan = make_plan(project, options)
    plan.invariants = [i for i in plan.invariants if not (isinstance(i, Mutation) and i.seeder == "agent")]
    return plan


def _run(plan: RunPlan) -> Report:
    session = Session(plan)
    with stdout_set_aside():
        execute(session)
    if session.cancel.signal or session.report is None:
        raise Unavailable("it was interrupted.")
    return session.report


def _has_excused_a_case(report: Report) -> bool:
    """A known failure, or a new case that is skipped, may pass on a newer base."""
    new = set(report.diff.new_cases)
    return any(case.known or (case.verdict == "skipped" and case.id in new) for case in report.cases)


def _of_report(report: Report) -> Iterator[Finding]:
    for section in sections(report):
        for group in section.groups[:_MOST_PER_SECTION] if section.kind in _LABELS else ():
            entry = tell_group(group, report, _LINES)
            text = "\n".join(filter(None, [entry.text, *entry.diffs, entry.again]))
            blocks = _EXPECTATION_BLOCKS if section.kind == "expectation" else _BLOCKS
            yield _finding(
                f"{_LABELS[section.kind]} {entry.title}", text, blocks, is_error=section.kind == "error"
            )


def _finding(title: str, text: str, blocks: int, *, is_error: bool) -> Finding:
    # The command in `Again:` names the base commit, which may move while the failure stays the same.
    evidence = _INCIDENTAL.sub("", plain(text).rpartition("\nAgain: ")[0] or plain(text))
    return Finding(plain(title), plain(text), digest(evidence.encode()), blocks, is_error)
