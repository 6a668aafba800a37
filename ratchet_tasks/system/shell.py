"""The rule by which bash runs what users write."""

import re

from ratchet_tasks.system import missing_programs

_PRELUDE = "RATCHET_PRELUDE"


def is_compound(command: str) -> bool:
    """Whether its status can be another than that of its one program."""
    return bool(re.search(r"[;&|!`(\n]", command.strip()))


def prepare(command: str, missing_file: str) -> tuple[str, dict[str, str]]:
    """The script for `bash -c`, with the command's own line numbers, and the variables that it needs."""
    if not is_compound(command):
        return command, {}
    prelude = [f"unset {_PRELUDE}", missing_programs.recorder(missing_file)]
    return f'eval "${_PRELUDE}"; {command}', {_PRELUDE: "; ".join(prelude)}
