"""What every form of the report says about the run as a whole."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from ratchet_tasks.report import changes
from ratchet_tasks.report.evidence import marked, replacement, survivors, to_do
from ratchet_tasks.system.text import count, duration
from ratchet_tasks.verdict.outcome import Usage
from ratchet_tasks.verdict.report import CaseReport, Contribution, Report
from ratchet_tasks.verdict.run import CONTRIBUTOR_OF_KIND, SetupRecord


class Standing(NamedTuple):
    """A contributor as it is shown. One that checked nothing is `idle`, although its status is a pass."""

    name: str
    tone: Literal["pass", "fail", "incomplete", "idle"]
    words: str


def headline(report: Report) -> str:
    return report.status.upper() + (f", {count(len(report.errors), 'error')}" if report.errors else "")


def baseline(report: Report) -> str | None:
    """The baseline's run id, or the ref that stood in for a baseline."""
    name, policy = report.diff.baseline_run_id, report.policy
    if name is None or name != policy.baseline_commit:
        return name
    return name[:12] if name.startswith(policy.baseline_ref or "") else f"{policy.baseline_ref} ({name[:12]})"


def invariant_tally(report: Report) -> str | None:
    if not report.invariants_evaluated:
        return "Invariants: not evaluated"
    holding = sum(invariant.status == "pass" for invariant in report.invariants)
    return f"Invariants: {holding} of {len(report.invariants)} hold" if report.invariants else None


def contributions(report: Report) -> list[Standing]:
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    for (kind, verdict), number in Counter((case.kind, case.verdict) for case in report.cases).items():
        verdicts[CONTRIBUTOR_OF_KIND.get(kind, "")][verdict] += number
    return [
        _standing(contributor, verdicts[contributor.id], report)
        for contributor in report.contributors
        if contributor.id != "invariants" or report.invariants_evaluated
    ]


def _standing(contributor: Contribution, verdicts: Counter[str], report: Report) -> Standing:
    name, score = contributor.id, report.scorecard
    if contributor.failing:
        return Standing(name, "fail", f"fail ({len(contributor.failing)} failing)")
    if name == "invariants":
        if report.invariants:
            return Standing(name, "pass", "pass")
        return Standing(name, "idle", "not judged" if report.interrupted else "none active")
    if name == "regression":
        if report.diff.baseline_run_id is None:
            return Standing(name, "idle", "no baseline (--baseline-ref HEAD compares with the last commit)")
        if not score.passed + score.fail:
            return Standing(name, "idle", "not judged")
        if len(report.diff.new_cases) == score.total:
            return Standing(name, "idle", "nothing to compare, since every case is new")
        return Standing(name, "pass", "pass")
    judged, unjudged = verdicts["pass"] + verdicts["fail"], verdicts["unjudged"]
    if unjudged:
        words = f"{unjudged} of {judged + unjudged} not judged" if judged else "not judged"
        return Standing(name, "incomplete", words)
    if not judged:
        return Standing(name, "idle", "no cases")
    return Standing(
        name, "pass", f"pass ({count(verdicts['fail'], 'known failure')})" if verdicts["fail"] else "pass"
    )


def scorecard(report: Report) -> str:
    score = report.scorecard
    parts = f"{score.passed} pass, {score.fail} fail, {score.unjudged} unjudged, {score.skipped} skipped"
    took = "" if report.duration_ms is None else f" in {duration(report.duration_ms)}"
    return f"{count(score.total, 'case')}: {parts}{took}"


def spending(spent: Usage | None) -> str:
    spent = spent or Usage()
    tokens = {"in": spent.input_tokens, "out": spent.output_tokens}
    parts = [f"{number:,} tokens {way}" for way, number in tokens.items() if number is not None]
    return ", ".join(parts + ([] if spent.cost_usd is None else [f"${spent.cost_usd:.4f}"]))


def totals(report: Report) -> list[str]:
    """The sentences that go with the scorecard. They hold nothing that a user wrote."""
    shard = report.shard
    reused = sum(bool(case.reused_from) for case in report.cases)
    changed = 0 if report.policy.accept_changed_checks else len(report.changed_expectations)
    lines = [
        changed
        and f"Changed expectations: {changed:,}. Mend the code, or have a person approve the new checks "
        "with --accept-changed-checks",
        invariant_tally(report),
        reused and f"Reused: {count(reused, 'verdict')} from earlier runs",
        report.usage and f"Models: {spending(report.usage)}",
        "Scope: narrowed to part of the suite" if report.cases and report.scope.is_narrowed() else None,
        shard
        and f"Shard {shard.index}/{shard.total}: partial, without invariants. See `ratchet eval merge`.",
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
        "Changed check files": [change.subject for change in changes.others(report) if change.kind == "file"],
        "Removed or skipped": report.removed_cases,
        "Retired": retired(report),
        "Recorded by hand": [_recorded(case) for case in cases if case.manual],
        "Mutation": mutation_scores(report),
        "Surviving mutants": tolerated_survivors(report),
        "Fixed": diff.fixed_cases,
        "New": diff.new_cases,
        "Unjudged": [
            f"{c.id}: {c.reason}" for c in cases if c.verdict == "unjudged" and c.id not in explained
        ],
    }
    return {title: entries for title, entries in titled.items() if entries}


def retired(report: Report) -> list[str]:
    """Without those that are listed as removed."""
    removed = set(report.removed_cases)
    return [case_id for case_id in report.diff.retired_cases if case_id not in removed]


def mutation_scores(report: Report) -> list[str]:
    """How much a pass is worth: there may have been no mutant, or many that were left untried."""
    holding = (i for i in report.invariants if i.kind == "mutation" and i.status == "pass")
    return [f"{i.id}: {i.measure.removeprefix('mutation: ')}. {i.evidence}" for i in holding]


def tolerated_survivors(report: Report) -> list[str]:
    """The to-dos of the mutation invariants that hold although some mutants survived."""
    holding = (invariant for invariant in report.invariants if invariant.status == "pass")
    return [f"{i.id}: {to_do(mutant)} ({mutant.diff_path})" for i in holding for mutant in survivors(i)]


def _recorded(case: CaseReport) -> str:
    return ", ".join(filter(None, [f"{marked(case)} {case.verdict}", replacement(case)]))


def warnings(report: Report) -> list[str]:
    """Without those that are errors too."""
    shown = {error.message for error in report.errors}
    return [warning for warning in report.warnings if warning not in shown]
