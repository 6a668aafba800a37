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
_MAKE_GAVE_UP = rf"(?m)^g?make\S*: \*\*\* .* {NOT_FOUND}$"
_PROBE = r" +(?:--version|-V|version|--help)\b"
_FALLBACK = r"(?:[^;&|\n]|[<>]&|&>|\\\n)*\|\|(?!\s*(?:exit\s+0|(?:true|:)\s*\)))"


def recorder(file: str) -> str:
    """Shell code that has bash 4 and later list in the file each program that it can't find."""
    return (
        # A sourced file, such as a version manager's, may try programs and have its own fallbacks.
        f'command_not_found_handle() {{ [ -f "${{BASH_SOURCE[1]-}}" ] || echo "$1" >> {shlex.quote(file)};'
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
    complaints = re.findall(_COMPLAINT, stderr)
    names = [
        name
        for speaker, name, reason in complaints
        if speaker == bash and ("/" in name or reason == " command not found")
    ]
    if status == NOT_FOUND or (status and re.search(_MAKE_GAVE_UP, stderr)):
        names += [name for _, name, _ in complaints[-1:]]

    def is_absent(name: str) -> bool:
        if "/" not in name:
            return shutil.which(name, path=path) is None
        is_redirected = re.search(rf"[<>]\s*[\"']?{re.escape(name)}", command)
        return not is_redirected and not os.path.exists(os.path.join(cwd, name))

    return list(filter(is_absent, names))


def is_provided_for(name: str, command: str) -> bool:
    """Whether the command expects that the program may be absent.

    `tool || fallback` does, as do `if tool --version` and a test of the status for 127.
    `tool || exit 0` and `$(tool || true)` only expect that it finds nothing.
    """
    if "$?" in command and str(NOT_FOUND) in command:
        return True
    word = rf"(?<![\w./-]){re.escape(name)}(?![\w./-])"
    return bool(re.search(rf"{word}{_FALLBACK}|\b(?:el)?if +(?:! +)?{word}{_PROBE}", command))
