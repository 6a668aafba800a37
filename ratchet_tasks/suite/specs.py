"""All spec files, merged: which binding a case id has."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from ratchet_tasks.suite.bindings import Binding
from ratchet_tasks.suite.parsed import Parsed
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.written import YAML_LIMIT
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import read_limited
from ratchet_tasks.system.text import star_match


class Entry(msgspec.Struct, array_like=True):
    """One key of a spec file: a binding, or the fault that makes it invalid."""

    key: str
    where: str
    binding: Binding | None
    fault: str | None
    binding_hash: str | None = None

    @property
    def is_pattern(self) -> bool:
        return "*" in self.key

    def reject(self, message: str) -> None:
        self.binding, self.binding_hash = None, None
        self.fault = f"{self.where}: invalid binding '{self.key}': {message}"


class SpecFile(msgspec.Struct, array_like=True):
    entries: list[Entry]
    faults: list[str]
    remarks: list[str]


class _Ranked(NamedTuple):
    length: int
    position: int
    entry: Entry


class Specs:
    def __init__(self, project: Project, cache: Path) -> None:
        self.entries: dict[str, Entry] = {}
        self.unreadable: list[tuple[str, str]] = []
        self.remarks: list[str] = []
        self.parsed = Parsed(cache / "specs", SpecFile)
        for path in sorted(project.files(str(project.specs), (".yaml", ".yml"))):
            self._add(path, project.label(path))
        # Most patterns spell out their file. Those that don't are under "", and are tried on every id.
        self._patterns: dict[str, list[_Ranked]] = defaultdict(list)
        for position, entry in enumerate(self.entries.values()):
            if entry.is_pattern:
                file = entry.key.partition("#")[0]
                self._patterns["" if "*" in file else file].append(_Ranked(len(entry.key), position, entry))

    def lookup(self, case_id: str) -> Entry | None:
        exact = self.entries.get(case_id)
        return exact if exact or not self._patterns else next(iter(self.patterns_for(case_id)), None)

    def patterns_for(self, case_id: str) -> list[Entry]:
        """The one that wins comes first: the longest, then the last."""
        candidates = [*self._patterns.get(case_id.partition("#")[0], ()), *self._patterns.get("", ())]
        matching = [ranked for ranked in candidates if star_match(ranked.entry.key, case_id)]
        return [ranked.entry for ranked in sorted(matching, reverse=True)]

    def reject(self, fault_of: Callable[[Binding], str | None]) -> None:
        """Make each binding invalid that has a fault which its file alone doesn't show."""
        for entry in self.entries.values():
            if entry.binding and (fault := fault_of(entry.binding)):
                entry.reject(fault)

    def warnings(self) -> list[str]:
        invalid = [entry.fault for entry in self.entries.values() if entry.fault]
        return [*(fault for _, fault in self.unreadable), *invalid, *self.remarks]

    def _add(self, path: str, label: str) -> None:
        try:
            data = read_limited(path, YAML_LIMIT, label)
        except Refusal as refusal:
            self.unreadable.append((label, str(refusal)))
            return
        found = self.parsed.get(label, data, partial(_read, data, label))
        self.unreadable += [(label, fault) for fault in found.faults]
        self.remarks += found.remarks
        for entry in found.entries:
            if earlier := self.entries.pop(entry.key, None):
                self.remarks.append(f"{entry.where}: '{entry.key}' replaces its binding at {earlier.where}.")
            self.entries[entry.key] = entry


def _read(data: bytes, label: str) -> SpecFile:
    from ratchet_tasks.suite.spec_file import read_spec

    return read_spec(data, label)
