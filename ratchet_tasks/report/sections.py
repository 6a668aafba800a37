"""What went wrong in a run, sorted into sections, with one entry for each cause."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ratchet_tasks.report import changes, evidence
from ratchet_tasks.report.layout import clip, hanging
from ratchet_tasks.system.text import some
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import Change, InvariantOutcome

# Up to this many failures are each told in full, however alike they are.
FEW = 20


class Entry(NamedTuple):
    """One thing that went wrong. `subjects` are the ids of all that it stands for."""

    title: str
    text: str
    subjects: list[str]
    files: list[str] = []
    again: str | None = None
    diffs: list[str] = []


class Section(NamedTuple):
    """Entries of one kind. They are made on demand, since a report shows few of what may be thousands."""

    kind: Literal["expectation", "invariant", "regression", "failure", "known", "error", "change"]
    title: str
    subjects: list[str]
    entries: Iterator[Entry]


def sections(report: Report, lines: int) -> list[Section]:
    """The worst first, and none that is empty. `lines` limits each part of an entry."""

    def of_cases(cases: list[CaseReport]) -> tuple[list[str], Iterator[Entry]]:
        return [case.id for case in cases], (_failure(group, report, lines) for group in alike(cases))

    broken, (regressions, others) = broken_invariants(report), failures(report)
    expected = [expectation.id for expectation in report.changed_expectations]
    # A changed file is only listed: its diff is in the pull request, and most of them are harmless.
    edits = [change for change in changes.others(report) if change.kind != "file"]
    found = [
        Section("expectation", changes.title(report), expected, _expectations(report, lines)),
        Section(
            "invariant", "Broken invariants", [i.id for i in broken], (_invariant(i, lines) for i in broken)
        ),
        Section("regression", regressions_title(report, regressions), *of_cases(regressions)),
        Section("failure", "Failures", *of_cases(others)),
        Section("known", "Known failures", *of_cases([case for case in report.cases if case.known])),
        Section("error", "Errors", [error.subject for error in report.errors], _errors(report, lines)),
        Section("change", "Changed checks", [edit.subject for edit in edits], map(_change, edits)),
    ]
    return [section for section in found if section.subjects]


def failures(report: Report) -> tuple[list[CaseReport], list[CaseReport]]:
    """The regressions and the other failures, without known failures and changed expectations."""
    regressed, expected = set(report.regressions), {e.id for e in report.changed_expectations}
    failed = [c for c in report.cases if c.verdict == "fail" and not c.known and c.id not in expected]
    return [c for c in failed if c.id in regressed], [c for c in failed if c.id not in regressed]


def regressions_title(report: Report, listed: list[CaseReport]) -> str:
    """A changed expectation is a regression too, and stands in its own section."""
    return "Regressions" if len(listed) == len(report.regressions) else "Other regressions"


def broken_invariants(report: Report) -> list[InvariantOutcome]:
    """A manifest that can't be loaded stands as an invariant that is unevaluable."""
    broken = [invariant for invariant in report.invariants if invariant.status != "pass"]
    if error := report.invariant_load_error:
        broken.insert(0, InvariantOutcome("invariants.yaml", "manifest", "unevaluable", "not loaded", error))
    return broken


def alike(cases: list[CaseReport]) -> Iterator[list[CaseReport]]:
    """Groups the failures whose commands and reasons differ only in numbers, the largest group first."""
    if len(cases) <= FEW:
        yield from ([case] for case in cases)
        return
    groups: dict[str, list[CaseReport]] = {}
    for case in cases:
        # A test's first line may be as bare as `assert 1 == 2`, and its second then tells causes apart.
        cause = (
            "".join(case.reason.split("\n", 2)[:2])
            if case.is_test
            else f"{case.command} {evidence.gist(case)}"
        )
        groups.setdefault(re.sub(r"0x[0-9a-f]+|\d+", "0", cause), []).append(case)
    yield from sorted(groups.values(), key=len, reverse=True)


def by_file(case_ids: Iterable[str]) -> list[str]:
    """Each file with its number of these cases, the largest first."""
    files = Counter(split_id(case_id)[0] for case_id in case_ids)
    return [f"{file} ({number:,})" for file, number in files.most_common()]


def errors_by_message(report: Report) -> dict[str, list[str]]:
    """The subjects of each message. One outage gives many cases the same error."""
    grouped: dict[str, list[str]] = {}
    for error in report.errors:
        grouped.setdefault(error.message, []).append(error.subject)
    return grouped


def _expectations(report: Report, lines: int) -> Iterator[Entry]:
    cases = {case.id: case for case in report.cases if case.verdict == "fail"}
    for members, shown in changes.grouped(report):
        first, ids = members[0], [member.id for member in members]
        case = cases.get(first.id)
        told = [
            changes.explanation(report),
            evidence.evidence(case, lines) if case else clip(first.evidence, lines),
        ]
        if len(members) > 1:
            also = [
                f"{member.id}: {evidence.first_line(member.evidence)}" for member in members[1 : FEW // 2]
            ]
            also += [f"and {len(members) - FEW // 2:,} more"] * (len(members) > FEW // 2)
            told.append(hanging("\n".join(["Also:", *also]), 2))
        told += [f"Changed: {some(first.changes)}"] if first.changes else []
        files, again = (
            [f"Log: {path}" for path in first.logs.values()],
            evidence.again(case, report) if case else None,
        )
        yield Entry(
            first.id, "\n".join(told), ids, files, again, [changes.short_diff(c, first.id) for c in shown]
        )


def _change(change: Change) -> Entry:
    return Entry(f"{change.kind} {change.subject}", "", [change.subject], diffs=[changes.short_diff(change)])


def _invariant(invariant: InvariantOutcome, lines: int) -> Entry:
    title = f"{invariant.id} is {evidence.invariant_state(invariant)} ({invariant.measure})"
    text = evidence.invariant_evidence(invariant, lines)
    return Entry(title, text, [invariant.id], evidence.invariant_files(invariant))


def _failure(group: list[CaseReport], report: Report, lines: int) -> Entry:
    case, *rest = group
    text = evidence.evidence(case, lines)
    if rest:
        text += f"\n{len(rest):,} more failed alike, in {some(by_file(case.id for case in rest), 3)}"
    ids = [member.id for member in group]
    return Entry(evidence.marked(case), text, ids, evidence.files(case), evidence.again(case, report))


def _errors(report: Report, lines: int) -> Iterator[Entry]:
    """The error of a single case brings its evidence along."""
    cases = {case.id: case for case in report.cases}
    for message, subjects in errors_by_message(report).items():
        names = [evidence.marked(cases[subject]) if subject in cases else subject for subject in subjects]
        case, told = cases.get(subjects[0]), evidence.abridged(message, lines)
        if case is None or len(subjects) > 1:
            yield Entry(some(names, 3), told, subjects)
            continue
        text = "\n".join([told, *(evidence.findings(case, lines) if case.verdict == "unjudged" else [])])
        yield Entry(names[0], text, subjects, evidence.files(case), evidence.again(case, report))
