"""The base of the structs that users write in YAML."""

from typing import Annotated

import msgspec

from ratchet_tasks.system.files import MIB
from ratchet_tasks.verdict.shape import FrozenShape

YAML_LIMIT = 32 * MIB
Text = Annotated[str, msgspec.Meta(min_length=1)]
Positive = Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)]


class Written(FrozenShape, frozen=True, kw_only=True):
    def validate(self) -> None:
        """Raise ValueError for a fault that the field types can't express."""
