"""Recognising a language's Gherkin keywords: exactly, in another letter case, or misspelt."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from gherkin.dialect import DIALECTS

_TITLES = ("feature", "rule", "background", "scenario", "scenarioOutline", "examples")
_STEPS = ("given", "when", "then", "and", "but")
# Ordinary words, one letter away from an English step keyword.
_PROSE = frozenset(
    {"the", "they", "them", "than", "thin", "thee", "ten", "teen", "hen", "whey", "whet", "wren", "wen"}
    | {"give", "gives", "giver", "liven", "riven", "dan", "tub", "butt"}
)


class Keyword(NamedTuple):
    role: str
    spelling: str
    rest: str
    exact: bool


class Keywords:
    def __init__(self, language: str) -> None:
        dialect: dict[str, list[str]] = dict(DIALECTS[language])  # type: ignore[arg-type]
        self._english = language == "en"
        self._titles = {word.lower(): (role, word) for role in _TITLES for word in dialect[role]}
        self._steps = {word.lower(): (role, word) for role in _STEPS for word in dialect[role]}
        self._step_words = {word.strip(): spelling for word, (_, spelling) in self._steps.items()}
        longest_first = sorted(self._steps, key=len, reverse=True)
        self._step = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)

    def title(self, line: str) -> Keyword | None:
        word, colon, rest = line.partition(":")
        found = colon and self._titles.get(unicodedata.normalize("NFC", word).lower())
        return Keyword(*found, rest, word == found[1]) if found else None

    def step(self, line: str) -> Keyword | None:
        # Editors put a tab or a no-break space after the keyword, and a curly apostrophe inside it.
        start = unicodedata.normalize("NFC", line)
        match = self._step.match(re.sub(r"\s", " ", start[:40]).replace("\u2019", "'"))
        found = match and self._steps.get(match[0].lower())
        if not (match and found):
            return None
        rest = line[match.end() :] if line[: match.end()] == start[: match.end()] else start[match.end() :]
        return Keyword(*found, rest, match[0] == found[1])

    def misspelt_title(self, line: str) -> Keyword | None:
        word, colon, rest = line.replace("\uff1a", ":")[:200].partition(":")
        for known, (role, spelling) in self._titles.items():
            if colon and _edits(_fold(word), _fold(known)) <= (len(known) > 4) + (len(known) > 7):
                return Keyword(role, spelling, rest, exact=False)
        for known, (role, spelling) in self._titles.items():
            if re.match(rf"{re.escape(spelling)}(\W|$)", line) or _fold(line) == _fold(known):
                return Keyword(role, spelling, "", exact=False)
        return None

    def misspelt_step(self, line: str) -> str | None:
        """The keyword that the line's first word resembles."""
        first = line.split(maxsplit=1)[0][:40]
        word = _fold(first.rstrip(":;,.") if line == first or not first.endswith(",") else first)
        if self._english and word in _PROSE:
            return None
        for known, spelling in self._step_words.items():
            folded = _fold(known)
            if len(folded) < 2 or not folded.isalpha():
                continue
            if word == folded:
                if ":" in first or first[0].isupper():
                    return spelling.strip()
            elif _is_slip(word, folded) or (first[0].isupper() and self._is_close(word, folded)):
                return spelling.strip()
        return None

    def _is_close(self, word: str, keyword: str) -> bool:
        if word.startswith(f"{keyword}:"):
            return True
        return len(keyword) >= (4 if self._english else 5) and word.isalpha() and _edits(word, keyword) == 1


keywords_of = cache(Keywords)


def _fold(word: str) -> str:
    """In lower case, without accents or invisible characters."""
    letters = unicodedata.normalize("NFD", word.strip().lower())
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))


def _is_slip(word: str, keyword: str) -> bool:
    """Two neighbouring letters swapped, or one typed twice."""
    swaps = {keyword[:i] + keyword[i + 1] + keyword[i] + keyword[i + 2 :] for i in range(len(keyword) - 1)}
    doubles = {keyword[: i + 1] + keyword[i:] for i in range(len(keyword))}
    return len(keyword) > 2 and word in swaps | doubles


def _edits(typed: str, known: str) -> int:
    """About the number of typing mistakes between two words."""
    from difflib import SequenceMatcher

    if abs(len(typed) - len(known)) > 2:
        return 3
    if _is_slip(typed, known):
        return 1
    changes = SequenceMatcher(None, typed, known).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in changes if tag != "equal")
