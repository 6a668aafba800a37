"""Which keyword a line was probably meant to start with."""

import re
import unicodedata
from functools import lru_cache

from ratchet_tasks.suite.gherkin.keywords import Keyword, Keywords

_LONGEST_KEYWORD = 60
# Ordinary words that look like a mistyped English step keyword.
_PROSE = frozenset(
    {"the", "they", "them", "than", "thin", "thee", "ten", "teen", "hen", "whey", "whet", "wren"}
    | {"give", "gives", "giver", "liven", "riven", "dan", "tub", "butt"}
    | {"whenever", "whence", "thence", "thenceforth"}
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
    """As in `Thne a`, `Then: a` and `WhenI pay`."""
    first = _first_word(line)
    return None if _is_prose(keywords, first) else _resembled_step(keywords, first)


def prose_step(keywords: Keywords, line: str) -> Keyword | None:
    """As in `Give a till`, which may just as well be a sentence."""
    first = _first_word(line)
    return _resembled_step(keywords, first) if _is_prose(keywords, first) else None


def decorated_step(keywords: Keywords, line: str) -> Keyword | None:
    """As in `- Given a`, `1. Given a`, `**Given** a` and `Given, a`."""
    found = keywords.step(re.sub(r"[\W\d_]+", " ", line[:_LONGEST_KEYWORD]).lstrip())
    return found.keyword if found and found.exact else None


def _first_word(line: str) -> str:
    return line[:_LONGEST_KEYWORD].split(maxsplit=1)[0]


def _is_prose(keywords: Keywords, word: str) -> bool:
    return keywords.language == "en" and _fold(word).rstrip(",") in _PROSE


@lru_cache(1024)
def _resembled_step(keywords: Keywords, typed: str) -> Keyword | None:
    worded = [step for step in keywords.steps if len(word := _fold(step.spelling)) > 1 and word.isalpha()]
    for resembles in (_is_joined_up, _is_mistyped):
        for step in worded:
            if resembles(typed, step.spelling.strip(), keywords.language):
                return step
    return None


def _is_joined_up(typed: str, keyword: str, language: str) -> bool:
    """The keyword is all there, but no space follows it."""
    if _fold(typed) == _fold(keyword):
        return typed != typed.lower()
    if not typed.startswith(keyword):
        return _fold(typed).startswith(f"{_fold(keyword)}:")
    after = typed[len(keyword)]
    if after.islower():
        return language == "en" and len(keyword) >= 4
    return after not in ",'-/"


def _is_mistyped(typed: str, keyword: str, language: str) -> bool:
    word, known = _fold(typed), _fold(keyword)
    is_capital = typed[0].isupper() and not word.endswith(",")
    # Short and lower-case words are close to many ordinary ones, which are listed for English only.
    if language == "en":
        is_telling = len(known) >= 4 and (is_capital or word.isalpha())
    else:
        is_telling = len(known) >= 5 and is_capital
    return _is_slip(word, known) or (is_telling and word != known and _is_within(1, word, known))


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
    import regex

    return regex.fullmatch(f"(?:{regex.escape(known)}){{e<={typos}}}", typed) is not None
