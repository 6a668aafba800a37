"""The base of the structs that users write in YAML."""

from typing import Annotated

import msgspec

from ratchet_tasks.system.files import MIB
from ratchet_tasks.verdict.shape import FrozenShape

YAML_LIMIT = 32 * MIB
_COMMAND_KEYS = ("run", "setup", "capture", "start", "command", "test")
Text = Annotated[str, msgspec.Meta(min_length=1)]
Positive = Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)]


class BadValue(ValueError):
    """A fault in a struct's value. `path` leads to the value, by YAML keys and list positions."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Written(FrozenShape, frozen=True, kw_only=True):
    """A struct that is read from YAML."""

    def validate(self) -> None:
        """Raise BadValue for a fault that the field types can't express."""
        for key in _COMMAND_KEYS:
            command = getattr(self, key, None)
            if isinstance(command, str) and "!" in command:
                _refuse_lost_negation(command, key)


def _refuse_lost_negation(command: str, key: str) -> None:
    from ratchet_tasks.system.shell import lost_negation

    if negation := lost_negation(command):
        raise BadValue(
            f"bash goes on when `{' '.join(negation.split())}` fails, since it is not the last command. "
            "Add `|| exit 1` to it.",
            key,
        )
