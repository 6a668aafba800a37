"""How each coding agent calls a stop hook, and how the hook answers it."""

from collections.abc import Callable
from typing import NamedTuple

_TIMEOUT_SECONDS = 1800
Json = dict[str, object]


class Protocol(NamedTuple):
    """One agent's stop hook: the `event` in its `settings` file, and the answer that keeps it working.

    `entry` makes the settings' entry for a command. Without `can_tell`, no answer reaches the person.
    """

    settings: str
    event: str
    entry: Callable[[str], Json]
    block: Callable[[str], Json]
    can_tell: bool = True
    required_settings: Json = {}


def _nested(timeout: int) -> Callable[[str], Json]:
    return lambda command: {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


def _decision(word: str) -> Callable[[str], Json]:
    return lambda reason: {"decision": word, "reason": reason}


PROTOCOLS = {
    "claude": Protocol(".claude/settings.json", "Stop", _nested(_TIMEOUT_SECONDS), _decision("block")),
    "codex": Protocol(".codex/hooks.json", "Stop", _nested(_TIMEOUT_SECONDS), _decision("block")),
    # Gemini counts its time-out in milliseconds.
    "gemini": Protocol(
        ".gemini/settings.json", "AfterAgent", _nested(_TIMEOUT_SECONDS * 1000), _decision("deny")
    ),
    "cursor": Protocol(
        ".cursor/hooks.json",
        "stop",
        lambda command: {"command": command, "timeout": _TIMEOUT_SECONDS},
        lambda reason: {"followup_message": reason},
        can_tell=False,
        required_settings={"version": 1},
    ),
}
