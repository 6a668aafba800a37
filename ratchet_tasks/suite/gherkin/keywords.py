"""Recognising a language's Gherkin keywords, in any letter case."""

import re
import unicodedata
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
        # Where a language has several words for a scenario, its "Example" comes first.
        self.example = dialect["scenario"][0] if len(dialect["scenario"]) > 1 else None
        steps = {word: Keyword(role, word) for role in _STEP_ROLES for word in dialect[role]}
        # One keyword can be the start of another.
        self.steps = sorted(steps.values(), key=lambda step: len(step.spelling), reverse=True)
        self.title = _Finder(self.titles, ending=":").find
        self.step = _Finder(self.steps, ending="").find


keywords_of = cache(Keywords)


class _Finder:
    def __init__(self, keywords: list[Keyword], ending: str) -> None:
        self._keywords = keywords
        one_group_each = "|".join(f"({_as_typed(keyword.spelling + ending)})" for keyword in keywords)
        self._exact = re.compile(one_group_each)
        self._any_case = re.compile(one_group_each, re.IGNORECASE)

    def find(self, line: str) -> Found | None:
        match = self._exact.match(line) or self._any_case.match(line)
        if match is None or match.lastindex is None:
            return None
        return Found(self._keywords[match.lastindex - 1], line[match.end() :], match.re is self._exact)


def _as_typed(spelling: str) -> str:
    """A pattern, since editors put in other spaces and curly apostrophes, and split off accents."""
    forms = (spelling, unicodedata.normalize("NFD", spelling))
    return "|".join(map(re.escape, forms)).replace(r"\ ", r"\s").replace("'", "['\u2019]")
