"""The report for a terminal or a log: the worst first, the scorecard last."""

from collections.abc import Iterator

from ratchet_tasks.report import wording
from ratchet_tasks.report.wording import indented
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import UNSTORED

_STYLES = {"bold": "1", "dim": "2", "fail": "1;31", "pass": "1;32", "incomplete": "1;33"}
_MOST_LISTED = 20
Line = tuple[str, str]


def render(report: Report, *, colour: bool) -> str:
    regressions, others = wording.failures(report)
    sections = [
        _violations(report),
        _regressions(report),
        *(_failure(case, report, "fail") for case in [*regressions, *others]),
        *(_failure(case, report, "bold") for case in report.cases if case.known),
        *([("incomplete", f"ERROR {who}"), ("", indented(what))] for who, what in wording.errors(report)),
        _lists(report),
        _notes(report),
        _summary(report),
    ]
    paragraphs = ("\n".join(_paint(text, style, colour) for style, text in section) for section in sections)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m" if colour and style else plain(text)


def _violations(report: Report) -> Iterator[Line]:
    for invariant in wording.broken_invariants(report):
        yield (
            "fail",
            f"INVARIANT {invariant.id} is {wording.invariant_state(invariant)} ({invariant.measure})",
        )
        yield "", indented(wording.invariant_evidence(invariant))


def _regressions(report: Report) -> Iterator[Line]:
    if report.regressions:
        title = count(len(report.regressions), "REGRESSION").upper()
        yield "fail", f"{title} against baseline {report.diff.baseline_run_id}"
        yield from (("", f"  {case_id}") for case_id in report.regressions)


def _failure(case: CaseReport, report: Report, style: str) -> Iterator[Line]:
    yield style, f"FAIL {wording.marked(case)}"
    yield "", indented(wording.evidence(case))
    yield from (("dim", f"  {line}") for line in wording.pointers(case, report))


def _lists(report: Report) -> Iterator[Line]:
    for title, entries in wording.lists(report).items():
        yield "bold", f"{title} ({len(entries)})"
        yield from (("", indented(entry)) for entry in entries[:_MOST_LISTED])
        if len(entries) > _MOST_LISTED:
            yield "dim", f"  and {len(entries) - _MOST_LISTED} more; --json has them all"


def _notes(report: Report) -> Iterator[Line]:
    yield from (("dim", wording.setup(record)) for record in report.setups)
    yield from (("dim", f"warning: {warning}") for warning in wording.warnings(report))


def _summary(report: Report) -> Iterator[Line]:
    if report.cases:
        yield "", wording.scorecard(report)
    for name, status, words in wording.contributions(report):
        yield "fail" if status == "fail" else "", f"  {name}: {words}"
    yield from (("", line) for line in wording.totals(report))
    run_id = "" if report.run_id == UNSTORED else f"  {report.run_id}"
    yield report.status, wording.headline(report) + run_id
