"""Having an agent seed one fault in a copy, and reading back what it changed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.agents.material import RULE, material
from ratchet_tasks.invariants.differences import unified
from ratchet_tasks.system.files import MIB, remove
from ratchet_tasks.trees.tree import Node
from ratchet_tasks.workspace.working_copy import WorkingCopy

_SOURCE_LIMIT = 4 * MIB
_BYPRODUCTS = {"__pycache__", "node_modules", "site-packages", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_FAULTS = (
    "move a boundary by one (< for <=, an index or a count)",
    "negate a condition, or swap `and` for `or`",
    "return a wrong or empty value from one branch",
    "swap one arithmetic operator for another",
    "delete one statement that has a side effect",
    "remove a validation, or swallow an error",
    "change one constant or default",
    "swap two arguments, or the order of two steps",
)


class Edit(NamedTuple):
    """None stands for a file that isn't there."""

    path: str
    before: bytes | None
    after: bytes | None


def seeding_prompt(index: int, budget: int, test: str, description: str | None) -> str:
    purpose = f"\n{material('What the tests are meant to guard', description)}\n" if description else ""
    return f"""\
The current directory is a throwaway copy of a project. To measure its tests, seed exactly one small, \
realistic fault in its production code: a change of a line or two that still compiles and alters behaviour.

{RULE}

{material("The command that will be run to catch the fault", test)}
{purpose}
You are seeder {index + 1} of {budget}. The others work at the same time, and a fault seeded twice is \
wasted. So list the production source files by name, start looking {100 * index // budget}% of the way down \
that list, and prefer this kind of fault: {_FAULTS[index % len(_FAULTS)]}.

Edit an existing file in place. Don't touch tests, configuration, comments or documentation, don't run the \
tests, and stay inside this directory. Then say in one line what you changed.
"""


def read_edits(copy: WorkingCopy, ignored: frozenset[str]) -> list[Edit]:
    """Changes to text files. New files alone are no fault in the code, and neither are tools' leavings."""
    edits: list[Edit] = []
    added: list[Edit] = []
    for node in (copy.tree.nodes[position] for position in copy.changed()):
        path = os.fsdecode(node.path)
        if node.is_folder:
            added += _added(copy, node)
        elif node.is_file and not node.root_at and node.size <= _SOURCE_LIMIT and path not in ignored:
            edits.append(Edit(path, copy.tree.read(node), _content(Path(copy.folder, path))))
    edits = list(filter(_counts, edits))
    return edits + list(filter(_counts, added)) if edits else []


def _added(copy: WorkingCopy, folder: Node) -> Iterator[Edit]:
    place, known = Path(copy.folder, os.fsdecode(folder.path)), copy.tree.children[folder.path]
    for entry in sorted(place.iterdir()) if place.is_dir() else ():
        if os.fsencode(entry.name) not in known and not entry.name.startswith("."):
            for file in sorted(entry.rglob("*")) if entry.is_dir() and not entry.is_symlink() else [entry]:
                yield Edit(str(file.relative_to(copy.folder)), None, _content(file))


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() and file.stat().st_size <= _SOURCE_LIMIT else None


def _counts(edit: Edit) -> bool:
    is_text = b"\0" not in (edit.before or b"") + (edit.after or b"")
    return is_text and edit.before != edit.after and _BYPRODUCTS.isdisjoint(edit.path.split("/"))


def apply(edits: list[Edit], folder: str) -> None:
    for edit in edits:
        file = Path(folder, edit.path)
        mode = file.stat().st_mode if edit.before is not None else 0o644
        remove(file)
        if edit.after is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(edit.after)
            file.chmod(mode)


def as_diff(edits: list[Edit]) -> str:
    def side(content: bytes | None, name: str) -> tuple[str, str]:
        return ("", "/dev/null") if content is None else (content.decode(errors="replace"), name)

    sides = ((side(edit.before, f"a/{edit.path}"), side(edit.after, f"b/{edit.path}")) for edit in edits)
    return "".join(unified(old, new, old_name, new_name) for (old, old_name), (new, new_name) in sides)
