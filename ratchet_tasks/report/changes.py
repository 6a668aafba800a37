"""What the branch did to its base commit's checks."""

import re

from ratchet_tasks.report.layout import clip
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.report import Report
from ratchet_tasks.verdict.run import Change

DIFF_LINES = 60
# Of the changed checks that may explain an expectation, the likeliest few are shown beside it.
MOST_CAUSES = 3


def title(report: Report) -> str:
    return "Changed expectations" + (", accepted" if report.policy.accept_changed_checks else "")


def explanation(report: Report) -> str:
    ref = report.policy.baseline_ref or "the base"
    return f"The check as it is on {ref} fails on this code, and the branch changed or removed that check."


def by_subject(report: Report) -> dict[str, list[Change]]:
    """A case's scenario and its binding can both have changed."""
    found: dict[str, list[Change]] = {}
    for change in report.changed_checks:
        found.setdefault(change.subject, []).append(change)
    return found


def others(report: Report) -> list[Change]:
    """The changed checks that stand beside no expectation."""
    shown = {subject for e in report.changed_expectations for subject in e.changes[:MOST_CAUSES]}
    return [change for change in report.changed_checks if change.subject not in shown]


def short_diff(change: Change, case_id: str = "") -> str:
    """Of a long diff, the hunks that name the case's test if there are any, else its start and end."""
    diff = change.diff.rstrip("\n")
    name = split_id(case_id)[1].partition("[")[0].rpartition("::")[2]
    head, *hunks = re.split(r"(?m)^(?=@@ )", diff)
    naming = [hunk for hunk in hunks if name and name in hunk]
    if diff.count("\n") > DIFF_LINES and 0 < len(naming) < len(hunks):
        diff = f"{head}{''.join(naming).rstrip()}\n[… other hunks left out: {len(hunks) - len(naming)} …]"
    return clip(diff, DIFF_LINES)
