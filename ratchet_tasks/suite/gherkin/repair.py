"""Feature text as people type it, into text from which the official parser loses nothing.

That parser rejects a wrapped step, and takes a line that it doesn't know for description. The rule here: a
line that looks like a keyword is one if what that keyword needs comes next. Then its letter case is put
right, or its spelling is refused. Any other line stays description, or continues the step above it.
"""

from itertools import takewhile

from ratchet_tasks.suite.faults import MOST_FAULTS, Fault, Invalid, quote
from ratchet_tasks.suite.gherkin.keywords import STEPS, Line, language_of

_SCENARIOS = ("scenario", "example")
_WITH_STEPS = ("background", *_SCENARIOS)
_OPENING_STEPS = ("given", "when", "then")
# A title that is indented like the rest of a step needs more: steps that start anew.
_STARTS_ANEW = {("scenario", "given"), ("scenario", "when"), ("example", "given")}
# Anywhere else, the parser reads these titles as description.
_ONLY_UNDER = {"feature": ("",), "background": ("feature", "rule"), "examples": (*_SCENARIOS, "examples")}
_LOOK_AHEAD = 24


def repair(typed: list[str]) -> str:
    """Lines keep their numbers. Raises Invalid with each line that is refused."""
    language = language_of(typed)
    lines = list(map(language.read, typed))
    repaired = [[text] for text in typed]
    faults: list[Fault] = []
    # `section` is the role of the last keyword, and `open_step` the place of a step that may go on.
    section, fence, open_step = "", "", None
    for at, line in enumerate(lines):
        step_above, open_step, fault = open_step, None, ""
        if line.text.startswith(fence or ('"""', "```")):
            is_inline = section not in STEPS and line.text.count(line.text[:3]) > 1
            fence = "" if fence or is_inline else line.text[:3]
            continue
        # A doc string hides every keyword from the parser, and a code block in a description hides none.
        if line.text[:1] in ("", "#", "@", "|") or (fence and (section in STEPS or not line.is_exact)):
            continue
        line = line if line.role else language.guess(line)
        above, below = lines[at - 1], lines[at + 1 : at + 1 + _LOOK_AHEAD]
        if step_above is not None and _continues(line, lines[step_above], below):
            parts, open_step = repaired[step_above], step_above
            parts[-1:] = parts[-1].rstrip(), repaired[at].pop().strip()
        elif line.role in STEPS and section not in (*_WITH_STEPS, *STEPS):
            if section and not fence and _lacks_scenario(line, section, above, below):
                section, fault = "scenario", "belongs to no scenario. Put a `Scenario:` line above it."
        elif line.role and (section in STEPS or _is_keyword(line, section, above, below)):
            section, fence, open_step = line.role, "", at if line.role in STEPS else None
            repaired[at], fault = [line.spelling + line.rest], line.fault
        elif section in STEPS:
            fault = "is not a step. Start it with a keyword or `#`, or indent it under its step."
        if fault and len(faults) < MOST_FAULTS:
            faults.append((at + 1, f"{quote(line.text.rstrip())} {fault}"))
    if faults:
        raise Invalid(*faults)
    return "\n".join(" ".join(parts) for parts in repaired)


def _is_keyword(line: Line, section: str, above: Line, below: list[Line]) -> bool:
    """For a line that looks like one, and stands where a description may."""
    if section not in _ONLY_UNDER.get(line.role, (section,)):
        return False
    if line.is_exact or not section:
        return True
    is_under_prose = above.text[:1] not in ("", "#", "@") and above.role != section
    is_mid_sentence = is_under_prose and not above.text.rstrip().endswith(".") and line.text[0].islower()
    if line.role in STEPS:
        return _is_first_step(line, is_mid_sentence, below)
    if line.role == "scenario":
        # Without steps below it, `Scenario 1: a` is an item in a list.
        return not line.text.startswith(f"{line.spelling[:-1]} ") or _next_keyword(below).role in STEPS
    if line.role == "rule" and (line.fault or is_mid_sentence):
        return False
    return _has_body(line, below) and (line.role == "examples" or section not in _SCENARIOS)


def _is_first_step(line: Line, is_mid_sentence: bool, below: list[Line]) -> bool:
    if _next_words(below).startswith('"""'):
        return True
    if not line.fault and line.role not in _OPENING_STEPS:
        return False
    exact = _next_keyword([other for other in below if other.is_exact or other.role not in STEPS])
    if exact.role not in STEPS:
        return _next_keyword(below).role in STEPS or not is_mid_sentence
    # Only a Given stands above a Given. There, "Give" starts a sentence; elsewhere it is a slip.
    is_in_order = exact.role != "given" or (line.role == "given" and not line.text.startswith("Give "))
    return is_in_order and not is_mid_sentence and not line.ends_sentence


def _continues(line: Line, step: Line, below: list[Line]) -> bool:
    """Whether a line that is directly under a step is the rest of that step."""
    if line.is_exact or (deeper := line.indent - step.indent) < 0:
        return False
    if line.role in STEPS:
        # Keywords that are aligned to the right stand up to two columns deeper than a Given.
        return deeper > (2 if line.fault and line.role == "and" and line.text[0].isupper() else 0)
    if deeper or not line.role:
        return (line.role, _next_keyword(below).role) not in _STARTS_ANEW
    return ":" not in line.text and not _has_body(line, below)


def _lacks_scenario(line: Line, section: str, above: Line, below: list[Line]) -> bool:
    """Whether a step outside any scenario is one, and not a sentence that starts with "When"."""
    if not line.is_exact or line.spelling == "* ":
        return False
    if section == "examples":
        return not line.ends_sentence
    if line.role == "then" and ":" in above.text and above.indent < line.indent:
        return True
    later = STEPS[STEPS.index(line.role) + 1 : -1]
    paragraph = takewhile(lambda other: other.text and other.role in ("", *STEPS), below)
    return any(step.is_exact and step.role in later and step.spelling != "* " for step in paragraph)


def _has_body(title: Line, below: list[Line]) -> bool:
    if title.role == "examples":
        return _next_words(below).startswith("|")
    if title.role == "rule":
        return _next_keyword(below).role in _WITH_STEPS
    steps = takewhile(lambda line: line.role in ("", *STEPS), below)
    return title.role in _WITH_STEPS and any(s.role in _OPENING_STEPS and not s.ends_sentence for s in steps)


def _next_keyword(below: list[Line]) -> Line:
    return next((line for line in below if line.role), Line())


def _next_words(below: list[Line]) -> str:
    return next((line.text for line in below if line.text[:1] not in ("", "#", "@")), "")
