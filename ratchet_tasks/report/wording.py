"""Phrases that every form of the report shares."""

import shlex

from ratchet_tasks.system.text import count, duration
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import SetupRecord

MARKS = {"manual": "manual", "flaky": "flaky", "known": "known failure", "reused_from": "reused"}


def marks(case: CaseReport) -> list[str]:
    return [label for field, label in MARKS.items() if getattr(case, field)]


def rerun_command(case: CaseReport) -> str:
    return f"ratchet eval run --case {shlex.quote(case.id)}"


def jury_tally(case: CaseReport) -> str | None:
    votes = case.votes
    return f"Jury: {sum(vote.passed for vote in votes)}/{len(votes)} passed" if len(votes) > 1 else None


def scorecard(report: Report) -> str:
    score = report.scorecard
    parts = f"{score.passed} pass, {score.fail} fail, {score.unjudged} unjudged, {score.skipped} skipped"
    took = "" if report.duration_ms is None else f" in {duration(report.duration_ms)}"
    return f"{count(score.total, 'case')}: {parts}{took}"


def partial(report: Report) -> str | None:
    shard = report.shard
    if shard is None:
        return None
    return f"Shard {shard.index}/{shard.total}: partial, without invariants. See `ratchet eval merge`."


def usage(report: Report) -> str | None:
    spent = report.usage
    if spent is None:
        return None
    tokens = {"in": spent.input_tokens, "out": spent.output_tokens}
    parts = [f"{number:,} tokens {way}" for way, number in tokens.items() if number is not None]
    return "Models: " + ", ".join(parts + ([] if spent.cost_usd is None else [f"${spent.cost_usd:.4f}"]))


def setup(record: SetupRecord) -> str:
    took = {"reused": "", "built": " in ", "failed": " after "}[record.state]
    took += duration(record.duration_ms) if took else ""
    return f"setup:{record.name} {record.state}{took}" + (f" ({record.reason})" if record.reason else "")


def changes(report: Report) -> dict[str, list[str]]:
    """What differs from the baseline besides regressions, the most suspect first."""
    diff = report.diff
    lists = {
        "Changed since the baseline": diff.changed_cases,
        "Retired": diff.retired_cases,
        "Fixed": diff.fixed_cases,
        "New": diff.new_cases,
    }
    return {title: ids for title, ids in lists.items() if ids}


def errors_by_message(report: Report) -> dict[str, list[str]]:
    """One outage gives many cases the same error."""
    grouped: dict[str, list[str]] = {}
    for error in report.errors:
        grouped.setdefault(error.message, []).append(error.subject)
    return grouped
