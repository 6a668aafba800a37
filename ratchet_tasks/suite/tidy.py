"""Feature text as people type it, into text that the strict parser reads without losing anything.

Every line keeps its number: a wrapped line is joined to its step and left blank.
"""

import re

from gherkin.dialect import DIALECTS
from gherkin.token_matcher import TokenMatcher

from ratchet_tasks.suite.keywords import Keyword, keywords_of

_WITH_STEPS = ("background", "scenario", "scenarioOutline")


class Mistake(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def tidy(text: str) -> str:
    return _Tidier(text).run()


class _Tidier:
    def __init__(self, text: str) -> None:
        self.lines = re.split(r"\r\n|\r|\n", text)
        self.keywords = keywords_of("en")
        self.section = ""
        self.has_steps = False
        self.fence = ""
        self.open_step: int | None = None
        self.wrapped: dict[int, list[str]] = {}

    def run(self) -> str:
        for index, raw in enumerate(self.lines):
            line = raw.strip()
            open_step, self.open_step = self.open_step, None
            if self.fence:
                self.fence = "" if line.startswith(self.fence) else self.fence
            elif self.has_steps and line.startswith(('"""', "```")):
                self.fence = line[:3]
            elif line.startswith("#"):
                self._read_language(line)
            elif line and not line.startswith(("@", "|")):
                self._read_words(index, line, open_step)
        for index, rest in self.wrapped.items():
            self.lines[index] = " ".join([self.lines[index].rstrip(), *rest])
        return "\n".join(self.lines)

    def _read_language(self, comment: str) -> None:
        header = None if self.section else TokenMatcher.LANGUAGE_RE.match(comment)
        if header and header[1] in DIALECTS:
            self.keywords = keywords_of(header[1])

    def _read_words(self, index: int, line: str, open_step: int | None) -> None:
        title = self.keywords.title(line)
        step = None if title else self.keywords.step(line)
        keyword = title or step
        depth = None if open_step is None else self._indent(index) - self._indent(open_step)
        if open_step is not None and depth and depth > 0 and not (keyword and keyword.exact):
            self._continue(open_step, index, line)
        elif title and (title.exact or self._is_meant(title, index)):
            self._rewrite(index, f"{title.spelling}:{title.rest}")
            self.section, self.has_steps = title.role, False
        elif step and self.section in _WITH_STEPS and (step.exact or self.has_steps or _opens(step)):
            self._rewrite(index, step.spelling + step.rest)
            self.has_steps, self.open_step = True, index
        else:
            self._refuse_near_miss(index, line, step)
            if open_step is not None and depth == 0:
                self._continue(open_step, index, line)
            elif self.has_steps:
                advice = "Start it with a keyword or `#`, or indent it directly under the step it continues."
                raise Mistake(index + 1, f"'{line[:60]}' is not a step. {advice}")

    def _is_meant(self, title: Keyword, index: int) -> bool:
        """Whether a title in another letter case is a title, and not prose such as `example: a, b`."""
        if title.role == "feature":
            return not self.section
        starts_paragraph = self.lines[index - 1].strip()[:1] in ("", "@")
        following = self._content_after(index)
        if self.has_steps or following.startswith("|") or self._opens_steps(following):
            return True
        if title.role == "rule":
            return starts_paragraph or bool(self.keywords.title(following))
        return title.role in ("scenario", "scenarioOutline") and title.spelling != "Example"

    def _refuse_near_miss(self, index: int, line: str, step: Keyword | None) -> None:
        following = self._content_after(index)
        if title := self.keywords.misspelt_title(line):
            loses_steps = title.role in _WITH_STEPS and self._opens_steps(following)
            loses_table = following.startswith("|")
            names_scenario = title.role.startswith("scenario") and title.spelling != "Example" and title.rest
            after_steps = self.has_steps and (":" in line or not self.lines[index - 1].strip())
            if loses_steps or loses_table or names_scenario or after_steps or not self.section:
                raise Mistake(index + 1, f"'{line[:60]}' is no keyword. Did you mean '{title.spelling}:'?")
        if self.section in _WITH_STEPS:
            if meant := self.keywords.misspelt_step(line):
                raise Mistake(index + 1, f"'{line[:60]}' is not a step. Did you mean '{meant} ...'?")
        elif step and self.section and self._starts_scenario(step, following):
            raise Mistake(index + 1, "these steps belong to no scenario. Put a `Scenario:` line above them.")

    def _starts_scenario(self, step: Keyword, following: str) -> bool:
        if not (step.exact and _opens(step)):
            return False
        after = self.keywords.step(following)
        return self.section == "examples" or bool(after and after.exact and after.role in ("when", "then"))

    def _opens_steps(self, line: str) -> bool:
        step = self.keywords.step(line)
        return step is not None and (_opens(step) or step.spelling == "* ")

    def _content_after(self, index: int) -> str:
        lines = (self.lines[at].strip() for at in range(index + 1, len(self.lines)))
        return next((line for line in lines if line and not line.startswith("#")), "")

    def _indent(self, index: int) -> int:
        line = self.lines[index]
        return len(line[: len(line) - len(line.lstrip())].expandtabs(4))

    def _rewrite(self, index: int, text: str) -> None:
        self.lines[index] = " " * self._indent(index) + text

    def _continue(self, step_index: int, index: int, line: str) -> None:
        self.wrapped.setdefault(step_index, []).append(line)
        self.lines[index], self.open_step = "", step_index


def _opens(step: Keyword) -> bool:
    return step.role in ("given", "when", "then")
