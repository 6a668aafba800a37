"""The keyword that a line of a feature file starts with, however it was typed."""

import re
import unicodedata
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from gherkin.dialect import DIALECTS
from gherkin.token_matcher import TokenMatcher

from ratchet_tasks.system.text import nearest

STEPS = ("given", "when", "then", "and", "but")
_TITLES = ("feature", "rule", "background", "scenario", "scenarioOutline", "examples")
_MARKUP = re.compile(r"^(?:[-+] |\d+[.)] )|\*\*|[\u200b-\u200f\ufeff]")
_ORDINARY_WORDS = {"the", "they", "them", "than", "thin", "ten", "give", "gives", "whenever", "thence"}


class Line(NamedTuple):
    """A line and its keyword. `spelling` is Gherkin's, with its colon or space. A misspelt one has a `fault`.

    `role` is the keyword's name in Gherkin, or "example" for a scenario's title in a form that prose has too.
    """

    text: str = ""
    indent: int = 0
    role: str = ""
    spelling: str = ""
    rest: str = ""
    is_exact: bool = False
    fault: str = ""

    @property
    def ends_sentence(self) -> bool:
        return self.text.rstrip().endswith((".", ",", "!", "?"))


class Language:
    """One language's keywords."""

    def __init__(self, name: str) -> None:
        words: Any = DIALECTS[name]
        self._is_english = name == "en"
        self._steps: dict[str, str] = {word: role for role in STEPS for word in words[role]}
        self._titles = {f"{word}:": role.removesuffix("Outline") for role in _TITLES for word in words[role]}
        # Where a language has several words for a scenario, the first is its "Example", which prose uses too.
        if len(words["scenario"]) > 1:
            self._titles[f"{words['scenario'][0]}:"] = "example"
        self._roles = self._steps | self._titles
        self._longest_first = sorted(self._roles, key=len, reverse=True)
        pattern = "|".join(f"({_as_typed(spelling)})" for spelling in self._longest_first)
        self._exact, self._any_case = re.compile(pattern), re.compile(pattern, re.IGNORECASE)

    def read(self, typed: str) -> Line:
        text = typed.lstrip()
        indent = len(typed.removesuffix(text).expandtabs(4))
        match = self._exact.match(text) or self._any_case.match(text)
        if match is None or match.lastindex is None:
            return Line(text, indent)
        spelling = self._longest_first[match.lastindex - 1]
        rest, is_exact = text[match.end() :], match.re is self._exact
        return Line(text, indent, self._roles[spelling], spelling, rest, is_exact)

    def guess(self, line: Line) -> Line:
        """For a line that has no keyword, but may have a misspelt one."""
        start = _MARKUP.sub("", line.text[:60]).replace("\uff1a", ":").strip()
        if not start[:1].isalpha():
            return line
        if title := self._title_like(start):
            role = "example" if self._roles[title] == "scenario" and ":" not in start else self._roles[title]
            fault = f"is no keyword here. Did you mean '{title}'?"
            return line._replace(role=role, spelling=title, fault=fault)
        if step := self._step_like(start.split()[0]):
            fault = f"is not a step. Did you mean '{step.strip()} ...'?"
            return line._replace(role=self._roles[step], spelling=step, fault=fault)
        return line

    def _title_like(self, text: str) -> str | None:
        """As in `Senario: a`, `Scenario 12: a` and `Scenario a`."""
        titles = {title[:-1].lower(): title for title in self._titles}
        word, colon, _ = text.lower().partition(":")
        if colon and (near := nearest(word.strip(), titles, cutoff=0.8)):
            return titles[near]
        return next((title for title in self._titles if re.match(rf"{re.escape(title[:-1])}\b", text)), None)

    def _step_like(self, typed: str) -> str | None:
        """As in `Thne a`, `Then: a` and `WhenI pay`."""
        word = typed.lower().partition(":")[0]
        if word.endswith(",") or (self._is_english and word in _ORDINARY_WORDS and typed != "Give"):
            return None
        for step in self._steps:
            known = step.strip()
            # Short words, and those of other languages in lower case, are one letter from too many others.
            is_telling = len(known) > 3 if self._is_english else len(known) > 4 and typed[:1].isupper()
            after = typed[len(known) :][:1] if typed.startswith(known) else ""
            is_joined = after.isupper() or (is_telling and self._is_english and after.isalnum())
            is_word = len(known) > 1 and known.isalpha()
            if is_word and (is_joined or _is_slip(word, known.lower(), is_telling)):
                return step
        return None


_language = cache(Language)


def language_of(lines: list[str]) -> Language:
    comments = takewhile(lambda line: line.lstrip()[:1] in ("", "#"), lines)
    header = next(filter(None, map(TokenMatcher.LANGUAGE_RE.match, comments)), None)
    return _language(header[1] if header and header[1] in DIALECTS else "en")


def _as_typed(spelling: str) -> str:
    """A pattern for a keyword, since editors put in other spaces and curly apostrophes, and split accents."""
    forms = (spelling, unicodedata.normalize("NFD", spelling))
    return "|".join(map(re.escape, forms)).replace(r"\ ", r"\s").replace("'", "['\u2019]")


def _is_slip(typed: str, known: str, any_letter: bool) -> bool:
    """Two letters swapped or, with `any_letter`, one added, dropped, or changed after the first."""
    same = next(at for at in range(len(known), -1, -1) if typed[:at] == known[:at])
    wrong, right = typed[same:], known[same:]
    is_one_off = wrong[1:] == right or wrong == right[1:] or (same > 0 and wrong[1:] == right[1:])
    is_swapped = len(known) > 2 and wrong == right[1::-1] + right[2:]
    return typed == known or is_swapped or (any_letter and is_one_off)
