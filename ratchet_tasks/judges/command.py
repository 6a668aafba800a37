"""The deterministic judge: a command and a pass condition."""

import time
from contextlib import suppress
from typing import NamedTuple

from ratchet_tasks.judges.job import JobContext, Judgement
from ratchet_tasks.suite.bindings import Check
from ratchet_tasks.suite.conditions import parse_condition
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.output import Output
from ratchet_tasks.system.process import Finished
from ratchet_tasks.system.text import duration
from ratchet_tasks.verdict.outcome import decided
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.workspace import Workspace

REGEX_LIMIT = 64 * MIB
_LEAST_SEARCH_MS, _MOST_SEARCH_MS = 1500, 30_000


class Checked(NamedTuple):
    passed: bool
    evidence: str
    done: Finished


class CommandJudge(NamedTuple):
    """Judges a case by a command and its pass condition."""

    check: Check

    def judge(self, context: JobContext) -> Judgement:
        job, check = context.job, self.check
        with context.workspace() as workspace:
            passed, evidence, done = run_check(check, workspace)
            evidence = evidence if passed else workspace.with_hint(evidence)
        outcome = decided(check.condition, passed, workspace.relative(evidence))
        outcome.exit_code = None if done.overrun else done.code
        outcome.command = check.run
        outcome.logs = job.artifacts.keep_logs(done.streams)
        timed_out = bool(done.overrun)
        return Judgement({job.case.id: outcome}, missing_program=done.missing_program, timed_out=timed_out)


def run_check(check: Check, workspace: Workspace) -> Checked:
    deadline = time.monotonic() + workspace.timeout_ms / 1000
    done = workspace.run(check.run)
    kind, text = parse_condition(check.condition)
    if done.cut_short:
        fault = "cut-short"
    elif done.code and kind in ("exit", "exit-and-contains"):
        fault = "nonzero-exit"
    elif kind == "regex":
        if done.stdout.size > REGEX_LIMIT:
            raise Unavailable(
                f"Stdout is past the limit of {REGEX_LIMIT // MIB} MiB for regex:. Use contains:."
            )
        left_ms = round((deadline - time.monotonic()) * 1000)
        limit_ms = min(max(left_ms, _LEAST_SEARCH_MS), _MOST_SEARCH_MS)
        try:
            found = _matches(text, done.stdout.read(), workspace.host.cancel, limit_ms)
        except TimeoutError:
            message = f"The regex gave no answer within {duration(limit_ms)}. Simplify it."
            return Checked(False, f"check failed (regex-timeout): {message}\n{done.summary()}", done)
        fault = "" if found else "pass-condition-unmet"
    else:
        fault = "" if kind == "exit" or done.stdout.contains(text.encode()) else "pass-condition-unmet"
    if fault:
        workspace.blame_full_disk(done)
        status, *output = done.summary().split("\n", 1)
        hint = _near_miss(check, done.stdout, workspace.host) if fault == "pass-condition-unmet" else None
        lines = [f"check failed ({fault}): {status}", hint, *output]
        return Checked(False, "\n".join(filter(None, lines)), done)
    if "not found" not in f"{check.run} {check.condition}":
        done.require_programs()
    despite = f", although it exited {done.code}" if done.code else ""
    return Checked(True, f"check passed ({check.condition}){despite}", done)


def _near_miss(check: Check, stdout: Output, host: Host) -> str | None:
    from ratchet_tasks.judges.invisible import near_miss

    kind, wanted = parse_condition(check.condition)

    def holds(text: str) -> bool:
        if kind != "regex":
            return wanted in text
        with suppress(TimeoutError, Unavailable):
            return _matches(wanted, text.encode(), host.cancel, _LEAST_SEARCH_MS)
        return False

    return near_miss(stdout.masked_end(MIB).decode(errors="replace"), holds, host.secrets.mask)


def _matches(pattern: str, text: bytes, cancel: Cancel, limit_ms: int) -> bool:
    from ratchet_tasks.judges.search import search
    from ratchet_tasks.suite.regexes import prepare_regex

    return search(prepare_regex(pattern), text, limit_ms / 1000, cancel)
