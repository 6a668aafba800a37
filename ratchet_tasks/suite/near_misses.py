"""Which keyword a line was probably meant to start with."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache

from ratchet_tasks.suite.keywords import Keyword, Keywords

_LONGEST_KEYWORD = 60
# Ordinary words that are one typo away from an English step keyword.
_PROSE = frozenset(
    {"the", "they", "them", "than", "thin", "thee", "ten", "teen", "hen", "whey", "whet", "wren", "wen"}
    | {"give", "gives", "giver", "liven", "riven", "dan", "tub", "butt"}
)


def misspelt_title(keywords: Keywords, line: str) -> Keyword | None:
    """As in `Senario: a` and `Scenario : a`."""
    word, colon, _ = line[:_LONGEST_KEYWORD].replace("\uff1a", ":").partition(":")
    if not colon:
        return None
    typed = _fold(word)
    for title in keywords.titles:
        known = _fold(title.spelling)
        typos_allowed = 2 if len(known) > 7 else 1 if len(known) > 4 else 0
        if _is_slip(typed, known) or _is_within(typos_allowed, typed, known):
            return title
    return None


def unfinished_title(keywords: Keywords, line: str) -> Keyword | None:
    """As in `Scenario pays` and `Scenario 12: pays`: the keyword is right, but no colon follows it."""
    for title in keywords.titles:
        rest = line.removeprefix(title.spelling)
        if (rest != line and not rest[:1].isalnum()) or line.lower() == title.spelling.lower():
            return title
    return None


def misspelt_step(keywords: Keywords, line: str) -> Keyword | None:
    first = line[:_LONGEST_KEYWORD].split(maxsplit=1)[0]
    word = _fold(first)
    if keywords.language == "en" and word in _PROSE:
        return None
    # Short words are close to too many others, and only the English ones are listed above.
    shortest = 4 if keywords.language == "en" else 5
    is_capital = first[0].isupper()
    for step in keywords.steps:
        known = _fold(step.spelling)
        if len(known) < 2 or not known.isalpha():
            continue
        has_colon = word.startswith(f"{known}:")
        lacks_space = word.startswith(known) and is_capital and _starts_new_word(first, len(known))
        has_typo = is_capital and word.isalpha() and len(known) >= shortest and _is_within(1, word, known)
        if has_colon or lacks_space or has_typo or _is_slip(word, known):
            return step
    return None


def decorated_step(keywords: Keywords, line: str) -> Keyword | None:
    """As in `- Given a`, `1. Given a`, `**Given** a` and `Given, a`."""
    found = keywords.step(re.sub(r"[\W\d_]+", " ", line[:_LONGEST_KEYWORD]).lstrip())
    return found.keyword if found and found.exact else None


def _starts_new_word(word: str, at: int) -> bool:
    """True for `WhenI`, `When"a"` and a bare `When`, but not for `Whenever`, `ANDROID` or `When,`."""
    rest = word[at:]
    return not rest or (not word[:at].isupper() and not rest[0].islower() and rest[0] not in ",'-")


@lru_cache(1024)
def _fold(word: str) -> str:
    """In lower case, without accents or invisible characters."""
    letters = unicodedata.normalize("NFD", word.strip().lower())
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))


def _is_slip(typed: str, known: str) -> bool:
    """Two neighbouring letters swapped, or one typed twice."""
    if len(known) < 3 or typed == known or set(typed) != set(known):
        return False
    swaps = (known[:i] + known[i + 1] + known[i] + known[i + 2 :] for i in range(len(known) - 1))
    doubles = (known[: i + 1] + known[i:] for i in range(len(known)))
    return typed in swaps or typed in doubles


def _is_within(typos: int, typed: str, known: str) -> bool:
    if abs(len(typed) - len(known)) > typos or len(set(typed) - set(known)) > typos:
        return False
    changes = SequenceMatcher(None, typed, known).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in changes if tag != "equal") <= typos
