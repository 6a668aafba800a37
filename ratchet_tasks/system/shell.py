"""The rule by which bash runs what users write, so that a step that fails is not hidden.

A command of several lines stops at the first that fails, be it the `a` of `a && b`. A pipe that ends in
`tee`, `tail` or `cat` has the status of the command before them. A command that reads `$?` gets neither.
It all works in bash 3.2.
"""

import os
import re
import shlex
from functools import lru_cache
from typing import TYPE_CHECKING

from ratchet_tasks.system.missing_programs import NEGATED

if TYPE_CHECKING:
    from ratchet_tasks.system.shell_syntax import Pipeline, Script

_PRELUDE, _COMMAND = "RATCHET_PRELUDE", "_ratchet_command"
_JOINS = re.compile(r"[;&|!`(\n]")
# Commands with these programs are run through `eval`. As bash's argument, a command's text would be found by
# its own `pgrep -f`. And bash would replace itself with `setsid`, which then returns without waiting.
_NEEDS_A_PARENT = re.compile(r"(?<![\w.-])(?:setsid|pgrep|pkill|ps)(?![\w./-])")
_EXPORTS_FUNCTIONS = r"\b(?:export|declare|typeset) +-\w*f|\bset +(?:-\w*a|-o allexport)"
_RELAYS = ("tee", "tail", "cat")
_MAY_BE_AFFECTED = rf"\n|!\s|\|.*(?:{'|'.join(_RELAYS)})"
# Takes the statuses of a pipe's commands, and returns the first failure. 141 is SIGPIPE, which is none.
_FIRST_FAILURE = (
    "_ratchet_status() { while [ $# != 0 ]; do case $1 in 0|141) shift;; *) return $1;; esac; done; }"
)
# `set -e` overlooks the `a` of `a && b`, but it does stop for a call that returns the same status.
_REPEAT_STATUS = "_ratchet_repeat() { return $1; }"
# `-v` is what stands as the program of `command -v`.
_QUESTIONS = frozenset({"[", "[[", "test", "grep", "egrep", "rg", "pgrep", "which", "type", "hash", "-v"})
_JUMPS = frozenset({"exit", "return", "break", "continue", "false"})


def is_compound(command: str) -> bool:
    """Whether its status can be another than that of its one program."""
    return bool(_JOINS.search(command.strip()) or _NEEDS_A_PARENT.search(command))


def prepare(command: str, first: str, is_bash_3: bool) -> tuple[str, dict[str, str]]:
    """The script for `bash -c`, and the variables that it needs. The shell code `first` runs before it.

    That code travels in a variable, so that bash's messages show the command's own text and line numbers.
    """
    script, options = _strict(command, is_bash_3)
    prelude = "; ".join([f"unset {_PRELUDE}", first, *options])
    if _NEEDS_A_PARENT.search(command):
        prelude += f'; export -n {_COMMAND}; eval "${_COMMAND}"'
        return f'eval "${_PRELUDE}"', {_PRELUDE: prelude, _COMMAND: script}
    # After a `;`, bash would fork for the `b` of `a && b`, where it otherwise becomes that program.
    joint = ";" if re.search(r"\n|^\s*#|(?<![&>])&(?![&>])", command.rstrip()) else " &&"
    return f'eval "${_PRELUDE}"{joint} {script}', {_PRELUDE: prelude}


def lost_negation(command: str) -> str | None:
    """The first `! command` whose failure would go unnoticed: bash never stops for one."""
    script = _parsed(command) if re.search(r"!\s", command) else None
    if script is None or not script.lost_negations:
        return None
    first = script.lost_negations[0]
    return f"! {command[first.start : first.end]}"


@lru_cache(maxsize=256)
def _strict(command: str, is_bash_3: bool) -> tuple[str, tuple[str, ...]]:
    """The command under the rule, and the shell code to run before it."""
    script = _parsed(command) if re.search(_MAY_BE_AFFECTED, command.strip()) else None
    if script is None:
        return command, ()
    # `set -o pipefail` would also fail `broken | grep message` and `long | head`.
    insertions = []
    for pipeline in script.pipelines:
        deciding = len(pipeline.programs) - 1
        while deciding and os.path.basename(pipeline.programs[deciding]) in _RELAYS:
            deciding -= 1
        if deciding < len(pipeline.programs) - 1 and pipeline.followed_by != "&":
            status = f'; _ratchet_status $? "${{PIPESTATUS[@]:{deciding}}}"; }}'
            insertions += [(pipeline.start, "{ "), (pipeline.end, status)]
        elif is_bash_3 and script.has_several_lines and _is_missed_by_bash_3(pipeline, command):
            insertions += [(pipeline.start, "{ "), (pipeline.end, "; _ratchet_repeat $?; }")]
        if pipeline.is_negated:
            status = f"; {NEGATED} $? {shlex.quote(pipeline.programs[deciding])}; }}"
            insertions += [(pipeline.start, "{ "), (pipeline.end, status)]
    for chain in script.chains if script.has_several_lines else ():
        if chain[-1].followed_by != "&" and not _is_conditional(chain, command):
            insertions.append((chain[-1].end, "; _ratchet_repeat $?"))
    insertions.sort(key=lambda insertion: insertion[0])
    for at, text in reversed(insertions):
        command = command[:at] + text + command[at:]
    options = [_FIRST_FAILURE, _REPEAT_STATUS]
    if re.search(_EXPORTS_FUNCTIONS, command):
        # The command's own functions now call these, also in the shells that it starts.
        options.append(f"export -f _ratchet_status _ratchet_repeat {NEGATED}")
    return command, (*options, "set -e") if script.has_several_lines else tuple(options)


def _is_missed_by_bash_3(pipeline: "Pipeline", command: str) -> bool:
    """The `set -e` of macOS's bash overlooks a subshell, `[[ ]]`, `(( ))` and a pipe into a block."""
    ends_in_block = len(pipeline.programs) > 1 and not pipeline.programs[-1]
    return pipeline.followed_by != "&" and (ends_in_block or command.startswith(("(", "[["), pipeline.start))


def _is_conditional(chain: "list[Pipeline]", command: str) -> bool:
    """Whether `a && b` stands for an `if`, as `[ -f x ] && rm x` and `curl URL && break` do."""

    def asks(pipeline: "Pipeline") -> bool:
        name = pipeline.programs[-1] or command[pipeline.start : pipeline.start + 2]
        return pipeline.is_negated or name in _QUESTIONS or name.startswith("((")

    last = chain[-1]
    is_block = command.startswith(("{", "("), last.start) and not asks(last)
    return is_block or last.programs[-1] in _JUMPS or (asks(chain[0]) and not asks(last))


def _parsed(command: str) -> "Script | None":
    """None for a command that handles statuses itself."""
    from ratchet_tasks.system.shell_syntax import BadSyntax, Script, parse

    try:
        script = parse(command)
    except (BadSyntax, RecursionError):
        script = Script(has_several_lines="\n" in command.strip(), reads_status="$?" in command)
    return None if script.reads_status else script
