"""Showing the characters that make two texts differ although they look the same."""

import re
import unicodedata
from collections.abc import Callable

from ratchet_tasks.system.text import plain

_ZERO_WIDTH = "[\u00ad\u200b-\u200f\u2060\ufeff]"
_MOST_LINES, _LINE_LIMIT = 5, 300


def masked_through_colours(text: str, mask: Callable[[str], str]) -> str:
    """Colour codes stay, since a scenario may be about them, unless one splits a secret and so hides it."""
    bare = plain(text := mask(text))
    return text if bare == text or (masked := mask(bare)) == bare else masked


def reveal(text: str, mask: Callable[[str], str]) -> str:
    """Writes each invisible character as an escape, such as `\\x1b` or `\\r`."""
    text = masked_through_colours(text, mask)
    return re.sub(
        r"[^ -~\n]", lambda found: found[0] if found[0].isprintable() else ascii(found[0])[1:-1], text
    )


def near_miss(output: str, holds: Callable[[str], bool], mask: Callable[[str], str]) -> str | None:
    """Explains why a condition failed on the output, if it holds for the text that a terminal would show."""
    lines = output.split("\n")
    seen = list(map(_as_seen, lines))
    altered = [(line, look) for line, look in zip(lines, seen, strict=True) if line != look]
    if not altered or not holds("\n".join(seen)):
        return None
    # A condition that spans several lines holds for none of them alone.
    culprits = [line for line, look in altered if holds(look)] or [line for line, _ in altered]
    shown = "".join(f"\n  {reveal(line, mask)[:_LINE_LIMIT]}" for line in culprits[-_MOST_LINES:])
    return f"It would match but for colour codes or other invisible characters, shown as escapes:{shown}"


def _as_seen(line: str) -> str:
    if line.isascii() and line.isprintable():
        return line
    bare = re.sub(_ZERO_WIDTH, "", plain(line).rstrip("\n").replace("\n", " "))
    # This form turns a no-break space into a space, and joins an accent to its letter.
    return unicodedata.normalize("NFKC", bare)
