"""The page's sections and their items, in order. An item stands in one place, so that every count agrees."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from ratchet_tasks.report import changes, evidence, sections, wording
from ratchet_tasks.verdict.base import ChangedExpectation
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import Change, Problem

# The page's filters, the most pressing first. Cases are sorted by them too.
TAGS = (
    "regression", "fail", "error", "changed", "flaky", "manual", "known", "fixed",
    "unjudged", "new", "pass", "reused", "skipped",
)  # fmt: skip
# How many items are written out as HTML. The rest travel as compressed rows, which the script draws.
FULL_PER_SECTION, FULL_PER_GROUP = 300, 20
_RANKS = {tag: rank for rank, tag in enumerate(TAGS)}


class Item(NamedTuple):
    """One row of the page. `kind` names its macro in items.html, and the script folds each `group`."""

    kind: Literal["case", "invariant", "error", "expectation", "change", "setup", "line"]
    value: Any
    tags: tuple[str, ...] = ()
    group: str = ""
    error: str = ""
    changes: tuple[Change, ...] = ()


class Part(NamedTuple):
    """One section of the page. The first items of one that has a `tone` start open."""

    title: str
    tone: str
    full: list[Item]
    brief: list[Item]


def outline(report: Report) -> list[Part]:
    cases = _Cases(report)
    regressions, failures = sections.failures(report)
    broken = sections.broken_invariants(report)
    # A case goes to the first of these that asks for it, which isn't the order of the page.
    expectations = list(cases.expectations())
    regressed, failed = list(cases.alike(regressions)), list(cases.alike(failures))
    errors, rest = list(cases.errors()), cases.rest()
    parts = [
        _part(
            changes.title(report),
            expectations,
            "incomplete" if report.policy.accept_changed_checks else "fail",
        ),
        _part(sections.regressions_title(report, regressions), regressed, "fail"),
        _part("Broken invariants", (Item("invariant", invariant) for invariant in broken), "fail"),
        _part("Failures", failed, "fail"),
        _part("Errors", errors, "incomplete"),
        _part("Changed checks", (Item("change", change) for change in changes.others(report))),
        _part("Removed or skipped", (Item("line", case_id) for case_id in report.removed_cases)),
        _part("Retired", (Item("line", case_id) for case_id in wording.retired(report))),
        _part("Surviving mutants", (Item("line", line) for line in wording.tolerated_survivors(report))),
        _part("Warnings", (Item("line", warning) for warning in wording.warnings(report))),
        _part("Cases" if len(rest) == len(report.cases) else "Other cases", rest),
        _part(
            "Invariants that hold", (Item("invariant", i) for i in report.invariants if i.status == "pass")
        ),
        _part("Setups", (Item("setup", record) for record in report.setups)),
    ]
    return [part for part in parts if part.full]


def filters(parts: list[Part]) -> dict[str, int]:
    tally = Counter(tag for part in parts for item in (*part.full, *part.brief) for tag in item.tags)
    return {tag: tally[tag] for tag in TAGS if tally[tag]}


def _part(title: str, items: Iterable[Item], tone: str = "") -> Part:
    part, listed = Part(title, tone, [], []), list(items)
    seen: Counter[str] = Counter()
    for item in listed:
        seen[item.group] += 1
        crowded = item.group and seen[item.group] > FULL_PER_GROUP and len(listed) > FULL_PER_SECTION
        has_row = item.kind not in ("invariant", "setup")
        (part.brief if has_row and (crowded or len(part.full) >= FULL_PER_SECTION) else part.full).append(
            item
        )
    return part


class _Cases:
    """The report's cases, each handed out once as an item."""

    def __init__(self, report: Report) -> None:
        self._report, diff = report, report.diff
        self._left = {case.id: case for case in report.cases}
        self._in_diff = {
            "regression": set(diff.regressions),
            "changed": set(diff.changed_cases),
            "fixed": set(diff.fixed_cases),
            "new": set(diff.new_cases),
        }

    def expectations(self) -> Iterator[Item]:
        """The first of each group brings the diffs, and the others are folded below it."""
        for (first, *others), shown in changes.grouped(self._report):
            yield self._expectation(first, "")._replace(changes=tuple(shown))
            group = f"With the same changes: {', '.join(first.changes[:3])}"
            yield from (self._expectation(other, group) for other in others)

    def _expectation(self, expectation: ChangedExpectation, group: str) -> Item:
        case = self._left.get(expectation.id)
        if case and case.verdict == "fail":
            return self._take(case, group)
        return Item("expectation", expectation, group=group)

    def alike(self, failures: list[CaseReport]) -> Iterator[Item]:
        for first, *others in sections.alike(failures):
            yield self._take(first)
            group = f"Failed alike: {evidence.gist(first)}"
            yield from (self._take(case, group) for case in others)

    def errors(self) -> Iterator[Item]:
        for message, subjects in sections.errors_by_message(self._report).items():
            for position, subject in enumerate(subjects):
                group = f"The same error: {evidence.first_line(message)}" if position else ""
                if case := self._left.get(subject):
                    yield self._take(case, group, message)
                else:
                    yield Item("error", Problem(subject, message), ("error",), group, message)

    def rest(self) -> list[Item]:
        items = [self._take(case, case.file) for case in list(self._left.values())]
        # A known failure ranks as known, and not as a failure.
        return sorted(items, key=lambda item: _RANKS[item.tags[-1 if item.tags[0] == "fail" else 0]])

    def _take(self, case: CaseReport, group: str = "", error: str = "") -> Item:
        self._left.pop(case.id, None)
        own = {"error": error, "flaky": case.flaky, "manual": case.manual, "known": case.known}
        tags = [case.verdict, *(tag for tag, has in own.items() if has)]
        tags += [tag for tag, ids in self._in_diff.items() if case.id in ids]
        tags += ["reused"] if case.reused_from else []
        return Item("case", case, tuple(sorted(tags, key=_RANKS.__getitem__)), group, error)
