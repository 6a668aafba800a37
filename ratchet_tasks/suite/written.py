"""The base of the structs that users write in YAML."""

from typing import Annotated

import msgspec

from ratchet_tasks.system.files import MIB
from ratchet_tasks.verdict.shape import FrozenShape

YAML_LIMIT = 32 * MIB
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
