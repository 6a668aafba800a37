"""The report as JUnit XML, within the schema of Jenkins's xUnit plugin, the strictest of its readers."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ratchet_tasks.report import changes, evidence, sections, wording
from ratchet_tasks.report.items import Item, tell
from ratchet_tasks.report.layout import shorten
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.report import CaseReport, Report

# GitLab refuses a file of 30 MB, and a character can take five bytes.
TEXT_LIMIT = 4_000_000
_MESSAGE_LIMIT = 300
_Result = Literal["failure", "error", "skipped"]


class _Test(NamedTuple):
    """One `testcase` element."""

    suite: str
    name: str
    result: _Result | None = None
    message: str = ""
    text: str = ""
    case: CaseReport | None = None
    remarks: str = ""


def render(report: Report) -> str:
    tests = list(_tests(report))
    if report.status != "pass" and not any(test.result in ("failure", "error") for test in tests):
        tests.append(_Test("ratchet", "status", "error", wording.headline(report), wording.headline(report)))
    share = TEXT_LIMIT // max(sum(bool(test.text or test.remarks) for test in tests), 1)
    suites: dict[str, list[_Test]] = {}
    for test in tests:
        suites.setdefault(test.suite, []).append(test)
    root = Element("testsuites", {"name": f"ratchet {plain(report.run_id)}"} | _counts(tests))
    del root.attrib["skipped"]
    for name, members in suites.items():
        suite = SubElement(root, "testsuite", {"name": plain(name)} | _counts(members))
        if case := members[0].case:
            suite.set("file", plain(case.path))
        suite.extend(_element(test, share) for test in members)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _tests(report: Report) -> Iterator[_Test]:
    regressed = set(report.regressions)
    errors: dict[str, str] = {}
    for error in report.errors:
        errors[error.subject] = f"{errors.get(error.subject, '')}\n{error.message}".removeprefix("\n")
    for change in report.changed_checks:
        if change.subject in errors:
            errors[change.subject] += f"\n{changes.short_diff(change)}"
    yield from _expectations(report)
    expected = set() if report.policy.accept_changed_checks else {e.id for e in report.changed_expectations}
    for case in report.cases:
        if case.id not in expected:
            yield _of_case(case, report, errors.pop(case.id, ""), case.id in regressed)
    for item in sections.invariants(report, holding=False):
        assert item.invariant
        message = evidence.invariant_result(item.invariant)
        result: _Result = "failure" if item.invariant.status == "fail" else "error"
        yield _Test("invariants", item.subject, result, message, f"{message}\n{tell(item, report).whole()}")
    for held in (invariant for invariant in report.invariants if invariant.status == "pass"):
        yield _Test("invariants", held.id, remarks="\n".join(map(evidence.to_do, evidence.survivors(held))))
    yield from (_Test("ratchet", subject, "error", message, message) for subject, message in errors.items())


def _expectations(report: Report) -> Iterator[_Test]:
    """One that is no failing case, such as an accepted one, is a passing test with the same text."""
    checks = changes.by_subject(report)
    for item in sections.expectations(report):
        likeliest = [change for subject in item.causes[:1] for change in checks.get(subject, ())]
        text = tell(item._replace(changes=likeliest), report).whole()
        if item.case and not report.policy.accept_changed_checks:
            message = f"Changed expectation: {evidence.gist(item.case)}"
            yield _Test(*split_id(item.subject), "failure", message, f"{message}\n{text}", item.case)
        else:
            yield _Test("changed expectations", item.subject, remarks=text)


def _of_case(case: CaseReport, report: Report, error: str, regressed: bool) -> _Test:
    # GitLab keeps only the first of two tests with one name, so the slug is used and not the title.
    remarks = ", ".join(filter(None, [*evidence.marks(case), evidence.replacement(case)]))
    test = _Test(*split_id(case.id), case=case, remarks=remarks)
    failed = case.verdict == "fail"
    if not (failed or error):
        return test if case.verdict == "pass" else test._replace(result="skipped", message=case.reason)
    label = "Regression" if regressed else "Known failure" if case.known else "Failed"
    message = f"{label}: {evidence.gist(case)}"
    text = tell(Item("error" if error else "case", case.id, error, case), report).whole()
    test = test._replace(text=f"{message}\n{text}" if failed else text)
    if error and (case.known or not failed):
        return test._replace(result="error", message=error)
    return test._replace(result="skipped" if case.known else "failure", message=message)


def _seconds(tests: list[_Test]) -> str:
    return f"{sum(test.case.duration_ms or 0 for test in tests if test.case) / 1000:.3f}"


def _counts(tests: list[_Test]) -> dict[str, str]:
    tally = Counter(test.result for test in tests)
    numbers = {"failures": tally["failure"], "errors": tally["error"], "skipped": tally["skipped"]}
    return {"tests": str(len(tests)), **{k: str(n) for k, n in numbers.items()}, "time": _seconds(tests)}


def _element(test: _Test, share: int) -> Element:
    element = Element("testcase", classname=plain(test.suite), name=plain(test.name), time=_seconds([test]))
    if test.result:
        message = plain(test.message).partition("\n")[0][:_MESSAGE_LIMIT]
        SubElement(element, test.result, message=message).text = shorten(plain(test.text), share)
    if test.remarks:
        # Jenkins and GitLab attach any file that [[ATTACHMENT|path]] names here.
        SubElement(element, "system-out").text = shorten(plain(test.remarks), share).replace("[[A", "[ [A")
    return element
