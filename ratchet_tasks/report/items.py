"""The things that a report tells of, and the plain text in which every form tells of one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ratchet_tasks.report import changes, evidence
from ratchet_tasks.report.layout import clip
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import Change, InvariantOutcome


class Item(NamedTuple):
    """One thing that a report tells of. `text` is an error's message, or an expectation's evidence.

    An error or an expectation may have a `case` too. `causes` names the changed checks that may explain an
    expectation, and `changes` are those shown with it. Only the page gives an item `tags` and a `group`.
    """

    kind: Literal["case", "invariant", "error", "expectation", "change", "note"]
    subject: str
    text: str = ""
    case: CaseReport | None = None
    invariant: InvariantOutcome | None = None
    causes: list[str] = []
    changes: Sequence[Change] = ()
    logs: dict[str, str] = {}
    tags: tuple[str, ...] = ()
    group: str = ""

    @property
    def error(self) -> str:
        return self.text if self.kind == "error" else ""

    @property
    def title(self) -> str:
        if invariant := self.invariant:
            return f"{self.subject} is {evidence.invariant_result(invariant)}"
        if self.kind == "change":
            return f"{self.changes[0].kind} {self.subject}"
        return evidence.marked(self.case) if self.case else self.subject

    @property
    def summary(self) -> str:
        """What a closed row of the page says below its title. A plain pass says nothing."""
        if self.error or self.case is None:
            return evidence.first_line(self.text)
        return evidence.replacement(self.case) or (
            "" if self.case.verdict == "pass" else evidence.gist(self.case)
        )


class Entry(NamedTuple):
    """An item as text. `again` has the command that judges its case again."""

    title: str
    text: str
    diffs: list[str] = []
    files: list[str] = []
    again: str = ""

    def whole(self) -> str:
        return "\n".join(filter(None, [self.text, *self.diffs, *self.files, self.again]))


def tell(item: Item, report: Report, lines: int = evidence.ALL_LINES) -> Entry:
    """`lines` limits each part of the text."""
    told = [changes.explanation(report)] if item.kind == "expectation" else []
    files, again = [f"Log: {path}" for path in item.logs.values()], ""
    if case := item.case:
        told += ["" if item.error == case.reason else item.error, evidence.evidence(case, lines)]
        files = evidence.files(case)
        again = evidence.again(case, report) if item.error or case.verdict == "fail" else ""
    elif item.invariant:
        told.append(evidence.invariant_evidence(item.invariant, lines))
    else:
        told.append(item.error or clip(item.text, lines))
    diffs = [changes.short_diff(change, item.subject) for change in item.changes]
    return Entry(item.title, "\n".join(filter(None, told)), diffs, files, again)
