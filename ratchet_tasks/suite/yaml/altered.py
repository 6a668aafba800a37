"""Values that don't work as typed: YAML cuts them short or folds their lines, or bash overlooks a `!`."""

import re
import shlex
from itertools import islice, pairwise

from ratchet_tasks.suite.faults import Invalid, quote
from ratchet_tasks.suite.yaml.tree import Node

_COMMANDS = {"run", "setup", "capture", "start", "command", "test", "build"}
_EXPECTATIONS = {"pass", "success", "rubric"}
# Editors and YAML writers wrap a line that would pass 80 columns.
_WRAPPED_WIDTH = 78
_MOST_LINES = 100
_LONGEST_COMMAND = 2000
_GOES_ON = r"(?:[&|;({]|\b(?:do|then|else|in))$"
_CARRIES_ON = r"[-&|;<>)}]|\d>"
_STARTS_COMMAND = (
    r"(?:\./\S+|\[\[?|!|cd|test|true|false|exit|echo|export|source|grep|diff|cmp|cat|cp|mv|rm|mkdir|touch|curl"
    r"|git|make|sh|bash|python3?|pytest|pip3?|uv|poetry|node|npm|npx|pnpm|yarn|go|cargo|docker|\S+\.sh|tox|nox"
    r"|ruff|mypy|black|flake8|pylint|behave|coverage|eslint|tsc|jest|vitest|bun|deno|bundle|rake|rspec|mvn"
    r"|gradle|dotnet|cmake|ctest|composer|php|ruby|java|just)"
)
# The last command so far, when it takes another command or a name, or is only the variables for one.
_AWAITS_MORE = (
    r"(?:^|[;&|(])\s*+(?:\w+=\S*+\s*+)*+(?:(?:env|sudo|time|npx|uvx|xargs|xvfb-run|timeout \S+"
    r"|(?:uv|poetry|pdm|pipenv|hatch|bundle|npm|pnpm|yarn) (?:run|exec))(?: -\S+| \w+=\S*)*)?$"
    r"| (?:-m|-k|--)$"
)
_TAKES_PROGRAMS = r"(?:pip3? install|docker(?:[ -]compose)? (?:run|exec)|shellcheck)(?: [^;&|]*)?$"
# These ignore or swallow further words, so a second command that is folded into them would go unnoticed.
_ENDS_WITH_ITS_LINE = r"(?:^|[;&|(])\s*(?:cd|echo|export|set|source|\.) [^;&|]+$"


def refuse_altered(node: Node, key: str) -> None:
    """Only for the keys whose value decides a verdict."""
    is_command = key in _COMMANDS
    if not (is_command or key in _EXPECTATIONS):
        return
    if not node.style and (lost := _cut_off(node, is_command)):
        advice = "Put the value in quotes, or a space after the `#` of a comment."
        raise Invalid((node.line, f"YAML cuts `{key}` short, and drops {quote(lost)}. {advice}"))
    if is_command and node.style != "|" and (joined := _folded_line(node)):
        advice = f"Write `{key}: |` with the lines below it, and end a line that goes on with a backslash."
        raise Invalid((node.line, f"YAML joins {quote(joined)} to the line above it. {advice}"))
    if is_command and node.text and "!" in node.text:
        from ratchet_tasks.system.shell import lost_negation

        if negation := " ".join((lost_negation(node.text) or "").split()):
            message = f"bash goes on when `{negation}` fails, since it is not the last command."
            raise Invalid((node.line, f"{message} Add `|| exit 1` to it."))


def _cut_off(node: Node, is_command: bool) -> str | None:
    """The comment after a plain value, if it reads like the rest of the value."""
    after, text = node.rest_of_line().rstrip(), node.text or ""
    comment = after.lstrip()
    if not comment.startswith("#"):
        return None
    if _in_quotes(text) if is_command else (text.count('"') % 2 and '"' in comment):
        return comment
    # To bash as well, plain words after a `#` are a comment.
    is_remark = is_command and re.fullmatch(r"#[^\W\d][\w ,.:()-]*", comment)
    return comment if re.match(r" #+[^\s#]", after) and not is_remark else None


def _folded_line(node: Node) -> str | None:
    """The first line that was meant to start a command, and became more words of the one above."""
    text, position = node.text or "", 0
    for above, below in pairwise(node.typed_lines()[:_MOST_LINES]):
        if not (above.split() and below.split()):
            continue
        last, first, line = above.split()[-1], below.split()[0], below.strip()
        # A blank line or a deeper indent keeps two lines apart, and then the value has no such join.
        if (join := text.find(f"{above.strip()} {first}", position)) < 0:
            continue
        position = join + len(above.strip())
        if _in_quotes(text[:position]):
            continue
        if last.endswith("\\") or _ends_in_comment(text[:position]):
            return line
        if re.search(_GOES_ON, last) or re.match(_CARRIES_ON, first):
            continue
        if re.search(_AWAITS_MORE, so_far := text[:position].rpartition("\n")[2][-_LONGEST_COMMAND:]):
            continue
        is_full = len(above) + len(first) > _WRAPPED_WIDTH
        is_whole = "=" not in first and re.search(_ENDS_WITH_ITS_LINE, above)
        if not is_full and (node.style != ">" or is_whole):
            return line
        if re.fullmatch(_STARTS_COMMAND, first) and not _is_argument(so_far, above):
            return line
    return None


def _is_argument(so_far: str, above: str) -> bool:
    """Whether a program's name that comes next belongs to the command, as in `docker run image pytest`."""
    taker = re.search(_TAKES_PROGRAMS, so_far)
    if taker is None:
        return False
    if taker[0].startswith("docker"):
        return not any(re.fullmatch(_STARTS_COMMAND, word) for word in taker[0].split()[1:])
    # Such a list has one name a line.
    return len(above.split()) == 1 or taker[0].endswith(("install", "shellcheck"))


def _ends_in_comment(command: str) -> bool:
    line = command.rpartition("\n")[2]
    return any(not _in_quotes(line[: mark.start()]) for mark in islice(re.finditer(r"(?<!\S)#", line), 9))


def _in_quotes(command: str) -> bool:
    try:
        shlex.split(command)
    except ValueError as error:
        return "quotation" in str(error)
    return False
