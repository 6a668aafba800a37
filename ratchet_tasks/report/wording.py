"""Phrases that every form of the report shares."""

import shlex

from ratchet_tasks.system.text import count, duration, some
from ratchet_tasks.verdict.outcome import Usage, explain
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import InvariantOutcome, SetupRecord

MARKS = {"manual": "manual", "flaky": "flaky", "known": "known failure", "reused_from": "reused"}


def marks(case: CaseReport) -> list[str]:
    return [label for field, label in MARKS.items() if getattr(case, field)]


def marked(case: CaseReport) -> str:
    return case.id + "".join(f" [{mark}]" for mark in marks(case))


def indented(text: str, margin: str = "  ") -> str:
    return margin + text.replace("\n", f"\n{margin}")


def shorten(text: str, limit: int) -> str:
    """The start says what failed, and the end of a command's output says why."""
    if len(text) <= limit:
        return text
    start, end = text[: limit // 3], text[len(text) - (limit - limit // 3) :]
    return f"{start} [… {len(text) - limit:,} characters left out …] {end}"


def headline(report: Report) -> str:
    return report.status.upper() + (f", {count(len(report.errors), 'error')}" if report.errors else "")


def rerun_command(case: CaseReport, report: Report) -> str:
    scope = " --changes" if case.id.startswith("changes/") else ""
    # An invariant may be slow or paid for, and says nothing about this case.
    gate = " --no-invariants" if report.invariants else ""
    return f"ratchet eval run --case {shlex.quote(case.id)}{scope}{gate}"


def own_reason(case: CaseReport) -> str:
    """The reason, unless it only repeats the clauses."""
    return "" if case.reason == explain(case.clauses) else case.reason


def findings(case: CaseReport) -> list[str]:
    """Each clause with its evidence, the jury's tally, and what a browser captured."""
    lines = [explain([clause]).replace("\n", "\n    ") for clause in case.clauses]
    lines += filter(None, [jury_tally(case)])
    return lines + [f"{name.capitalize()}: {path}" for name, path in case.artifacts.items()]


def evidence(case: CaseReport) -> str:
    return "\n".join(filter(None, [f"{case.location}  {case.scenario}", own_reason(case), *findings(case)]))


def pointers(case: CaseReport, report: Report) -> list[str]:
    """Where to learn more about a failure."""
    return [
        *(f"Log: {path}" for path in case.logs.values()),
        *(f"Transcript: {vote.transcript}" for vote in case.votes if vote.transcript),
        f"Again: {rerun_command(case, report)}",
    ]


def failures(report: Report) -> tuple[list[CaseReport], list[CaseReport]]:
    """The regressions, and the other failures that aren't known ones."""
    regressed = set(report.regressions)
    failed = [case for case in report.cases if case.verdict == "fail" and not case.known]
    return [c for c in failed if c.id in regressed], [c for c in failed if c.id not in regressed]


def invariant_state(invariant: InvariantOutcome) -> str:
    return {"pass": "holds", "fail": "violated", "unevaluable": "unevaluable"}[invariant.status]


def broken_invariants(report: Report) -> list[InvariantOutcome]:
    """A manifest that can't be loaded stands as one that is unevaluable."""
    broken = [invariant for invariant in report.invariants if invariant.status != "pass"]
    if error := report.invariant_load_error:
        broken.insert(0, InvariantOutcome("invariants.yaml", "manifest", "unevaluable", "not loaded", error))
    return broken


def invariant_evidence(invariant: InvariantOutcome) -> str:
    survivors = [mutant for mutant in invariant.artifacts if mutant.outcome == "survived"]
    return "\n".join([invariant.evidence.rstrip(), *(f"Diff: {mutant.diff_path}" for mutant in survivors)])


def invariant_tally(report: Report) -> str | None:
    if not report.invariants_evaluated:
        return "Invariants: not evaluated"
    holding = sum(invariant.status == "pass" for invariant in report.invariants)
    return f"Invariants: {holding} of {len(report.invariants)} hold" if report.invariants else None


def contributions(report: Report) -> list[tuple[str, str, str]]:
    """Each contributor's id, its status, and the status in words. What never ran isn't shown as passing."""
    rows: list[tuple[str, str, str]] = []
    for contributor in report.contributors:
        if contributor.id == "invariants" and not report.invariants_evaluated:
            continue
        remark = f" ({len(contributor.failing)} failing)" if contributor.failing else ""
        if contributor.id == "regression" and report.diff.baseline_run_id is None:
            remark = " (no baseline)"
        rows.append((contributor.id, contributor.status, contributor.status + remark))
    return rows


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


def _narrowed(report: Report) -> str | None:
    scope = report.scope
    filtered = scope.cases or scope.tags or scope.ids is not None or scope.holdout is not None
    return "Scope: narrowed to part of the suite" if filtered or scope.kind in ("change", "path") else None


def spending(spent: Usage | None) -> str:
    spent = spent or Usage()
    tokens = {"in": spent.input_tokens, "out": spent.output_tokens}
    parts = [f"{number:,} tokens {way}" for way, number in tokens.items() if number is not None]
    return ", ".join(parts + ([] if spent.cost_usd is None else [f"${spent.cost_usd:.4f}"]))


def totals(report: Report) -> list[str]:
    """The sentences that go with the scorecard. They hold nothing that a user wrote."""
    reused = sum(bool(case.reused_from) for case in report.cases)
    lines = [
        invariant_tally(report),
        reused and f"Reused: {count(reused, 'verdict')} from earlier runs",
        report.usage and f"Models: {spending(report.usage)}",
        _narrowed(report) if report.cases else None,
        partial(report),
    ]
    return [line for line in lines if line]


def setup(record: SetupRecord) -> str:
    took = {"reused": "", "built": " in ", "failed": " after "}[record.state]
    took += duration(record.duration_ms) if took else ""
    return f"setup:{record.name} {record.state}{took}" + (f" ({record.reason})" if record.reason else "")


def lists(report: Report) -> dict[str, list[str]]:
    """The cases worth a line each, the most suspect first."""
    diff, cases = report.diff, report.cases
    explained = {error.subject for error in report.errors}
    titled = {
        "Changed since the baseline": diff.changed_cases,
        "Retired": diff.retired_cases,
        "Recorded by hand": [f"{marked(case)} {case.verdict}" for case in cases if case.manual],
        "Known failures": [case.id for case in cases if case.known],
        "Fixed": diff.fixed_cases,
        "New": diff.new_cases,
        "Unjudged": [
            f"{c.id}: {c.reason}" for c in cases if c.verdict == "unjudged" and c.id not in explained
        ],
    }
    return {title: entries for title, entries in titled.items() if entries}


def warnings(report: Report) -> list[str]:
    """Without those that are errors too."""
    shown = {error.message for error in report.errors}
    return [warning for warning in report.warnings if warning not in shown]


def _errors_by_message(report: Report) -> dict[str, list[str]]:
    """One outage gives many cases the same error."""
    grouped: dict[str, list[str]] = {}
    for error in report.errors:
        grouped.setdefault(error.message, []).append(error.subject)
    return grouped


def errors_by_subject(report: Report) -> dict[str, str]:
    grouped: dict[str, list[str]] = {}
    for error in report.errors:
        grouped.setdefault(error.subject, []).append(error.message)
    return {subject: "\n".join(messages) for subject, messages in grouped.items()}


def errors(report: Report) -> list[tuple[str, str]]:
    """Whom each error concerns, and its text. One of a single case brings the evidence along."""
    cases = {case.id: case for case in report.cases}
    told = []
    for message, subjects in _errors_by_message(report).items():
        names = [marked(cases[subject]) if subject in cases else subject for subject in subjects]
        case = cases.get(subjects[0]) if len(subjects) == 1 else None
        support = findings(case) if case and case.verdict == "unjudged" else []
        told.append((some(names, 3), "\n".join([message, *support])))
    return told
