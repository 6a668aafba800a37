"""The report for a terminal or a log: the worst first, the scorecard last."""

from collections.abc import Iterator, Sequence

from ratchet_tasks.report import wording
from ratchet_tasks.report.evidence import ALL_LINES
from ratchet_tasks.report.items import Entry
from ratchet_tasks.report.layout import indented
from ratchet_tasks.report.sections import by_file, sections, tell_group
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.report import Report
from ratchet_tasks.verdict.run import UNSTORED

_STYLES = {"bold": "1", "dim": "2", "fail": "1;31", "pass": "1;32", "incomplete": "1;33"}
_LABELS = {
    "expectation": ("fail", "CHANGED EXPECTATION"),
    "change": ("bold", "CHANGED"),
    "invariant": ("fail", "INVARIANT"),
    "regression": ("fail", "FAIL"),
    "failure": ("fail", "FAIL"),
    "known": ("bold", "FAIL"),
    "error": ("incomplete", "ERROR"),
}
_MOST_LISTED = 20
# Once the entries have filled this many lines, a section shows only its first few.
_ROOM, _ALWAYS_SHOWN = 500, 3
# With more unlike failures than this, each shows fewer lines of output.
_FEW_FAILURES, _FEWER_LINES = 5, 12
_FAILURES = ("expectation", "regression", "failure", "known")
Line = tuple[str, str]


def render(report: Report, *, colour: bool) -> str:
    blocks = [*_explained(report), _lists(report), _notes(report), _summary(report)]
    paragraphs = ("\n".join(_paint(text, style, colour) for style, text in block) for block in blocks)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{plain(text)}\x1b[0m" if colour and style else plain(text)


def _explained(report: Report) -> Iterator[list[Line]]:
    room = _ROOM
    found = [section for section in sections(report) if section.groups]
    causes = sum(len(section.groups) for section in found if section.kind in _FAILURES)
    lines = ALL_LINES if causes <= _FEW_FAILURES else _FEWER_LINES
    for section in found:
        if section.kind == "regression":
            ids = section.subjects()
            title = count(len(ids), section.title.removesuffix("s")).upper()
            yield [
                ("fail", f"{title} against baseline {wording.baseline(report)}"),
                *_listed(ids if len(ids) <= _MOST_LISTED else by_file(ids)),
            ]
        accepted = section.kind == "expectation" and report.policy.accept_changed_checks
        label = ("bold", "ACCEPTED EXPECTATION") if accepted else _LABELS[section.kind]
        for position, group in enumerate(section.groups):
            if position >= _ALWAYS_SHOWN and room <= 0:
                yield list(_left_out(section.title, section.subjects(from_group=position)))
                break
            yield (block := list(_entry(tell_group(group, report, lines), *label)))
            room -= sum(text.count("\n") + 1 for _, text in block) + 1


def _entry(entry: Entry, style: str, label: str) -> Iterator[Line]:
    yield style, f"{label} {entry.title}"
    yield from (("", indented(text)) for text in [entry.text, *entry.diffs] if text)
    yield from (("dim", f"  {line}") for line in [*entry.files, entry.again] if line)


def _left_out(title: str, subjects: list[str]) -> Iterator[Line]:
    yield "bold", f"{title}: {len(subjects):,} more; --json and --html have them all"
    yield from _listed(by_file(subjects))


def _listed(entries: Sequence[str], style: str = "", margin: str = "  ") -> Iterator[Line]:
    yield from ((style, indented(entry, margin)) for entry in entries[:_MOST_LISTED])
    if len(entries) > _MOST_LISTED:
        yield "dim", f"{margin}and {len(entries) - _MOST_LISTED:,} more; --json has them all"


def _lists(report: Report) -> Iterator[Line]:
    for title, entries in wording.lists(report).items():
        yield "bold", f"{title} ({len(entries)})"
        yield from _listed(entries)


def _notes(report: Report) -> Iterator[Line]:
    yield from _listed(list(map(wording.setup, report.setups)), "dim", "")
    yield from _listed([f"warning: {warning}" for warning in wording.warnings(report)], "dim", "")


def _summary(report: Report) -> Iterator[Line]:
    if report.cases:
        yield "", wording.scorecard(report)
    for name, tone, words in wording.contributions(report):
        yield {"pass": "", "idle": "dim"}.get(tone, tone), f"  {name}: {words}"
    yield from (("", line) for line in wording.totals(report))
    run_id = "" if report.run_id == UNSTORED else f"  {report.run_id}"
    yield report.status, wording.headline(report) + run_id
