"""What every form of the report says about one case or one invariant."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby, zip_longest

from ratchet_tasks.report.again import rerun_command
from ratchet_tasks.report.layout import clip, hanging, shorten
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.history import RunStamp
from ratchet_tasks.verdict.outcome import Outcome, explain
from ratchet_tasks.verdict.report import CaseReport, Report
from ratchet_tasks.verdict.run import InvariantOutcome, Mutant

MARKS = {"manual": "manual", "flaky": "flaky", "known": "known failure", "reused_from": "reused"}
# A command's stored evidence has 40 lines of each stream, so this many cuts none of it.
ALL_LINES = 40
_GIST_LIMIT = 200
_MOST_SURVIVORS = 20
_SHORT_OUTPUT = 10
Judged = CaseReport | Outcome


def marks(case: CaseReport) -> list[str]:
    return [label for field, label in MARKS.items() if getattr(case, field)]


def marked(case: CaseReport) -> str:
    return " ".join(case.id.splitlines()) + "".join(f" [{mark}]" for mark in marks(case))


def split_streams(evidence: str) -> tuple[str, list[tuple[str, str]]]:
    """Our own words on a command, and what it printed on each stream."""
    head, *rest = re.split(r"\n(stdout|stderr):\n", evidence, maxsplit=2)
    return head, list(zip(rest[::2], rest[1::2], strict=True))


def first_line(text: str) -> str:
    return shorten(plain(text).strip().partition("\n")[0], _GIST_LIMIT)


def gist(judged: Judged) -> str:
    """Why it failed, in one line. A test gives its reason first, and a command last."""
    clause = next((clause for clause in judged.clauses if not clause.passed), None)
    if clause is None:
        return first_line(judged.reason)
    head, streams = split_streams(clause.evidence)
    endings = " | ".join(text.rstrip().rpartition("\n")[2] for _, text in streams)
    if judged.exit_code and "\n" not in head:
        parts = [f"exit {judged.exit_code}", endings or judged.command]
    else:
        parts = [clause.clause, head, "" if "\n" in head else endings]
    return shorten(" ".join(plain(": ".join(filter(None, parts))).split()), _GIST_LIMIT)


def scenario(case: CaseReport) -> str:
    """The scenario as written. Its first line, the Feature's, is left out."""
    if case.gherkin:
        return textwrap.dedent("\n".join(_aligned(case.gherkin.split("\n")[1:])))
    return "\n".join(f"{step.keyword} {step.text}" for step in case.steps)


def _aligned(lines: list[str]) -> Iterator[str]:
    """Lines up the columns of each table, and leaves doc strings alone."""
    in_doc_string = False
    for is_table, group in groupby(lines, lambda line: line.startswith("      | ")):
        block = list(group)
        if is_table and not in_doc_string:
            rows = [re.split(r"(?<!\\)\|", line) for line in block]
            widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
            block = ["|".join(map(str.ljust, row, widths)) for row in rows]
        in_doc_string ^= block.count('      """') % 2 == 1
        yield from block


def keywords(text: str, case: CaseReport) -> Iterator[tuple[str, str]]:
    """Each line of a scenario, split after its step's keyword, which is empty on other lines."""
    known = "|".join(re.escape(word) for word in {"Given", "And", *(step.keyword for step in case.steps)})
    for line in text.split("\n"):
        end = found.end() if (found := re.match(rf" {{0,4}}(?:{known})(?= )", line)) else 0
        yield line[:end], line[end:]


def own_reason(judged: Judged) -> str:
    """The reason, unless it only repeats the clauses."""
    return "" if judged.reason == explain(judged.clauses) else judged.reason


def jury_tally(judged: Judged) -> str | None:
    cast, passed = len(judged.votes), sum(vote.passed for vote in judged.votes)
    if judged.seats and judged.seats > max(cast, 1):
        return f"Jury: {cast} of {judged.seats} cast" + (f", {passed} passed" if cast else "")
    return f"Jury: {passed}/{cast} passed" if cast > 1 else None


def findings(judged: Judged, lines: int = ALL_LINES) -> list[str]:
    """The command, each clause with its evidence, the jury's tally, and what a browser captured."""
    found = [_command(judged.command, lines)] if judged.command else []
    for clause in judged.clauses:
        told = abridged(clause.evidence, lines)
        found.append(hanging(f"[{'pass' if clause.passed else 'fail'}] {clause.clause}: {told}", 4))
    found += filter(None, [jury_tally(judged)])
    return found + [f"{name.capitalize()}: {path}" for name, path in judged.artifacts.items()]


def _command(command: str, lines: int) -> str:
    return hanging(f"$ {clip(command.strip(), lines)}", 2)


def abridged(evidence: str, lines: int) -> str:
    """The text with only the last lines of each stream that it quotes."""
    head, streams = split_streams(evidence)
    parts = [clip(head, 2 * lines)]
    for name, text in streams:
        kept = text.split("\n")
        # The reason is usually last, and must not be lost below a screen of progress.
        ending = f', which ends in "{first_line(kept[-1])}"' if len(kept) > _SHORT_OUTPUT else ""
        parts += [f"{name}{ending}:", *["[…]"] * (len(kept) > lines), *kept[-lines:]]
    return "\n".join(parts)


def _result(judged: Judged, lines: int) -> list[str]:
    return [*filter(None, [abridged(own_reason(judged), lines)]), *findings(judged, lines)]


def replacement(case: CaseReport) -> str | None:
    """What a recorded verdict took the place of, in one line."""
    old = case.replaced
    if old is None:
        return None
    return f"in place of {old.verdict}" + ("" if old.verdict == "pass" else f": {gist(old)}")


def evidence(case: CaseReport, lines: int = ALL_LINES) -> str:
    """`lines` limits each part. A test's own message leads, while a check's result follows its scenario."""
    steps, result = [textwrap.indent(clip(scenario(case), 2 * lines), "  ")], _result(case, lines)
    if case.replaced:
        result.append(
            hanging("\n".join([f"It replaced: {case.replaced.verdict}", *_result(case.replaced, lines)]), 2)
        )
    title = case.location if case.named_in_id else " ".join(f"{case.location}  {case.scenario}".splitlines())
    return "\n".join(
        filter(None, [title, *(result + steps if case.is_test else steps + result), history(case)])
    )


def date(created_at: str) -> str:
    return f"{created_at[:16].replace('T', ' ')} UTC"


def when(stamp: RunStamp) -> str:
    commit = f" at {stamp.commit[:8]}{' with changes' if stamp.dirty else ''}" if stamp.commit else ""
    return date(stamp.created_at) + commit


def history(case: CaseReport) -> str | None:
    """When a failing case began to fail."""
    if case.verdict != "fail" or not case.history or case.history[0].verdict != "fail":
        return None
    failing, *earlier = case.history
    since = f"failing since {when(failing.first)} ({count(failing.runs, 'run')})"
    if not earlier:
        return f"History: {since} or earlier"
    return f"History: {since if failing.runs > 1 else 'first failure'}; last passed {when(earlier[0].last)}"


def files(case: CaseReport) -> list[str]:
    """Where to learn more about a case, and about the verdict that was replaced."""
    sources: list[Judged] = [case, case.replaced] if case.replaced else [case]
    logs = [f"Log: {path}" for source in sources for path in source.logs.values()]
    return logs + [f"Transcript: {v.transcript}" for source in sources for v in source.votes if v.transcript]


def again(case: CaseReport, report: Report) -> str:
    return f"Again: {rerun_command(case.id, report)}"


def invariant_state(invariant: InvariantOutcome) -> str:
    return {"pass": "holds", "fail": "violated", "unevaluable": "unevaluable"}[invariant.status]


def invariant_result(invariant: InvariantOutcome) -> str:
    return f"{invariant_state(invariant)} ({invariant.measure})"


def survivors(invariant: InvariantOutcome) -> list[Mutant]:
    return [mutant for mutant in invariant.artifacts if mutant.outcome == "survived"]


def to_do(survivor: Mutant) -> str:
    return f"No test notices {survivor.describe()}"


def invariant_evidence(invariant: InvariantOutcome, lines: int = ALL_LINES) -> str:
    to_dos = [f"{to_do(mutant)}\n  Diff: {mutant.diff_path}" for mutant in survivors(invariant)]
    if len(to_dos) > _MOST_SURVIVORS:
        to_dos[_MOST_SURVIVORS:] = [
            f"and {len(to_dos) - _MOST_SURVIVORS} more; --json and --html have them all"
        ]
    command = invariant.command and _command(invariant.command, lines)
    parts = [(invariant.description or "").strip(), command, abridged(invariant.evidence.rstrip(), lines)]
    return "\n".join(filter(None, parts + to_dos))
