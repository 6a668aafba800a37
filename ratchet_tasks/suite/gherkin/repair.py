"""Feature text as people type it, into text from which the official parser loses nothing.

That parser rejects a wrapped step, and takes a line that it doesn't know for description. Such a line stays
description unless a scenario or a step would be lost with it. Then a keyword in another letter case is put
right, and a misspelt one is refused. Lines keep their numbers.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from gherkin.dialect import DIALECTS
from gherkin.token_matcher import TokenMatcher

from ratchet_tasks.suite.faults import MOST_FAULTS, Fault, Invalid, quote
from ratchet_tasks.system.text import nearest

_SCENARIOS = ("scenario", "scenarioOutline")
_WITH_STEPS = ("background", *_SCENARIOS)
_OPENING_STEPS = ("given", "when", "then")
_STEPS = (*_OPENING_STEPS, "and", "but")
# Anywhere else, the parser reads these titles as description.
_ONLY_UNDER = {"feature": ("",), "background": ("feature", "rule"), "examples": (*_SCENARIOS, "examples")}
_LOOK_AHEAD = 24
_MARKUP = re.compile(r"^(?:[-+] |\d+[.)] )|\*\*|[\u200b-\u200f\ufeff]")
_ORDINARY_WORDS = {"the", "they", "them", "than", "thin", "ten", "give", "gives", "whenever", "thence"}


class _Keyword(NamedTuple):
    """The keyword that a line starts with, or resembles. `spelling` is Gherkin's, with its colon or space."""

    role: str = ""
    spelling: str = ""
    rest: str = ""
    fit: Literal["exact", "any-case", "misspelt", "none"] = "none"


class _Language:
    """One language's keywords."""

    def __init__(self, name: str) -> None:
        words: Any = DIALECTS[name]
        self.is_english = name == "en"
        self.titles = {
            f"{word}:": role for role in ("feature", "rule", *_WITH_STEPS, "examples") for word in words[role]
        }
        self.steps: dict[str, str] = {word: role for role in _STEPS for word in words[role]}
        # Where a language has several words for a scenario, the first is its "Example", which prose uses too.
        self.example = f"{words['scenario'][0]}:" if len(words["scenario"]) > 1 else None
        self._roles = self.steps | self.titles
        self._longest_first = sorted(self._roles, key=len, reverse=True)
        pattern = "|".join(f"({_as_typed(spelling)})" for spelling in self._longest_first)
        self._exact, self._any_case = re.compile(pattern), re.compile(pattern, re.IGNORECASE)

    def keyword(self, text: str) -> _Keyword:
        match = self._exact.match(text) or self._any_case.match(text)
        if match is None or match.lastindex is None:
            return _Keyword()
        spelling = self._longest_first[match.lastindex - 1]
        return _Keyword(
            self._roles[spelling],
            spelling,
            text[match.end() :],
            "exact" if match.re is self._exact else "any-case",
        )

    def resembled(self, text: str) -> _Keyword:
        start = _MARKUP.sub("", text[:60]).replace("\uff1a", ":").strip()
        if not start[:1].isalpha():
            return _Keyword()
        spelling = self._resembled_title(start) or self._resembled_step(start)
        return _Keyword(self._roles[spelling], spelling, "", "misspelt") if spelling else _Keyword()

    def _resembled_title(self, text: str) -> str | None:
        """As in `Senario: a`, `Scenario 12: a` and `Scenario a`."""
        titles = {title[:-1].lower(): title for title in self.titles}
        word, colon, _ = text.lower().partition(":")
        if colon and (near := nearest(word.strip(), titles, cutoff=0.8)):
            return titles[near]
        return next((title for title in self.titles if re.match(rf"{re.escape(title[:-1])}\b", text)), None)

    def _resembled_step(self, text: str) -> str | None:
        """As in `Thne a`, `Then: a`, `WhenI pay` and `- Given a`."""
        typed = text.split()[0]
        word = typed.lower()
        if word.endswith(",") or (self.is_english and word in _ORDINARY_WORDS and typed != "Give"):
            return None
        for step in self.steps:
            known = step.strip()
            if len(known) < 2 or not known.isalpha():
                continue
            # Short words, and those of other languages in lower case, are one letter from too many others.
            is_telling = len(known) > 3 if self.is_english else len(known) > 4 and typed[:1].isupper()
            after = typed[len(known) :][:1] if typed.startswith(known) else " "
            is_joined = (
                after in ("", ":") or after.isupper() or (is_telling and self.is_english and after.isalnum())
            )
            if is_joined or word.startswith(f"{known.lower()}:") or _is_typo(word, known.lower(), is_telling):
                return step
        return None


_language = cache(_Language)


def _as_typed(spelling: str) -> str:
    """A pattern for a keyword, since editors put in other spaces and curly apostrophes, and split accents."""
    forms = (spelling, unicodedata.normalize("NFD", spelling))
    return "|".join(map(re.escape, forms)).replace(r"\ ", r"\s").replace("'", "['\u2019]")


def _is_typo(typed: str, known: str, any_letter: bool) -> bool:
    """Two letters swapped or, with `any_letter`, one added, dropped, or changed after the first."""
    wrong, right = typed, known
    while wrong and wrong[0] == right[:1]:
        wrong, right = wrong[1:], right[1:]
    while wrong and wrong[-1] == right[-1:]:
        wrong, right = wrong[:-1], right[:-1]
    if len(wrong) == 2 < len(known):
        return wrong == right[::-1]
    return any_letter and (
        len(wrong) + len(right) == 1 or (len(wrong) == len(right) == 1 and typed[0] == known[0])
    )


def repair(lines: list[str]) -> str:
    """Raises Invalid with each line that is refused."""
    return _Repair(lines).run()


class _Repair:
    """One pass over a file's lines. It follows which section the parser will be in."""

    def __init__(self, lines: list[str]) -> None:
        self.texts = [line.lstrip() for line in lines]
        self.margins = [line.removesuffix(text) for line, text in zip(lines, self.texts, strict=True)]
        self.repaired = [[line] for line in lines]
        self.language = _language("en")
        self.faults: list[Fault] = []
        self.section, self.has_steps = "", False
        self.in_code_block = False

    def run(self) -> str:
        fence, step_above = "", None
        for at, text in enumerate(self.texts):
            step = None
            if fence:
                fence = "" if text.startswith(fence) else fence
            elif self.has_steps and text.startswith(('"""', "```")):
                fence = text[:3]
            elif self.section and text.startswith(('"""', "```")):
                self.in_code_block ^= text.count(text[:3]) == 1
            elif (
                not self.section
                and (header := TokenMatcher.LANGUAGE_RE.match(text))
                and header[1] in DIALECTS
            ):
                self.language = _language(header[1])
            elif text and text[0] not in "#@|" and len(self.faults) < MOST_FAULTS:
                step = self._read(at, step_above)
            step_above = step
        if self.faults:
            raise Invalid(*self.faults)
        return "\n".join(" ".join(parts) for parts in self.repaired)

    def _read(self, at: int, step_above: int | None) -> int | None:
        """Returns the line of the step that this line starts or continues."""
        found = self.language.keyword(self.texts[at])
        if self.in_code_block and found.fit != "exact":
            return None
        if not found.role:
            found = self.language.resembled(self.texts[at])
        if step_above is not None and self._continues(at, step_above, found):
            parts = self.repaired[step_above]
            parts[-1:] = parts[-1].rstrip(), self.repaired[at].pop().strip()
            return step_above
        if found.role in _STEPS and self.section not in _WITH_STEPS:
            if found.fit == "exact" and self._lacks_scenario(at, found):
                self._refuse(at, "belongs to no scenario. Put a `Scenario:` line above it.")
                self.section = "scenario"
        elif found.role in _STEPS and (self.has_steps or self._is_first_step(at, found)):
            self._take(at, found, f"is not a step. Did you mean '{found.spelling.strip()} ...'?")
            self.has_steps = True
            return at
        elif found.role and found.role not in _STEPS and (self.has_steps or self._is_title(at, found)):
            self._take(at, found, f"is no keyword here. Did you mean '{found.spelling}'?")
            self.section, self.has_steps = found.role, False
        elif self.has_steps:
            self._refuse(at, "is not a step. Start it with a keyword or `#`, or indent it under its step.")
        return None

    def _take(self, at: int, found: _Keyword, if_misspelt: str) -> None:
        if found.fit == "misspelt":
            self._refuse(at, if_misspelt)
        else:
            self.in_code_block = False
            self.repaired[at] = [self.margins[at] + found.spelling + found.rest]

    def _refuse(self, at: int, message: str) -> None:
        self.faults.append((at + 1, f"{quote(self.texts[at].rstrip())} {message}"))

    def _continues(self, at: int, step: int, found: _Keyword) -> bool:
        """Whether a line that is directly under a step is the rest of that step."""
        deeper = self._indent(at) - self._indent(step)
        if found.fit == "exact" or deeper < 0:
            return False
        # Keywords that are aligned to the right stand up to two columns deeper than a Given.
        if deeper <= 2 and found.fit == "misspelt" and found.role == "and" and self.texts[at][0].isupper():
            return False
        if found.role in _SCENARIOS:
            first = next(self._steps_below(at), _Keyword()).role
            if first == "given" or (first == "when" and self._names_scenario(at, found)):
                return False
        is_title_word = found.fit == "misspelt" and found.role not in _STEPS and ":" not in self.texts[at]
        return deeper > 0 or not found.role or (is_title_word and not self._heads_body(at, found))

    def _is_first_step(self, at: int, found: _Keyword) -> bool:
        """Whether a line where a scenario's description may stand is a step."""
        if found.fit == "exact" or self._next_words(at).startswith('"""'):
            return True
        below = list(self._steps_below(at))
        exact = next((step for step in below if step.fit == "exact"), None)
        if found.fit == "any-case" and found.role not in _OPENING_STEPS:
            return False
        # Only a Given stands above a Given. There, "Give" starts a sentence; elsewhere it is a slip.
        if exact and exact.role == "given" and (found.role != "given" or self.texts[at].startswith("Give ")):
            return False
        if exact:
            return not (self._is_mid_sentence(at) or _ends_sentence(self.texts[at]))
        return bool(below) or not self._is_mid_sentence(at)

    def _is_mid_sentence(self, at: int) -> bool:
        above = self.texts[at - 1].rstrip()
        is_prose = above[:1] not in ("", "#") and not self._heads_steps(above)
        return is_prose and not above.endswith(".") and self.texts[at][0].islower()

    def _is_title(self, at: int, found: _Keyword) -> bool:
        """Whether a line where a description may stand is a title."""
        if self.section not in _ONLY_UNDER.get(found.role, (self.section,)):
            return False
        if found.fit == "exact" or not self.section:
            return True
        if found.role == "rule":
            return found.fit == "any-case" and (
                self.texts[at - 1][:1] in ("", "@") or self._heads_steps(self._next_words(at))
            )
        if self._names_scenario(at, found):
            # Without steps below it, `Scenario 1: a` is an item in a list.
            return not self.texts[at].startswith(f"{found.spelling[:-1]} ") or any(self._steps_below(at))
        return self._heads_body(at, found) and (found.role == "examples" or self.section not in _SCENARIOS)

    def _names_scenario(self, at: int, found: _Keyword) -> bool:
        has_colon = ":" in self.texts[at] or "\uff1a" in self.texts[at]
        return found.role in _SCENARIOS and found.spelling != self.language.example and has_colon

    def _heads_body(self, at: int, title: _Keyword) -> bool:
        """Whether a table or steps follow, as they would under this title."""
        if title.role == "examples":
            return self._next_words(at).startswith("|")
        steps = (step for step in self._steps_below(at) if not _ends_sentence(step.rest))
        return title.role in _WITH_STEPS and any(step.role in _OPENING_STEPS for step in steps)

    def _lacks_scenario(self, at: int, step: _Keyword) -> bool:
        """Whether a step outside any scenario is one, and not a sentence that starts with "When"."""
        if not self.section or self.in_code_block or step.spelling == "* ":
            return False
        if self.section == "examples":
            return not _ends_sentence(step.rest)
        if step.role == "then" and ":" in self.texts[at - 1] and self._indent(at - 1) < self._indent(at):
            return True
        later = _STEPS[_STEPS.index(step.role) + 1 : -1]
        paragraph = map(self.language.keyword, takewhile(bool, self._below(at)))
        return any(k.fit == "exact" and k.role in later and k.spelling != "* " for k in paragraph)

    def _indent(self, at: int) -> int:
        return len(self.margins[at].expandtabs(4))

    def _heads_steps(self, text: str) -> bool:
        return self.language.keyword(text).role in _WITH_STEPS

    def _below(self, at: int) -> Iterator[str]:
        """The next few lines, as far as the next title."""
        lines = self.texts[at + 1 : at + 1 + _LOOK_AHEAD]
        return takewhile(lambda text: self.language.keyword(text).role in ("", *_STEPS), lines)

    def _next_words(self, at: int) -> str:
        return next(
            (text for text in self.texts[at + 1 : at + 1 + _LOOK_AHEAD] if text and text[0] not in "#@"), ""
        )

    def _steps_below(self, at: int) -> Iterator[_Keyword]:
        return (found for found in map(self.language.keyword, self._below(at)) if found.role)


def _ends_sentence(text: str) -> bool:
    return text.rstrip().endswith((".", ",", "!", "?"))
