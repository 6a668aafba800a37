"""The items that a large page holds as compressed text. entries.js reads them."""

import json
import zlib
from base64 import b64encode

from ratchet_tasks.report import evidence
from ratchet_tasks.report.layout import shorten
from ratchet_tasks.report.outline import Item, Part
from ratchet_tasks.system.text import duration, plain
from ratchet_tasks.verdict.report import CaseReport, Report

# In characters, shared by the rows that have something to explain.
TEXT_LIMIT = 4_000_000
_LEAST_SHARE = 60


def pack(parts: list[Part], report: Report) -> str:
    """A list of rows for each section, as JSON, deflated, in base64."""
    explained = sum(not _is_bare(item) for part in parts for item in part.brief)
    share = max(TEXT_LIMIT // max(explained, 1), _LEAST_SHARE)
    rows = [[_row(item, report, share) for item in part.brief] for part in parts]
    return b64encode(zlib.compress(json.dumps(rows, separators=(",", ":")).encode(), 6)).decode()


def files_left_out(parts: list[Part]) -> int:
    cases = (item.value for part in parts for item in part.brief if item.kind == "case")
    return sum(len(evidence.files(case)) for case in cases if not _says_nothing(case))


def _says_nothing(case: CaseReport) -> bool:
    return not (case.reason or case.steps or case.logs or case.replaced)


def _is_bare(item: Item) -> bool:
    return item.kind == "line" or (item.kind == "case" and not item.error and _says_nothing(item.value))


def _diffs(item: Item) -> list[str]:
    return [change.diff for change in item.changes]


def _title_and_text(item: Item) -> tuple[str, str]:
    if item.kind == "error":
        return item.value.subject, item.error
    if item.kind == "change":
        return item.value.subject, item.value.diff
    return item.value.id, "\n".join([item.value.evidence, *_diffs(item)])


def _row(item: Item, report: Report, share: int) -> tuple[str, ...]:
    """Id, title, tags, group, duration, gist and text. A title that only repeats the id's end is empty."""
    tags = " ".join(item.tags)
    if item.kind == "line":
        return "", plain(item.value), tags, item.group, "", "", ""
    if item.kind != "case":
        title, told = _title_and_text(item)
        text = shorten(plain(told), share)
        return "", plain(title), tags, item.group, "", evidence.first_line(text), text
    case: CaseReport = item.value
    title = "" if case.named_in_id else plain(case.scenario)
    took = "" if case.duration_ms is None else duration(case.duration_ms)
    if _is_bare(item):
        return case.id, title, tags, item.group, took, "", plain(case.location)
    parts = [item.error if item.error != case.reason else "", evidence.evidence(case), *_diffs(item)]
    lines = [shorten(plain("\n".join(filter(None, parts))), share), *map(plain, evidence.files(case))]
    lines += [evidence.again(case, report)] if item.error or case.verdict == "fail" else []
    gist = shorten(evidence.summary(case, item.error), share)
    return case.id, title, tags, item.group, took, gist, "\n".join(lines)
