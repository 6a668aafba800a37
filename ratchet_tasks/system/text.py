"""Small tools for text that users type and programs print."""

import re
from collections.abc import Iterable
from functools import cache

_ESCAPES = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[(][A-Z0-9])"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"


def plain(text: str) -> str:
    """Without colour codes and the characters that steer a terminal or that XML can't hold."""
    if text.replace("\n", "").isprintable():
        return text
    text = re.sub(_ESCAPES, "", text).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_CONTROLS, "\ufffd", text)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, list(known), n=1, cutoff=cutoff)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no name is close."""
    by_lower_case = {name.lower(): name for name in known}
    guess = nearest(word.lower(), by_lower_case)
    return f" Did you mean '{by_lower_case[guess]}'?" if guess else ""


def star_match(pattern: str, text: str) -> bool:
    """Match the whole text, where only `*` is special. A backslash before a star makes it a plain star."""
    first, *rest = between_stars(pattern)
    if not rest:
        return first == text
    *middle, last = rest
    start, end = len(first), len(text) - len(last)
    if start > end or not text.startswith(first) or not text.endswith(last):
        return False
    for part in middle:
        start = text.find(part, start, end)
        if start < 0:
            return False
        start += len(part)
    return True


@cache
def between_stars(pattern: str) -> list[str]:
    """The plain parts of a glob."""
    return [part.replace("\\*", "*") for part in re.split(r"(?<!\\)\*", pattern)]


def may_start_with(pattern: str, start: str) -> bool:
    """Whether a text that `star_match` accepts can begin with `start`."""
    head, *rest = between_stars(pattern)
    return head.startswith(start) or (bool(rest) and start.startswith(head))


def whole_paths(paths: Iterable[str]) -> re.Pattern[str]:
    """Finds each of the paths where it isn't a part of a longer name."""
    return re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, paths))})(?![\w.-])")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def duration(milliseconds: int) -> str:
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if milliseconds < 120_000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds / 60_000:.0f} min"
