"""The report as one page that needs no network. The templates are in page/."""

import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path

import jinja2

from ratchet_tasks.report import chart, wording
from ratchet_tasks.report.embedding import Embedder
from ratchet_tasks.system.text import duration, plain
from ratchet_tasks.verdict.report import Report

EVIDENCE_LIMIT = 8_000_000
# The page's filters, the most pressing first. Cases are sorted by them too.
_TAGS = (
    "regression", "fail", "error", "changed", "flaky", "manual", "known", "fixed",
    "unjudged", "new", "pass", "reused", "skipped",
)  # fmt: skip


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
    errors = wording.errors_by_subject(report)
    tags = _tags(report, errors)
    regressions, failures = wording.failures(report)
    rest = [case for case in report.cases if case.verdict != "fail" or case.known]
    rest.sort(key=lambda case: min(_TAGS.index(tag) for tag in tags[case.id] if tag != "fail"))
    share = EVIDENCE_LIMIT // max(report.scorecard.fail + len(errors), 1)
    embedder = Embedder(project_root)
    environment.filters.update(
        duration=duration,
        fit=partial(wording.shorten, limit=share),
        embedded=embedder.text,
        embedded_image=embedder.image,
    )
    environment.globals.update(report=report, wording=wording, tags=tags, errors=errors)
    tally = Counter(chain.from_iterable(tags.values()))
    return environment.get_template("report.html").render(
        regressions=regressions,
        failures=failures,
        rest=rest,
        filters={tag: tally[tag] for tag in _TAGS if tally[tag]},
        bars=chart.bars(chain([report], past)),
        chart_height=chart.HEIGHT,
        style=_inline("report.css"),
        script=_inline("report.js"),
    )


def _tags(report: Report, errors: dict[str, str]) -> dict[str, list[str]]:
    diff, cases = report.diff, report.cases
    members = {
        "regression": set(diff.regressions),
        "error": set(errors),
        "changed": set(diff.changed_cases),
        "fixed": set(diff.fixed_cases),
        "new": set(diff.new_cases),
        "flaky": {case.id for case in cases if case.flaky},
        "manual": {case.id for case in cases if case.manual},
        "known": {case.id for case in cases if case.known},
        "reused": {case.id for case in cases if case.reused_from},
    }
    return {c.id: [tag for tag in _TAGS if tag == c.verdict or c.id in members.get(tag, ())] for c in cases}


def _inline(name: str) -> dict[str, str]:
    """A package file, and the hash by which the page's security policy admits it and nothing else."""
    text = files("ratchet_tasks.report").joinpath("page", name).read_text(encoding="utf-8")
    return {"text": text, "hash": "sha256-" + b64encode(hashlib.sha256(text.encode()).digest()).decode()}
