"""Feature text as people type it, into text that the strict parser reads without losing anything.

That parser rejects a wrapped step, and takes any line that it doesn't know for description. So wrapped
lines are joined, keywords get Gherkin's own spelling, and near misses are refused. Lines keep their numbers.
"""

from collections.abc import Iterator
from itertools import islice, takewhile

from gherkin.dialect import DIALECTS
from gherkin.token_matcher import TokenMatcher

from ratchet_tasks.suite.faults import MOST_FAULTS, Fault, Invalid, quote
from ratchet_tasks.suite.gherkin import near_misses
from ratchet_tasks.suite.gherkin.keywords import Found, Keyword, keywords_of
from ratchet_tasks.suite.gherkin.lines import Line

_SCENARIOS = ("scenario", "scenarioOutline")
_WITH_STEPS = ("background", *_SCENARIOS)
# Anywhere else, the parser reads these titles as description.
_ONLY_AFTER = {"feature": ("",), "background": ("feature", "rule"), "examples": (*_SCENARIOS, "examples")}
_FOLLOWERS = {"given": ("when", "then", "and"), "when": ("then", "and"), "then": ("and",)}
_LOOK_AHEAD = 24


def tidy(lines: list[Line]) -> str:
    """Raises Invalid with each line that would be lost."""
    return _Tidier(lines).run()


class _Tidier:
    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self.keywords = keywords_of("en")
        self.faults: list[Fault] = []
        self.section = ""
        self.has_steps = False

    def run(self) -> str:
        fence, step_above = "", None
        for line in self.lines:
            text, step = line.text, None
            if fence:
                fence = "" if text.startswith(fence) else fence
            elif self.has_steps and text.startswith(('"""', "```")):
                fence = text[:3]
            elif text.startswith("#"):
                self._read_comment(text)
            elif text and not text.startswith(("@", "|")) and len(self.faults) < MOST_FAULTS:
                step = self._read_words(line, step_above)
            step_above = step
        if self.faults:
            raise Invalid(*self.faults)
        return "\n".join(map(str, self.lines))

    def _read_comment(self, text: str) -> None:
        header = None if self.section else TokenMatcher.LANGUAGE_RE.match(text)
        if header and header[1] in DIALECTS:
            self.keywords = keywords_of(header[1])

    def _read_words(self, line: Line, step_above: Line | None) -> Line | None:
        """Returns the step that this line starts or continues."""
        title = self.keywords.title(line.text)
        step = None if title else self.keywords.step(line.text)
        found = title or step
        is_deeper = step_above and line.indent > step_above.indent
        if step_above and is_deeper and not ((found and found.exact) or self._opens_scenario(line, title)):
            step_above.join(line)
            return step_above
        if title and self._is_title(title, line):
            line.text = f"{title.keyword.spelling}:{title.rest}"
            self._enter(title.keyword.role)
        elif step and self._is_step(step):
            line.text = step.keyword.spelling + step.rest
            self.has_steps = True
            return line
        elif not (title and title.exact) and (meant := self._title_meant(line)):
            self._refuse(line, f"is no keyword here. Did you mean '{meant.spelling}:'?")
            self._enter(meant.role)
        elif meant := self._step_meant(line):
            self._refuse(line, f"is not a step. Did you mean '{meant.spelling.strip()} ...'?")
            self.has_steps = True
            return line
        elif step_above and line.indent == step_above.indent:
            step_above.join(line)
            return step_above
        elif self.has_steps:
            self._refuse(line, "is not a step. Start it with a keyword or `#`, or indent it under its step.")
        elif step and self._lacks_scenario(step, line):
            self._refuse(line, "belongs to no scenario. Put a `Scenario:` line above it.")
            self._enter("scenario")
        return None

    def _enter(self, section: str) -> None:
        self.section, self.has_steps = section, False

    def _refuse(self, line: Line, message: str) -> None:
        self.faults.append((line.number, f"{quote(line.text.rstrip())} {message}"))

    def _is_title(self, title: Found, line: Line) -> bool:
        """False for description that only looks like one, such as `example: a, b`."""
        role = title.keyword.role
        if self.has_steps:
            return title.exact or role != "feature"
        if self.section not in _ONLY_AFTER.get(role, (self.section,)):
            return False
        if title.exact or role == "feature" or _names_scenario(title.keyword):
            return True
        if role == "rule" and (line.starts_paragraph or self.keywords.title(line.next_words())):
            return True
        return _heads_table(line) if role == "examples" else self._heads_steps(line)

    def _opens_scenario(self, line: Line, title: Found | None) -> bool:
        """Whether a line that is indented like a wrapped one is meant as a scenario's title."""
        meant = title.keyword if title else near_misses.misspelt_title(self.keywords, line.text)
        meant = meant or near_misses.unfinished_title(self.keywords, line.text)
        if meant is None or meant.role not in _SCENARIOS:
            return False
        # Such words as "example: a" and "Scenario editor" may well end a Given, with a When below.
        is_plain = ":" in line.text and meant.spelling != self.keywords.example
        first = next(self._steps_below(line), None)
        return first is not None and first.keyword.role in (("given", "when") if is_plain else ("given",))

    def _is_step(self, step: Found) -> bool:
        return self.section in _WITH_STEPS and (step.exact or self.has_steps or step.keyword.can_open)

    def _title_meant(self, line: Line) -> Keyword | None:
        """The title that the line resembles, where reading it as anything else would lose something."""
        misspelt = near_misses.misspelt_title(self.keywords, line.text)
        title = misspelt or near_misses.unfinished_title(self.keywords, line.text)
        if title is None or not self.section:
            return title
        is_scenario = _names_scenario(title)
        splits_steps = self.has_steps and (":" in line.text or line.starts_paragraph)
        loses_name = is_scenario and misspelt and not line.text.rstrip().endswith(":")
        loses_table = title.role == "examples" and self.section in _SCENARIOS and _heads_table(line)
        loses_steps = (title.role in _WITH_STEPS and self._heads_steps(line)) or (
            is_scenario and self.section not in _SCENARIOS and self._has_steps_below(line)
        )
        return title if splits_steps or loses_name or loses_table or loses_steps else None

    def _step_meant(self, line: Line) -> Keyword | None:
        if self.section not in _WITH_STEPS:
            return None
        misspelt = near_misses.misspelt_step(self.keywords, line.text)
        if misspelt or self.has_steps:
            return misspelt
        # These may be description. They are refused only where a step is plainly missing.
        decorated = near_misses.decorated_step(self.keywords, line.text)
        doubtful = decorated or near_misses.prose_step(self.keywords, line.text)
        if doubtful and self._is_followed(doubtful, islice(line.below(), 1)):
            return doubtful
        return decorated if decorated and not self._has_steps_below(line) else None

    def _lacks_scenario(self, step: Found, line: Line) -> bool:
        """Whether a step outside any scenario is one, and not a sentence that starts with "When"."""
        if not (self.section and step.exact):
            return False
        if self.section == "examples":
            return step.keyword.spelling != "* "
        if step.keyword.role == "then" and ":" in line.above.text and line.above.indent < line.indent:
            return True
        paragraph = takewhile(lambda text: text and not self.keywords.title(text), line.below())
        return self._is_followed(step.keyword, islice(paragraph, _LOOK_AHEAD))

    def _is_followed(self, step: Keyword, lines: Iterator[str]) -> bool:
        """Whether one of the lines is a step that would come after this one."""
        later = filter(None, map(self.keywords.step, lines))
        return any(found.exact and found.keyword.role in _FOLLOWERS.get(step.role, ()) for found in later)

    def _heads_steps(self, line: Line) -> bool:
        step = self.keywords.step(line.next_words())
        return step is not None and step.keyword.can_open

    def _has_steps_below(self, line: Line) -> bool:
        return any(step.exact for step in self._steps_below(line))

    def _steps_below(self, line: Line) -> Iterator[Found]:
        section = takewhile(lambda text: not self.keywords.title(text), line.below())
        return filter(None, map(self.keywords.step, islice(section, _LOOK_AHEAD)))


def _heads_table(line: Line) -> bool:
    return line.next_words().startswith("|")


def _names_scenario(title: Keyword) -> bool:
    """`Example` is a scenario's keyword too, but far more often it is prose."""
    return title.role in _SCENARIOS and title.spelling != "Example"
