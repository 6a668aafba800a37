"""The report for a terminal or a log: the worst first, the scorecard last."""

from collections.abc import Iterator
from textwrap import indent

from ratchet_tasks.report import wording
from ratchet_tasks.system.text import count, plain, some
from ratchet_tasks.verdict.report import CaseReport, Report

_STYLES = {"bold": "1", "dim": "2", "fail": "1;31", "pass": "1;32", "incomplete": "1;33"}
_MOST_LISTED = 20
Line = tuple[str, str]


def render(report: Report, *, colour: bool) -> str:
    sections = [
        _violations(report),
        _regressions(report),
        *(_failure(case) for case in report.cases if case.verdict == "fail"),
        _errors(report),
        _changes(report),
        _notes(report),
        _summary(report),
    ]
    paragraphs = ("\n".join(paint(text, style, colour) for style, text in section) for section in sections)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m" if colour and style else plain(text)


def _violations(report: Report) -> Iterator[Line]:
    if report.invariant_load_error:
        yield "fail", "INVARIANTS can't be loaded"
        yield "", indent(report.invariant_load_error, "  ")
    for invariant in report.invariants:
        if invariant.status != "pass":
            state = "violated" if invariant.status == "fail" else invariant.status
            yield "fail", f"INVARIANT {invariant.id} is {state} ({invariant.measure})"
            yield "", indent(invariant.evidence, "  ")


def _regressions(report: Report) -> Iterator[Line]:
    if report.regressions:
        title = count(len(report.regressions), "REGRESSION").upper()
        yield "fail", f"{title} against baseline {report.diff.baseline_run_id}"
        yield from (("", f"  {case_id}") for case_id in report.regressions)


def _failure(case: CaseReport) -> Iterator[Line]:
    yield "fail", f"FAIL {case.id}" + "".join(f" [{mark}]" for mark in wording.marks(case))
    yield "", f"  {case.location}  {case.scenario}"
    yield "", indent(case.reason, "  ")
    if tally := wording.jury_tally(case):
        yield "", f"  {tally}"
    yield from (("", f"  {name.capitalize()}: {path}") for name, path in case.artifacts.items())
    yield from (("dim", f"  Log: {path}") for path in case.logs.values())
    yield from (("dim", f"  Transcript: {vote.transcript}") for vote in case.votes if vote.transcript)
    yield "dim", f"  Again: {wording.rerun_command(case)}"


def _errors(report: Report) -> Iterator[Line]:
    for message, subjects in wording.errors_by_message(report).items():
        yield "incomplete", f"ERROR {some(subjects, 3)}"
        yield "", indent(message, "  ")


def _listed(title: str, ids: list[str]) -> Iterator[Line]:
    if ids:
        yield "bold", f"{title} ({len(ids)})"
        yield from (("", f"  {case_id}") for case_id in ids[:_MOST_LISTED])
    if len(ids) > _MOST_LISTED:
        yield "dim", f"  and {len(ids) - _MOST_LISTED} more; --json has them all"


def _changes(report: Report) -> Iterator[Line]:
    for title, ids in wording.changes(report).items():
        yield from _listed(title, ids)
    yield from _listed("Recorded by hand", [f"{c.id} [manual] {c.verdict}" for c in report.cases if c.manual])
    explained = {error.subject for error in report.errors}
    open_cases = [c for c in report.cases if c.verdict == "unjudged" and c.id not in explained]
    yield from _listed("Unjudged", [f"{case.id}: {case.reason}" for case in open_cases])


def _notes(report: Report) -> Iterator[Line]:
    yield from (("dim", wording.setup(record)) for record in report.setups)
    shown = {error.message for error in report.errors}
    yield from (("dim", f"warning: {warning}") for warning in report.warnings if warning not in shown)


def _summary(report: Report) -> Iterator[Line]:
    if report.cases or report.shard:
        reused = sum(bool(case.reused_from) for case in report.cases)
        yield "", wording.scorecard(report) + (f", {reused} reused" if reused else "")
    for contributor in report.contributors:
        failing = f" ({len(contributor.failing)} failing)" if contributor.failing else ""
        yield "fail" if failing else "", f"  {contributor.id}: {contributor.status}{failing}"
    if report.invariants:
        holding = sum(invariant.status == "pass" for invariant in report.invariants)
        yield "", f"Invariants: {holding} of {len(report.invariants)} hold"
    elif not report.invariants_evaluated:
        yield "dim", "Invariants: not evaluated"
    yield from (("", line) for line in (wording.usage(report), wording.partial(report)) if line)
    errors = f", {count(len(report.errors), 'error')}" if report.errors else ""
    yield report.status, f"{report.status.upper()}{errors}  {report.run_id}"
