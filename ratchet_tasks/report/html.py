"""The report as one page that needs no network. The templates are in page/."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path

import jinja2

from ratchet_tasks.report import changes, chart, evidence, rows, wording
from ratchet_tasks.report.again import rerun_command
from ratchet_tasks.report.embedding import Embedder
from ratchet_tasks.report.layout import shorten
from ratchet_tasks.report.outline import filters, outline
from ratchet_tasks.system.text import count, duration, plain
from ratchet_tasks.verdict.report import Report

# In characters, shared by the failures and errors that are written out in full.
EVIDENCE_LIMIT = 1_500_000
_SCRIPTS = ("entries.js", "lists.js", "marks.js", "report.js")


def render(report: Report, project_root: Path, past: Iterable[Report]) -> str:
    """`past` is the runs before this one, newest first."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ratchet_tasks.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # A macro's result is a subclass of str, and has been through this already.
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    parts = outline(report)
    troubled = max(sum(len(part.full) for part in parts if part.tone), 1)
    embedder = Embedder(project_root, troubled)
    environment.filters.update(
        count=count,
        plain=plain,
        duration=duration,
        fit=partial(shorten, limit=EVIDENCE_LIMIT // troubled),
        embedded=embedder.text,
        embedded_image=embedder.image,
        rerun_command=partial(rerun_command, report=report),
    )
    environment.globals.update(report=report, wording=wording, evidence=evidence, changes=changes)
    return environment.get_template("report.html").render(
        parts=parts,
        filters=filters(parts),
        rows=rows.pack(parts, report),
        files_left_out=rows.files_left_out(parts),
        bars=chart.bars(chain([report], past)),
        chart_height=chart.HEIGHT,
        style=_inline("report.css"),
        script=_inline(*_SCRIPTS),
    )


def _inline(*names: str) -> dict[str, str]:
    """Package files, and the hash by which the page's security policy admits them and nothing else."""
    text = "".join(files("ratchet_tasks.report").joinpath("page", name).read_text("utf-8") for name in names)
    return {"text": text, "hash": "sha256-" + b64encode(hashlib.sha256(text.encode()).digest()).decode()}
