"""Finding the programs that a command's shell could not find."""

import os
import re
import shlex
import shutil

NOT_FOUND = 127
# In any language: `sh: 3: tool: not found`, `bash: line 3: tool: …` or `env: 'tool': No such file`.
_COMPLAINT = (
    r"(?m)^([^:\n]+): (?:(?:[^\s:]+ )?\d+(?: [^\s:]+)? ?: )?+"
    r"['\u2018]?([^\s:\uff1a'\u2019]+)['\u2019]? ?[:\uff1a]([^:\n]+)$"
)
_FALLBACK = r"(?:[^;&|\n]|[<>]&|&>|\\\n)*\|\|(?!\s*(?:exit\s+0|(?:true|:)\s*\)))"


def recorder(file: str) -> str:
    """Shell code that has bash 4 and later list in the file each program that it can't find."""
    return (
        f'command_not_found_handle() {{ echo "$1" >> {shlex.quote(file)};'
        f' echo "$0: line ${{BASH_LINENO[0]}}: $1: command not found" >&2; return {NOT_FOUND}; }}'
    )


def recorded(file: str) -> list[str]:
    try:
        with open(file, errors="replace") as listing:
            names = listing.read().split()
    except FileNotFoundError:
        return []
    os.unlink(file)
    return names


def complained_of(stderr: str, command: str, status: int, bash: str, cwd: str, path: str | None) -> list[str]:
    """What the recorder can't see: paths, the programs of a script that the command starts, and bash 3."""
    names = []
    for speaker, name, reason in re.findall(_COMPLAINT, stderr):
        if "/" in name:
            is_redirected = re.search(rf"[<>]\s*[\"']?{re.escape(name)}", command)
            is_absent = not is_redirected and not os.path.exists(os.path.join(cwd, name))
            is_missing = is_absent and (speaker == bash or status == NOT_FOUND)
        elif status == NOT_FOUND:
            is_missing = shutil.which(name, path=path) is None
        else:
            is_missing = speaker == bash and reason == " command not found"
        if is_missing:
            names.append(name)
    return names


def is_provided_for(name: str, command: str) -> bool:
    """`tool || fallback` expects that the tool may be absent, and so does a test of the status for 127.

    `tool || exit 0` and `$(tool || true)` only expect that it finds nothing.
    """
    if "$?" in command and str(NOT_FOUND) in command:
        return True
    return bool(re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w./-]){_FALLBACK}", command))
