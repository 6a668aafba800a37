"""The page's sections and their items, in order. An item stands in one place, so that every count agrees."""

from collections import Counter
from typing import NamedTuple

from ratchet_tasks.report import changes, evidence, sections, wording
from ratchet_tasks.report.items import Item
from ratchet_tasks.verdict.report import Report

# The page's filters, the most pressing first. Cases are sorted by them too.
TAGS = (
    "regression", "fail", "error", "changed", "flaky", "manual", "known", "fixed",
    "unjudged", "new", "pass", "reused", "skipped",
)  # fmt: skip
# How many items are written out as HTML. The rest travel as compressed rows, which the script draws.
FULL_PER_SECTION, FULL_PER_GROUP = 300, 20
_RANKS = {tag: rank for rank, tag in enumerate(TAGS)}


class Part(NamedTuple):
    """One section of the page. The first items of one that has a `tone` start open."""

    title: str
    tone: str
    full: list[Item]
    brief: list[Item]


def outline(report: Report) -> list[Part]:
    cases = _Cases(report)
    found = {section.kind: section for section in sections.sections(report)}

    def folded(kind: sections.Kind, tone: str = "fail") -> Part:
        return _part(found[kind].title, [i for group in found[kind].groups for i in cases.fold(group)], tone)

    # A case stands in the first part that asks for it.
    troubles = [
        folded("expectation", "incomplete" if report.policy.accept_changed_checks else "fail"),
        folded("regression"),
        folded("invariant"),
        folded("failure"),
        folded("error", "incomplete"),
    ]
    rest = cases.rest()
    parts = [
        *troubles,
        _part("Changed checks", [Item("change", c.subject, changes=[c]) for c in changes.others(report)]),
        _notes("Removed or skipped", report.removed_cases),
        _notes("Retired", wording.retired(report)),
        _notes("Surviving mutants", wording.tolerated_survivors(report)),
        _notes("Warnings", wording.warnings(report)),
        _part("Cases" if len(rest) == len(report.cases) else "Other cases", rest),
        _part("Invariants that hold", sections.invariants(report, holding=True)),
        _part("Setups", [Item("note", wording.setup(record), logs=record.logs) for record in report.setups]),
    ]
    return [part for part in parts if part.full]


def filters(parts: list[Part]) -> dict[str, int]:
    tally = Counter(tag for part in parts for item in (*part.full, *part.brief) for tag in item.tags)
    return {tag: tally[tag] for tag in TAGS if tally[tag]}


def _notes(title: str, lines: list[str]) -> Part:
    return _part(title, [Item("note", line) for line in lines])


def _part(title: str, items: list[Item], tone: str = "") -> Part:
    part = Part(title, tone, [], [])
    seen: Counter[str] = Counter()
    for item in items:
        seen[item.group] += 1
        crowded = item.group and seen[item.group] > FULL_PER_GROUP and len(items) > FULL_PER_SECTION
        has_row = not (item.invariant or (item.kind == "note" and item.logs))
        (part.brief if has_row and (crowded or len(part.full) >= FULL_PER_SECTION) else part.full).append(
            item
        )
    return part


class _Cases:
    """The report's cases, each handed out once as an item."""

    def __init__(self, report: Report) -> None:
        diff = report.diff
        self._left = {case.id: case for case in report.cases}
        self._in_diff = {
            "regression": set(diff.regressions),
            "changed": set(diff.changed_cases),
            "fixed": set(diff.fixed_cases),
            "new": set(diff.new_cases),
        }

    def fold(self, group: list[Item]) -> list[Item]:
        """The others are folded below the first."""
        first, *others = group
        if first.kind == "expectation":
            name = f"With the same changes: {', '.join(first.causes[: changes.MOST_CAUSES])}"
        elif first.kind == "case" and first.case:
            name = f"Failed alike: {evidence.gist(first.case)}"
        else:
            name = f"The same error: {first.summary}"
        return [self._take(first, ""), *(self._take(item, name) for item in others)]

    def rest(self) -> list[Item]:
        items = [self._take(Item("case", c.id, case=c), c.file) for c in list(self._left.values())]
        # A known failure ranks as known, and not as a failure.
        return sorted(items, key=lambda item: _RANKS[item.tags[-1 if item.tags[0] == "fail" else 0]])

    def _take(self, item: Item, group: str) -> Item:
        """An item loses its case if that already stands elsewhere."""
        tags = ["error"] if item.error else []
        if case := item.case and self._left.pop(item.subject, None):
            own = {
                "flaky": case.flaky,
                "manual": case.manual,
                "known": case.known,
                "reused": case.reused_from,
            }
            tags += [case.verdict, *(tag for tag, has in own.items() if has)]
            tags += [tag for tag, ids in self._in_diff.items() if case.id in ids]
        return item._replace(case=case, tags=tuple(sorted(tags, key=_RANKS.__getitem__)), group=group)
