"""The names of the tasks."""

import re
from collections.abc import Container

EVAL = "eval"
GROUPS = ("setup", "case", "runner", "invariant")
# doit refuses "=" in a name, and reads "*" in a dependency as a glob.
_TO_ESCAPE = re.compile(r"[=*]|%(?=3D|2A|25)")


class Names:
    """The names of ratchet's tasks. Where the user has `taken` a group's name, ours is `ratchet-<group>`."""

    def __init__(self, taken: Container[str] = ()) -> None:
        self.groups = {name: f"ratchet-{name}" if name in taken else name for name in GROUPS}

    def task(self, group: str, member: str) -> str:
        """doit lists no task whose name starts with `_`, so other kinds of step get such a name."""
        head = EVAL if group == EVAL else self.groups.get(group, f"_ratchet-{group}")
        escaped = _TO_ESCAPE.sub(lambda found: f"%{ord(found[0]):02X}", member)
        return f"{head}:{escaped}" if member else head

    def member_of(self, target: str) -> str:
        """What the name or glob spells after its group, or `*` for the whole group."""
        return re.sub("%(3D|2A|25)", lambda found: chr(int(found[1], 16)), target.partition(":")[2]) or "*"

    def group_of(self, target: str) -> str | None:
        head = target.partition(":")[0]
        return next((group for group, name in self.groups.items() if name == head), None)

    def is_ours(self, target: str) -> bool:
        return target == EVAL or self.group_of(target) is not None
