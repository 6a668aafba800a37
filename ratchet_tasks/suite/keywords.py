"""Recognising a language's Gherkin keywords, in any letter case."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from gherkin.dialect import DIALECTS

_TITLE_ROLES = ("feature", "rule", "background", "scenario", "scenarioOutline", "examples")
_STEP_ROLES = ("given", "when", "then", "and", "but")


class Keyword(NamedTuple):
    """`spelling` is Gherkin's own. A step's includes the space after it, in languages that have one."""

    role: str
    spelling: str

    @property
    def can_open(self) -> bool:
        """Whether this step needs no other before it."""
        return self.role in ("given", "when", "then") or self.spelling == "* "


class Found(NamedTuple):
    """A line that starts with a keyword. It is `exact` when the letter case is Gherkin's too."""

    keyword: Keyword
    rest: str
    exact: bool


class Keywords:
    def __init__(self, language: str) -> None:
        dialect: Any = DIALECTS[language]
        self.language = language
        self.titles = [Keyword(role, word) for role in _TITLE_ROLES for word in dialect[role]]
        steps = {word: Keyword(role, word) for role in _STEP_ROLES for word in dialect[role]}
        self.steps = sorted(steps.values(), key=lambda step: len(step.spelling), reverse=True)
        self._title = _first_of(f"{title.spelling}:" for title in self.titles)
        self._step = _first_of(step.spelling for step in self.steps)

    def title(self, line: str) -> Found | None:
        return _find(self._title, self.titles, line)

    def step(self, line: str) -> Found | None:
        return _find(self._step, self.steps, line)


keywords_of = cache(Keywords)


def _first_of(spellings: Iterable[str]) -> re.Pattern[str]:
    """A pattern with one group for each spelling."""
    return re.compile("|".join(f"({_as_typed(spelling)})" for spelling in spellings), re.IGNORECASE)


def _as_typed(spelling: str) -> str:
    """Editors put in other spaces and curly apostrophes, and split accents from their letters."""
    forms = (spelling, unicodedata.normalize("NFD", spelling))
    return "|".join(map(re.escape, forms)).replace(r"\ ", r"\s").replace("'", "['\u2019]")


def _find(pattern: re.Pattern[str], keywords: list[Keyword], line: str) -> Found | None:
    match = pattern.match(line)
    if match is None or match.lastindex is None:
        return None
    keyword = keywords[match.lastindex - 1]
    exact = line.startswith(keyword.spelling) or re.match(_as_typed(keyword.spelling), line) is not None
    return Found(keyword, line[match.end() :], exact)
