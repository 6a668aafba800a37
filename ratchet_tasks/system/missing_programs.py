"""Finding the programs that a command's shell could not find."""

import os
import re
import shlex
import shutil
from typing import NamedTuple

from ratchet_tasks.system.output import Output

# The shell function that is given the status and the program of each `! command`.
NEGATED = "_ratchet_negated"
_NOT_FOUND = 127
_STDERR_BYTES = 16_384
# In any language: `sh: 3: tool: not found`, `bash: line 3: tool: …` or `env: 'tool': No such file`.
_COMPLAINT = (
    r"(?m)^([^:\n]+): (?:(?:[^\s:]+ )?\d+(?: [^\s:]+)? ?: |failed to run command )?+"
    r"['\u2018]?([^\s:\uff1a'\u2019]+)['\u2019]? ?[:\uff1a]([^:\n]+)$"
)
_NO_MODULE = r"(?m)^\S*python[\d.]*: No module named ([\w.]+)$"
_MAKE_GAVE_UP = rf"(?m)^g?make\S*: \*\*\* .* {_NOT_FOUND}$"
_COMMAND_START = r"(?:^|[;&|(!`\n]|(?:\{|\b(?:if|then|else|do|exec|time|env|\w+=\S*)) )\s*"
_PROBE = r" +(?:--version|-V|version|--help)\b"
_FALLBACK = r"(?:[^;&|\n]|[<>]&|&>|\\\n)*\|\|(?!\s*(?:exit\s+0|(?:true|:)\s*\)))"


class MissingPrograms(NamedTuple):
    """The search for them in one command. `path` is its PATH.

    Only a compound command can hide a missing program behind another status, so only that has a `record`:
    a file in which bash lists them.
    """

    command: str
    bash: str
    cwd: str
    path: str | None
    record: str | None

    def recorder(self) -> str:
        """Shell code that writes the record: a line for each program, and one with `!` for a negated 127."""
        record = shlex.quote(self.record or os.devnull)
        return (
            # bash 4 and later call this. A sourced file may try programs, and have fallbacks of its own.
            f'command_not_found_handle() {{ [ -f "${{BASH_SOURCE[1]-}}" ] || echo "$1" >> {record};'
            f' echo "$0: line ${{BASH_LINENO[0]}}: $1: command not found" >&2; return {_NOT_FOUND}; }};'
            f' {NEGATED}() {{ [ $1 != {_NOT_FOUND} ] || echo "!$2" >> {record}; return $1; }}'
        )

    def names(self, status: int, stderr: Output) -> tuple[str, ...]:
        """Those that the command had no fallback for."""
        if not (self.record or status):
            return ()
        lines = []
        if self.record and os.path.exists(self.record):
            with open(self.record, errors="replace") as record:
                lines = record.read().splitlines()
        names = [line for line in lines if not line.startswith("!")]
        negated = [line[1:] for line in lines if line.startswith("!")]
        if stderr.size:
            text = stderr.masked_end(_STDERR_BYTES).decode(errors="replace")
            names += self._complained_of(_NOT_FOUND if negated else status, text)
            # In a command that failed, the module may be one that the code has lost.
            modules = re.findall(_NO_MODULE, text) if status == 0 else []
            names += [module for module in modules if f"-m {module}" in self.command]
        names = names or [name for name in negated if self._is_absent(name)]
        needed = (name for name in dict.fromkeys(names) if name and not self._is_provided_for(name))
        return tuple(name.replace(f"{self.cwd}/", "./") for name in needed)

    def _complained_of(self, status: int, stderr: str) -> list[str]:
        """What the record lacks: paths, the programs of a script or a Makefile, and all under bash 3."""
        complaints = re.findall(_COMPLAINT, stderr)
        names = [
            name
            for speaker, name, reason in complaints
            if speaker == self.bash and ("/" in name or reason == " command not found")
        ]
        if status == _NOT_FOUND or (status and re.search(_MAKE_GAVE_UP, stderr)):
            names += [name for _, name, _ in complaints[-1:]]
        return list(filter(self._is_absent, names))

    def _is_absent(self, name: str) -> bool:
        if "/" not in name:
            return shutil.which(name, path=self.path) is None
        if os.path.exists(os.path.join(self.cwd, name)):
            return False
        # bash complains of a redirection's file in the same words, so the path must stand as a program.
        program = rf"[^\s<>;&|=]*{re.escape(os.path.basename(name))}|\"?\$\{{?\w+\}}?"
        return bool(re.search(rf"{_COMMAND_START}(?:{program})(?![\w./-])", self.command))

    def _is_provided_for(self, name: str) -> bool:
        """Whether the command expects that the program may be absent.

        `tool || fallback` does, as do `if tool --version` and a test of the status for 127.
        `tool || exit 0` and `$(tool || true)` only expect that it finds nothing.
        """
        if "$?" in self.command and str(_NOT_FOUND) in self.command:
            return True
        word = rf"(?<![\w./-]){re.escape(name)}(?![\w./-])"
        return bool(re.search(rf"{word}{_FALLBACK}|\b(?:el)?if +(?:! +)?{word}{_PROBE}", self.command))
