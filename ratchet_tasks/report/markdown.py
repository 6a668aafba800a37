"""The report for a pull-request comment. What users and programs wrote appears only as code."""

import re

from ratchet_tasks.report import wording
from ratchet_tasks.report.items import Item
from ratchet_tasks.report.layout import indented, shorten
from ratchet_tasks.report.sections import Section, sections, tell_group
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.report import Report

# In bytes, so that it holds however a host counts the 65,536 characters of a comment.
SIZE_LIMIT = 65_000
MOST_PER_SECTION = 50
BLOCK_LIMIT = 2_000
LINE_LIMIT = 300
OUTPUT_LINES = 12
_ROOM_FOR_HEADINGS = 2_000
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️", "idle": "⚪"}


def render(report: Report) -> str:
    lists = wording.lists(report) | {"Warnings": wording.warnings(report)}
    listed = [Section("list", title, [[Item("note", line)] for line in lists[title]]) for title in lists]
    summary, found = _summary(report), [s for s in (*sections(report), *listed) if s.groups]
    kept = _fit(found, report, SIZE_LIMIT - _ROOM_FOR_HEADINGS - len(summary.encode()))
    parts, complete = [summary], True
    for section, blocks in zip(found, kept, strict=True):
        parts.append(f"### {section.title} ({len(section.subjects())})\n\n{''.join(blocks)}".rstrip("\n"))
        if missing := section.subjects(from_group=len(blocks)):
            parts.append(f"_{len(missing)} more left out._")
            complete = False
    if not complete:
        limits = f"{MOST_PER_SECTION} entries a section and {SIZE_LIMIT:,} bytes"
        parts.append(f"_This report is limited to {limits}. `--html` and `--json` leave out no entry._")
    return "\n\n".join(parts) + "\n"


def _fit(found: list[Section], report: Report, room: int) -> list[list[str]]:
    """The sections take turns, so that a flood of failures can't hide a changed case."""
    kept: list[list[str]] = [[] for _ in found]
    for turn in range(MOST_PER_SECTION):
        for section, blocks in zip(found, kept, strict=True):
            if len(blocks) == turn < len(section.groups):
                block = _block(section.groups[turn], report)
                if (size := len(block.encode())) <= room:
                    room -= size
                    blocks.append(block)
    return kept


def _summary(report: Report) -> str:
    origins = {
        "Run": report.run_id,
        "commit": (report.commit or "")[:12],
        "baseline": wording.baseline(report),
    }
    rows = [f"| {name} | {_SIGNS[tone]} {words} |" for name, tone, words in wording.contributions(report)]
    paragraphs = [
        f"## {_SIGNS[report.status]} ratchet: {wording.headline(report)}",
        f"**{wording.scorecard(report)}**",
        "\n".join(["| Contributor | Status |", "| --- | --- |", *rows]) if rows else "",
        *wording.totals(report),
        ", ".join(f"{name} {_code(value)}" for name, value in origins.items() if value),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _block(group: list[Item], report: Report) -> str:
    if group[0].kind == "note":
        return f"- {_code(group[0].subject)}\n"
    entry = tell_group(group, report, OUTPUT_LINES)
    files = "\n".join(entry.files)
    # Each part is cut by itself, so that long evidence costs no diff and no command.
    parts = [
        shorten(plain(text), BLOCK_LIMIT) for text in (entry.text, *entry.diffs, files, entry.again) if text
    ]
    # No text can close an indented block, as it can a fence.
    code = indented("\n".join(parts), "    ")
    return f"#### {_code(entry.title)}\n\n{code}\n\n"


def _code(text: str) -> str:
    line = shorten(" ".join(plain(text).split()), LINE_LIMIT)
    # Parsers give up on a very long delimiter.
    line = re.sub("`{9,}", "`" * 8, line)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"`{line}`" if line and ticks == "`" else f"{ticks} {line} {ticks}"
