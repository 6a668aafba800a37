"""What went wrong in a run, sorted into sections, with one group of items for each cause."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ratchet_tasks.report import changes, evidence
from ratchet_tasks.report.items import Entry, Item, tell
from ratchet_tasks.report.layout import hanging
from ratchet_tasks.system.text import some
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import InvariantOutcome

# Up to this many failures are each told in full, however alike they are.
FEW = 20
_MOST_NAMED = 10
Kind = Literal["expectation", "invariant", "regression", "failure", "known", "error", "change", "list"]


class Section(NamedTuple):
    """Items of one kind. The first item of a group stands for the others."""

    kind: Kind
    title: str
    groups: list[list[Item]]

    def subjects(self, from_group: int = 0) -> list[str]:
        return [item.subject for group in self.groups[from_group:] for item in group]


def sections(report: Report) -> list[Section]:
    """The worst first. Some may be empty."""
    regressed, expected = set(report.regressions), {e.id for e in report.changed_expectations}
    failed = [c for c in report.cases if c.verdict == "fail" and not c.known and c.id not in expected]
    regressions = [case for case in failed if case.id in regressed]
    # A changed expectation is a regression too, and stands in its own section.
    title = "Regressions" if len(regressions) == len(regressed) else "Other regressions"
    # A changed file is only listed: its diff is in the pull request, and most of them are harmless.
    edits = [[Item("change", c.subject, changes=[c])] for c in changes.others(report) if c.kind != "file"]
    return [
        Section("expectation", changes.title(report), list(_with_same_causes(report))),
        Section("invariant", "Broken invariants", [[i] for i in invariants(report, holding=False)]),
        Section("regression", title, _alike(regressions)),
        Section("failure", "Failures", _alike([case for case in failed if case.id not in regressed])),
        Section("known", "Known failures", _alike([case for case in report.cases if case.known])),
        Section("error", "Errors", _errors(report)),
        Section("change", "Changed checks", edits),
    ]


def invariants(report: Report, *, holding: bool) -> list[Item]:
    """A manifest that can't be loaded stands as an invariant that is unevaluable."""
    outcomes = list(report.invariants)
    if error := report.invariant_load_error:
        outcomes.insert(
            0, InvariantOutcome("invariants.yaml", "manifest", "unevaluable", "not loaded", error)
        )
    return [
        Item("invariant", i.id, invariant=i, logs=i.logs) for i in outcomes if (i.status == "pass") == holding
    ]


def expectations(report: Report) -> list[Item]:
    failed = {case.id: case for case in report.cases if case.verdict == "fail"}
    return [
        Item("expectation", e.id, e.evidence, failed.get(e.id), causes=e.changes, logs=e.logs)
        for e in report.changed_expectations
    ]


def _with_same_causes(report: Report) -> Iterator[list[Item]]:
    """The first of each group brings the diffs that no earlier group showed."""
    unshown = changes.by_subject(report)
    groups: dict[tuple[str, ...], list[Item]] = {}
    for item in expectations(report):
        groups.setdefault(tuple(item.causes[: changes.MOST_CAUSES]), []).append(item)
    for causes, (first, *rest) in groups.items():
        yield [first._replace(changes=[c for cause in causes for c in unshown.pop(cause, ())]), *rest]


def _alike(cases: list[CaseReport]) -> list[list[Item]]:
    """Groups the failures whose commands and reasons differ only in numbers, the largest group first."""
    groups: dict[str, list[Item]] = {}
    for case in cases:
        # A test's first line may be as bare as `assert 1 == 2`, and its second then tells causes apart.
        cause = (
            "".join(case.reason.split("\n", 2)[:2])
            if case.is_test
            else f"{case.command} {evidence.gist(case)}"
        )
        key = case.id if len(cases) <= FEW else re.sub(r"0x[0-9a-f]+|\d+", "0", cause)
        groups.setdefault(key, []).append(Item("case", case.id, case=case))
    return sorted(groups.values(), key=len, reverse=True)


def _errors(report: Report) -> list[list[Item]]:
    """Grouped by message, since one outage gives many cases the same error."""
    cases = {case.id: case for case in report.cases}
    groups: dict[str, list[Item]] = {}
    for error in report.errors:
        item = Item("error", error.subject, error.message, cases.get(error.subject))
        groups.setdefault(error.message, []).append(item)
    return list(groups.values())


def tell_group(group: list[Item], report: Report, lines: int) -> Entry:
    """Its first item in full, and the others in short."""
    first, *rest = group
    if first.kind == "error" and (rest or not first.case):
        return Entry(some([item.title for item in group], 3), evidence.abridged(first.error, lines))
    entry = tell(first, report, lines)
    told = [entry.text]
    if first.kind == "error" and first.case:
        # A failure's evidence stands in another section, and a pass has none that matters here.
        found = evidence.findings(first.case, lines) if first.case.verdict == "unjudged" else []
        told = [evidence.abridged(first.error, lines), *found]
    elif first.kind == "expectation":
        also = [f"{item.subject}: {evidence.first_line(item.text)}" for item in group[1:_MOST_NAMED]]
        also += [f"and {len(group) - _MOST_NAMED:,} more"] * (len(group) > _MOST_NAMED)
        told += [hanging("\n".join(["Also:", *also]), 2)] if also else []
        told += [f"Changed: {some(first.causes)}"] if first.causes else []
    elif rest:
        told.append(f"{len(rest):,} more failed alike, in {some(by_file(i.subject for i in rest), 3)}")
    return entry._replace(text="\n".join(told))


def by_file(case_ids: Iterable[str]) -> list[str]:
    """Each file with its number of these cases, the largest first."""
    files = Counter(split_id(case_id)[0] for case_id in case_ids)
    return [f"{file} ({number:,})" for file, number in files.most_common()]
