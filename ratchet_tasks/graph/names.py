"""The names of the tasks."""

from collections.abc import Container

EVAL = "eval"
START = "_ratchet-start"
SETTLE = "_ratchet-settle"
GROUPS = ("setup", "case", "invariant")


class Names:
    """Where the user's own dodo.py has a task of a group's name, ours steps aside to `ratchet-<group>`."""

    def __init__(self, namespace: Container[str] = ()) -> None:
        self.groups = {name: f"ratchet-{name}" if f"task_{name}" in namespace else name for name in GROUPS}

    def task(self, group: str, member: str) -> str:
        # doit refuses "=" in a name, and reads "*" in a dependency as a glob.
        return f"{self.groups[group]}:{member.replace('=', '%3D').replace('*', '%2A')}"

    def group_of(self, target: str) -> str | None:
        head = target.partition(":")[0]
        return next((group for group, name in self.groups.items() if name == head), None)

    def is_ours(self, target: str) -> bool:
        return target == EVAL or self.group_of(target) is not None
