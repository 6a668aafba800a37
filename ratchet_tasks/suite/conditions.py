"""Reading a check's pass condition."""

import re
from typing import Literal, NamedTuple

from ratchet_tasks.suite.written import BadValue

DEFAULT = "exit-zero"
# What follows must not carry the number on, as in `exit 01` or `exit 0.5`.
_EXIT_DIRECTIVE = re.compile(r"\s*exit(?:-zero|\s+(?:code\s+)?0)(?!\w|[.,]\d)", re.IGNORECASE)


class Condition(NamedTuple):
    """What a check must do to pass. `text` is the words or the pattern to find in its stdout."""

    kind: Literal["exit", "contains", "regex", "exit-and-contains"]
    text: str = ""


def parse_condition(typed: str) -> Condition:
    if typed.startswith("contains:"):
        return Condition("contains", typed.removeprefix("contains:"))
    if typed.startswith("regex:"):
        return Condition("regex", typed.removeprefix("regex:"))
    return Condition("exit") if _EXIT_DIRECTIVE.match(typed) else Condition("exit-and-contains", typed)


def validate_condition(typed: str) -> None:
    kind, text = parse_condition(typed)
    if kind in ("contains", "regex") and not text.strip():
        raise BadValue(f"`{kind}:` is empty, so anything would pass. Add the text to look for.", "pass")
    if kind == "regex":
        from ratchet_tasks.suite.regexes import prepare_regex

        try:
            prepare_regex(text)
        except ValueError as error:
            raise BadValue(f"invalid regex: {error}. Correct it, or use `contains:`.", "pass") from None
