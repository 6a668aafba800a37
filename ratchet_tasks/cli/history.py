"""`eval runs` and `eval prune`."""

from argparse import Namespace
from contextlib import suppress

from ratchet_tasks.cli.common import answer
from ratchet_tasks.report import evidence, wording
from ratchet_tasks.store import history
from ratchet_tasks.store.baselines import promoted_id
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import count, duration, suggest
from ratchet_tasks.verdict.report import Report

Row = tuple[dict[str, object], list[str]]


def runs(arguments: Namespace) -> int:
    if arguments.limit < 0:
        raise Refusal("--limit can't be negative.")
    project, baseline = Project.find(), None
    with suppress(Refusal):
        baseline = promoted_id(project)
    rows: list[Row] = []
    seen: set[str] = set()
    stored = Runs(project).ids()[::-1]
    for run_id, report in history.past_reports(project, stored[: arguments.limit or None]):
        if isinstance(report, Refusal):
            rows.append(({"runId": run_id, "error": str(report)}, [run_id, str(report)]))
        else:
            seen.update(case.id for case in report.cases if arguments.case)
            rows.append(_row(report, run_id == baseline, arguments.case))
    if arguments.case and arguments.case not in seen:
        raise Refusal(f"No listed run has the case '{arguments.case}'.{suggest(arguments.case, seen)}")
    text = _table([cells for _, cells in rows]) or "No runs yet."
    if (older := len(stored) - len(rows)) > 0:
        text += f"\nand {count(older, 'older run')}; --limit 0 lists them all"
    answer(arguments, {"runs": [data for data, _ in rows]}, text)
    return 0


def _row(report: Report, is_baseline: bool, case_id: str | None) -> Row:
    data: dict[str, object] = {
        "runId": report.run_id,
        "createdAt": report.created_at,
        "commit": report.commit,
        "dirty": report.dirty,
        "status": report.status,
        "scorecard": report.scorecard,
        "durationMs": report.duration_ms,
        "baseline": is_baseline,
        "narrowed": report.scope.is_narrowed(),
    }
    commit = (report.commit or "-")[:8] + ("+" if report.commit and report.dirty else "")
    cells = [report.run_id, commit, report.status, wording.scorecard(report)]
    notes = ["baseline"] * is_baseline + ["shard"] * bool(report.shard) + ["interrupted"] * report.interrupted
    notes += ["narrowed"] * report.scope.is_narrowed()
    if case_id:
        case = next((case for case in report.cases if case.id == case_id), None)
        data["case"] = case and {"id": case.id, "verdict": case.verdict, "durationMs": case.duration_ms}
        took = duration(case.duration_ms) if case and case.duration_ms is not None else "-"
        cells[1:] = [evidence.date(report.created_at), commit, case.verdict if case else "not in scope", took]
        notes += evidence.marks(case) if case else []
    return data, [*cells, " ".join(f"[{note}]" for note in notes)]


def _table(rows: list[list[str]]) -> str:
    widths = [max((len(row[at]) for row in rows if at < len(row) - 1), default=0) for at in range(6)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def prune(arguments: Namespace) -> int:
    if arguments.keep < 0:
        raise Refusal("--keep can't be negative.")
    removed = history.prune(Project.find(), arguments.keep)
    answer(arguments, {"removed": removed}, f"Removed {count(len(removed), 'run')}.")
    return 0
