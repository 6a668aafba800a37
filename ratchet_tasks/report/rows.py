"""The items that a large page holds as compressed text. entries.js reads them."""

import json
import zlib
from base64 import b64encode

from ratchet_tasks.report import evidence
from ratchet_tasks.report.items import Item, tell
from ratchet_tasks.report.layout import shorten
from ratchet_tasks.report.outline import Part
from ratchet_tasks.system.text import duration, plain
from ratchet_tasks.verdict.report import Report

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
    cases = (item.case for part in parts for item in part.brief if item.case and not _is_bare(item))
    return sum(len(evidence.files(case)) for case in cases)


def _is_bare(item: Item) -> bool:
    case = item.case
    return not (
        item.text or item.changes or (case and (case.reason or case.steps or case.logs or case.replaced))
    )


def _row(item: Item, report: Report, share: int) -> tuple[str, ...]:
    """Id, title, tags, group, duration, gist and text. A title that only repeats the id's end is empty."""
    case, tags = item.case, " ".join(item.tags)
    gist, text = "", plain(case.location) if case else ""
    if not _is_bare(item):
        entry = tell(item, report)
        told = shorten(plain("\n".join([entry.text, *entry.diffs]).lstrip("\n")), share)
        text = "\n".join(filter(None, [told, *map(plain, entry.files), entry.again]))
        gist = shorten(item.summary, share)
    if case is None:
        return "", plain(item.subject), tags, item.group, "", gist, text
    took = "" if case.duration_ms is None else duration(case.duration_ms)
    return case.id, "" if case.named_in_id else plain(case.scenario), tags, item.group, took, gist, text
