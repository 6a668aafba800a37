"""Faults in a file that a user wrote."""

from ratchet_tasks.system.errors import Refusal

MOST_FAULTS = 20
Fault = tuple[int, str]


class Invalid(Exception):
    """The faults found in one file. Each is a line number and a message that names the fix."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults

    def describe(self, label: str, subject: str = "") -> str:
        return "\n".join(f"{label}:{line}: {subject}{message}" for line, message in sorted(self.faults))

    def refusal(self, label: str) -> Refusal:
        return Refusal(self.describe(label))


def quote(typed: str) -> str:
    """The user's words for a message: not too long, and with invisible characters spelt out."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in typed[:80])
    return f"'{shown}{'...' if len(typed) > 80 else ''}'"
