"""Having an agent seed each fault in a copy of its own, and reading back what it changed."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path

from msgspec.structs import replace

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.calling import ask, with_retries
from ratchet_tasks.agents.material import RULE, material
from ratchet_tasks.invariants.mutation.edits import Edit, Fault
from ratchet_tasks.invariants.mutation.parsing import Source, changes_code
from ratchet_tasks.invariants.mutation.scope import SOURCE_LIMIT, Scope
from ratchet_tasks.invariants.project_copy import ProjectCopies, relocate
from ratchet_tasks.suite.config import Config
from ratchet_tasks.suite.jury import OVERRIDE_VARIABLE, as_agent
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.text import count
from ratchet_tasks.trees.tree import Node
from ratchet_tasks.workspace.working_copy import WorkingCopy

_MOST_NAMED = 200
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


class _Waste(Enum):
    """Why an attempt gave no mutant."""

    NO_SOURCE = "changed no source file"
    CHECKS = "changed only tests"
    COMMENTS = "changed only comments or blank lines"
    CLOSED_LINES = "changed lines that are not to be mutated"
    REPEATED = "repeated another"
    OUTAGE = "got no reply"


class AgentSeeder:
    """The seeder that asks `eval.agent`, `budget` times. It is used like `SyntaxSeeder`."""

    def __init__(self, scope: Scope, copies: ProjectCopies, invariant: Mutation, config: Config) -> None:
        self._scope, self._copies, self._invariant, self._jobs = scope, copies, invariant, config.agent_jobs
        self._agent = as_agent(config.agent, copies.host.env.get(OVERRIDE_VARIABLE))
        if self._agent.is_api:
            raise Unavailable(
                "A model behind an API has no tools to seed a fault with. "
                "Set eval.agent to another, or write `seeder: syntax`."
            )
        self.capacity = invariant.budget
        self._faults: dict[Fault, Fault] = {}
        self._wasted: Counter[_Waste] = Counter()
        self._outages: dict[int, NoReply] = {}

    @property
    def is_exhaustive(self) -> bool:
        return not self._outages

    def seed(self, wanted: int) -> list[Fault]:
        attempts, self.capacity = self.capacity, 0
        if not attempts:
            return []
        with ThreadPoolExecutor(min(attempts, self._jobs)) as pool:
            for result in pool.map(self._attempt, range(attempts)):
                if isinstance(result, _Waste):
                    self._wasted[result] += 1
                # Other new files don't make a fault another.
                elif (essence := tuple(e for e in result if e.before is not None)) in self._faults:
                    self._wasted[_Waste.REPEATED] += 1
                else:
                    self._faults[essence] = result
        return list(self._faults.values())

    def tally(self) -> str:
        gave = f"{count(self._invariant.budget, 'attempt')} gave {count(len(self._faults), 'mutant')}"
        parts = [gave, *(f"{self._wasted[why]} {why.value}" for why in _Waste if self._wasted[why])]
        return ", ".join(parts) + (f": {self._outages[min(self._outages)]}" if self._outages else ".")

    def _attempt(self, index: int) -> Fault | _Waste:
        host, agent = self._copies.host, self._agent
        prompt = relocate(_prompt(index, self._invariant, self._scope), host, ".")

        def once(_: int) -> Fault | _Waste:
            with self._copies.lend(self._copies.tree) as workspace:
                command = agent.command and relocate(agent.command, host, workspace.folder)
                ask(replace(agent, command=command), prompt, workspace, edits=True)
                return _read_fault(workspace.copy, self._scope)

        try:
            return with_retries(once, host.cancel)
        except NoReply as failure:
            self._outages[index] = failure
            return _Waste.OUTAGE


def _prompt(index: int, invariant: Mutation, scope: Scope) -> str:
    budget, description = invariant.budget, invariant.description
    parts = [material("The command that will be run to catch the fault", invariant.test)]
    if description:
        parts.append(material("What the tests are meant to guard", description))
    if scope.changed is not None:
        lines = [f"{path}: lines {_ranges(scope.changed[path])}" for path in scope.files]
        # Each seeder of a large change is shown another part of it.
        start = len(lines) * index // budget if len(lines) > _MOST_NAMED else 0
        parts.append(material("The only lines that you may change", "\n".join(lines[start:][:_MOST_NAMED])))
    elif invariant.paths:
        parts.append(material("Globs of the only files that you may change", "\n".join(invariant.paths)))
    materials = "\n\n".join(parts)
    return f"""\
The current directory is a throwaway copy of a project. To measure its tests, seed exactly one small, \
realistic fault in its production code: a change of a line or two that still compiles and alters behaviour.

{RULE}

{materials}

You are seeder {index + 1} of {budget}. The others work at the same time, and a fault seeded twice is \
wasted. So list the production source files by name, start looking {100 * index // budget}% of the way down \
that list, and prefer this kind of fault: {_FAULTS[index % len(_FAULTS)]}.

Edit an existing file in place. Don't touch tests, configuration, comments, documentation or a line marked \
`ratchet: no-mutate`, don't run the tests, and stay inside this directory. Then say in one line what you \
changed.
"""


def _ranges(lines: set[int]) -> str:
    starts, ends = (sorted(line for line in lines if line + step not in lines) for step in (-1, 1))
    return ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))


def _read_fault(copy: WorkingCopy, scope: Scope) -> Fault | _Waste:
    """What the agent did to other files than the source, such as a test, is left out of the fault."""
    touched = [copy.tree.nodes[position] for position in copy.changed()]
    known = (
        path for node in touched if (path := os.fsdecode(node.path)) in scope.files or path in scope.checks
    )
    edits = [Edit(path, scope.read(copy.tree, path), _content(copy, path)) for path in known]
    edits = [edit for edit in edits if edit.before not in (None, edit.after) and _is_text(edit.after)]
    in_source = [edit for edit in edits if edit.path in scope.files]
    if not in_source:
        return _Waste.CHECKS if edits else _Waste.NO_SOURCE
    if not (in_code := list(filter(changes_code, in_source))):
        return _Waste.COMMENTS
    if not all(_keeps_to_open_lines(edit, scope) for edit in in_code):
        return _Waste.CLOSED_LINES
    new = [path for node in touched if node.is_folder for path in _new_files(copy, node)]
    added = (Edit(path, None, _content(copy, path)) for path in sorted(scope.may_add(new) if new else ()))
    return (*in_code, *(edit for edit in added if edit.after and _is_text(edit.after)))


def _keeps_to_open_lines(edit: Edit, scope: Scope) -> bool:
    source = Source(edit.path, edit.before or b"")
    allowed = scope.open_lines(edit.path, source) - source.marked_lines()
    return all(
        allowed.issuperset(range(hunk.line, hunk.line + len(hunk.removed)))
        if hunk.removed
        else not allowed.isdisjoint((hunk.line - 1, hunk.line))
        for hunk in edit.hunks
    )


def _new_files(copy: WorkingCopy, folder: Node) -> Iterator[str]:
    place, known = Path(copy.folder, os.fsdecode(folder.path)), copy.tree.names_in(folder.path)
    for entry in place.iterdir() if place.is_dir() else ():
        if os.fsencode(entry.name) not in known and not entry.name.startswith("."):
            for file in entry.rglob("*") if entry.is_dir() and not entry.is_symlink() else [entry]:
                yield str(file.relative_to(copy.folder))


def _content(copy: WorkingCopy, path: str) -> bytes | None:
    """As the project would have it: the copy has its own path where a file names the project's."""
    file = Path(copy.folder, path)
    if not file.is_file() or file.stat().st_size > SOURCE_LIMIT:
        return None
    return file.read_bytes().replace(os.fsencode(copy.folder), copy.tree.root)


def _is_text(content: bytes | None) -> bool:
    return b"\0" not in (content or b"")
