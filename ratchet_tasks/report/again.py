"""The command that judges one case again."""

import shlex

from ratchet_tasks.verdict.case_id import is_all_tests_id
from ratchet_tasks.verdict.report import Report


def rerun_command(case_id: str, report: Report) -> str:
    pattern = case_id if is_all_tests_id(case_id) else case_id.replace("*", "\\*")
    return " ".join(["ratchet eval run --case", _quote(pattern), *flags(report)])


def flags(report: Report) -> list[str]:
    """The run's flags that can change a case's result."""
    policy = report.policy
    switches = {
        "--include-skipped": policy.include_skipped,
        "--require-complete": policy.require_complete,
        "--frozen": policy.frozen,
        "--allow-known-failures": policy.allow_known_failures,
        "--accept-changed-checks": policy.accept_changed_checks,
    }
    words = [flag for flag, given in switches.items() if given]
    if policy.baseline_commit:
        # The commit, because a ref may have moved by then.
        words += ["--baseline-ref", _quote(policy.baseline_commit[:12])]
    # An invariant may be slow or paid for, and says nothing about this case.
    gate = [contributor for contributor in report.gate if contributor != "invariants"]
    if policy.gate_from_flags and gate:
        return [*words, "--gate", ",".join(gate)]
    return [*words, "--no-invariants"] if report.invariants or report.invariant_load_error else words


def _quote(word: str) -> str:
    """On one line, even for a test whose name holds a line break."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = (
        char
        if char.isprintable() and char not in "'\\"
        else "".join(f"\\x{byte:02x}" for byte in char.encode(errors="replace"))
        for char in word
    )
    return f"$'{''.join(escaped)}'"
