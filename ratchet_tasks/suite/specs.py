"""All spec files, merged: which binding a case id has."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ratchet_tasks.suite.bindings import Binding, Runner
from ratchet_tasks.suite.faults import Invalid, quote
from ratchet_tasks.suite.misplaced import TEXT_ENDING, misplaced_specs, saved_as_text
from ratchet_tasks.suite.parsed import Parsed
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.written import YAML_LIMIT
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import read_limited
from ratchet_tasks.system.text import star_match
from ratchet_tasks.verdict.case_id import SCENARIO_ROOTS

if TYPE_CHECKING:
    from ratchet_tasks.suite.yaml.tree import Node


class Entry(msgspec.Struct, array_like=True):
    """One key of a spec file: a binding or a runner, or the fault that makes it invalid."""

    key: str
    where: str
    binding: Binding | Runner | None
    fault: str | None
    binding_hash: str | None = None

    @property
    def is_pattern(self) -> bool:
        return "*" in self.key

    def reject(self, message: str) -> None:
        self.binding, self.binding_hash = None, None
        self.fault = f"{self.where}: invalid binding '{self.key}': {message}"


class SpecFile(msgspec.Struct, array_like=True):
    """What one spec file holds. A fault is an error in every run, and a remark only a warning."""

    entries: list[Entry]
    faults: list[str]
    remarks: list[str]
    runners: list[Entry] = []


class Specs:
    """The bindings of all spec files, by key."""

    def __init__(self, project: Project, cache: Path) -> None:
        self.entries: dict[str, Entry] = {}
        self.runners: dict[str, Entry] = {}
        self.unreadable: list[tuple[str, str]] = []
        self.remarks: list[str] = []
        self.parsed = Parsed(project, cache / "specs", SpecFile)
        for path in sorted(project.files(str(project.specs), (".yaml", ".yml", TEXT_ENDING))):
            if not path.lower().endswith(TEXT_ENDING):
                self._add(path, project.label(path))
            elif fault := saved_as_text(project, path, ".yaml"):
                self.unreadable.append((project.label(path), fault))
        self.unreadable += misplaced_specs(project)
        # Most patterns spell out their file. Those that don't are under "", and are tried on every id.
        self._patterns: dict[str, list[Entry]] = defaultdict(list)
        self._rank = {key: (len(key), position) for position, key in enumerate(self.entries) if "*" in key}
        for key in self._rank:
            file = key.partition("#")[0]
            self._patterns["" if "*" in file else file].append(self.entries[key])

    def lookup(self, case_id: str) -> Entry | None:
        """An exact key wins, then the longest pattern, then the last."""
        exact = self.entries.get(case_id)
        if exact or not self._patterns:
            return exact
        return max(self.patterns_for(case_id), key=lambda entry: self._rank[entry.key], default=None)

    def patterns_for(self, case_id: str) -> list[Entry]:
        candidates = [*self._patterns.get(case_id.partition("#")[0], ()), *self._patterns.get("", ())]
        return [entry for entry in candidates if star_match(entry.key, case_id)]

    def all_entries(self) -> list[Entry]:
        return [*self.entries.values(), *self.runners.values()]

    def bindings(self) -> list[Binding | Runner]:
        return [entry.binding for entry in self.all_entries() if entry.binding]

    def reject(self, fault_of: Callable[[Binding | Runner], str | None]) -> None:
        """Make each binding invalid that has a fault which its file alone doesn't show."""
        for entry in self.all_entries():
            if entry.binding and (fault := fault_of(entry.binding)):
                entry.reject(fault)

    def warnings(self) -> list[str]:
        invalid = [entry.fault for entry in self.all_entries() if entry.fault]
        return [*(fault for _, fault in self.unreadable), *invalid, *self.remarks]

    def _add(self, path: str, label: str) -> None:
        try:
            data = read_limited(path, YAML_LIMIT, label)
        except Refusal as refusal:
            self.unreadable.append((label, str(refusal)))
            return
        found = self.parsed.get(label, data, partial(read_spec, data, label))
        self.unreadable += [(label, fault) for fault in found.faults]
        self.remarks += found.remarks
        for entries, known in ((found.entries, self.entries), (found.runners, self.runners)):
            for entry in entries:
                if earlier := known.pop(entry.key, None):
                    self.remarks.append(
                        f"{entry.where}: '{entry.key}' replaces its binding at {earlier.where}."
                    )
                known[entry.key] = entry


def read_spec(data: bytes, label: str) -> SpecFile:
    """A fault in one binding spares its neighbours."""
    from ratchet_tasks.suite.yaml import tree

    found = SpecFile([], [], [])
    try:
        top = tree.parse(data)
        if top:
            _collect(top, label, found)
    except Invalid as invalid:
        return SpecFile([], [invalid.describe(label)], [])
    return found


def _collect(mapping: "Node", label: str, found: SpecFile) -> None:
    if not mapping.is_map:
        raise Invalid((mapping.line, "must be a mapping of case ids to bindings."))
    for key, line, value in mapping.pairs():
        where = f"{label}:{line}"
        if key.startswith("x-") or (key in ("bindings", "runners") and value.is_null):
            continue
        if key == "bindings":
            _collect(value, label, found)
        elif key == "runners":
            found.runners += _runners(value, label)
        elif "#" in key or "*" in key:
            found.entries.append(_entry(unicodedata.normalize("NFC", key), where, value, label))
        else:
            message = f"{where}: {quote(key)} is no case id, which reads features/<file>#<scenario>."
            # Plain values and holders of an anchor bind nothing, so ignoring them loses no check.
            harmless = value.text is not None or value.anchor
            (found.remarks if harmless else found.faults).append(f"{message} Start your own keys with `x-`.")


def _runners(mapping: "Node", label: str) -> Iterator[Entry]:
    if not mapping.is_map:
        raise Invalid((mapping.line, "`runners` must map names to runners, as in `unit: {type: pytest}`."))
    for name, line, value in mapping.pairs():
        if not re.fullmatch(r"\w[\w.-]*", name) or f"{name}/" in SCENARIO_ROOTS:
            advice = "Use letters, digits, '-', '_' and '.', and neither `features` nor `changes`."
            raise Invalid((line, f"{quote(name)} can't be a runner's name. {advice}"))
        if not name.startswith("x-"):
            yield _entry(name, f"{label}:{line}", value, label, Runner)


def _entry(key: str, where: str, value: "Node", label: str, shape: object = Binding) -> Entry:
    from ratchet_tasks.suite.yaml.shape import convert

    try:
        binding: Binding | Runner = convert(value, shape, "the runner" if shape is Runner else "the binding")
    except Invalid as invalid:
        return Entry(key, where, None, invalid.describe(label, f"invalid binding '{key}': "))
    binding = binding.with_default_include() if isinstance(binding, Runner) else binding
    return Entry(key, where, binding, None, binding.fingerprint())
