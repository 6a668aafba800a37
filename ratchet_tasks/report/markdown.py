"""The report for a pull-request comment. What users and programs wrote appears only as code."""

import re
from typing import NamedTuple

from ratchet_tasks.report import wording
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.report import CaseReport, Report

# In bytes, so that it holds however a host counts the 65,536 characters of a comment.
SIZE_LIMIT = 65_000
MOST_PER_SECTION = 50
BLOCK_LIMIT = 2_000
LINE_LIMIT = 300
_ROOM_FOR_HEADINGS = 2_000
_SIGNS = {"pass": "✅", "fail": "❌", "incomplete": "⚠️"}


class _Section(NamedTuple):
    title: str
    total: int
    entries: list[str]


def render(report: Report) -> str:
    summary, sections = _summary(report), [section for section in _sections(report) if section.total]
    kept = _fit(sections, SIZE_LIMIT - _ROOM_FOR_HEADINGS - len(summary.encode()))
    parts = [summary]
    for section, entries in zip(sections, kept, strict=True):
        parts.append(f"### {section.title} ({section.total})\n\n{''.join(entries)}".rstrip("\n"))
        if missing := section.total - len(entries):
            parts.append(f"_{missing} more left out._")
    if sum(map(len, kept)) < sum(section.total for section in sections):
        limits = f"{MOST_PER_SECTION} entries a section and {SIZE_LIMIT:,} bytes"
        parts.append(f"_This report is limited to {limits}. `--html` and `--json` leave out no entry._")
    return "\n\n".join(parts) + "\n"


def _fit(sections: list[_Section], room: int) -> list[list[str]]:
    """The sections take turns, so that a flood of failures can't hide a changed case."""
    kept: list[list[str]] = [[] for _ in sections]
    for turn in range(MOST_PER_SECTION):
        for section, entries in zip(sections, kept, strict=True):
            if len(entries) == turn < len(section.entries):
                size = len(section.entries[turn].encode())
                if size <= room:
                    room -= size
                    entries.append(section.entries[turn])
    return kept


def _summary(report: Report) -> str:
    origins = {
        "Run": report.run_id,
        "commit": (report.commit or "")[:12],
        "baseline": report.diff.baseline_run_id,
    }
    rows = [f"| {name} | {_SIGNS[status]} {words} |" for name, status, words in wording.contributions(report)]
    paragraphs = [
        f"## {_SIGNS[report.status]} ratchet: {wording.headline(report)}",
        f"**{wording.scorecard(report)}**",
        "\n".join(["| Contributor | Status |", "| --- | --- |", *rows]) if rows else "",
        *wording.totals(report),
        ", ".join(f"{name} {_code(value)}" for name, value in origins.items() if value),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _sections(report: Report) -> list[_Section]:
    def failure(case: CaseReport) -> tuple[str, str]:
        return wording.marked(case), f"{wording.evidence(case)}\nAgain: {wording.rerun_command(case, report)}"

    regressions, others = wording.failures(report)
    explained = {
        "Broken invariants": [
            (f"{i.id} is {wording.invariant_state(i)} ({i.measure})", wording.invariant_evidence(i))
            for i in wording.broken_invariants(report)
        ],
        "Regressions": list(map(failure, regressions)),
        "Failures": list(map(failure, others)),
        "Errors": wording.errors(report),
    }
    sections = [
        _Section(title, len(items), [_entry(*item) for item in items[:MOST_PER_SECTION]])
        for title, items in explained.items()
    ]
    return sections + [
        _Section(title, len(lines), [f"- {_code(line)}\n" for line in lines[:MOST_PER_SECTION]])
        for title, lines in (wording.lists(report) | {"Warnings": wording.warnings(report)}).items()
    ]


def _entry(title: str, text: str) -> str:
    # No text can close an indented block, as it can a fence.
    block = wording.indented(wording.shorten(plain(text), BLOCK_LIMIT), "    ")
    return f"#### {_code(title)}\n\n{block}\n\n"


def _code(text: str) -> str:
    line = wording.shorten(" ".join(plain(text).split()), LINE_LIMIT)
    # Parsers give up on a very long delimiter.
    line = re.sub("`{9,}", "`" * 8, line)
    ticks = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"`{line}`" if line and ticks == "`" else f"{ticks} {line} {ticks}"
