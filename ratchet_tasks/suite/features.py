"""Finding a scope's feature files, and their cases."""

import os
import unicodedata
from functools import partial
from pathlib import Path

from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.parsed import Parsed
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited
from ratchet_tasks.system.text import suggest
from ratchet_tasks.verdict.scope import Scope

SIZE_LIMIT = 8 * MIB


class Features:
    def __init__(self, project: Project, cache: Path) -> None:
        self._project = project
        self._read: dict[str, list[Case] | Refusal] = {}
        self.parsed = Parsed(cache / "features", list[Case])

    def load(self, scope: Scope) -> tuple[list[Case], list[str]]:
        """The cases in the scope's files, sorted by id, and a message for each file that is broken."""
        roots = [scope.root()]
        if scope.kind == "changes":
            roots = ["features", *(f"changes/{name}/features" for name in active_changes(self._project))]
        files = [
            f for root in roots for f in self._project.files(f"{self._project.home}/{root}", (".feature",))
        ]
        cases: dict[str, Case] = {}
        faults = []
        for file in sorted(files):
            found = self._cases_of(file)
            if isinstance(found, Refusal):
                faults.append(str(found))
            elif twin := next((cases[case.id] for case in found if case.id in cases), None):
                faults.append(f"{self._project.label(file)}: has the ids of {twin.source}. Rename one file.")
            else:
                cases |= {case.id: case for case in found}
        return [cases[case_id] for case_id in sorted(cases)], faults

    def _cases_of(self, file: str) -> list[Case] | Refusal:
        if file not in self._read:
            label = self._project.label(file)
            source = unicodedata.normalize("NFC", label.removeprefix(".ratchet/"))
            try:
                data = read_limited(file, SIZE_LIMIT, label)
                self._read[file] = self.parsed.get(source, data, partial(_parse, data, source))
            except Refusal as refusal:
                self._read[file] = refusal
        return self._read[file]


def _parse(data: bytes, source: str) -> list[Case]:
    from ratchet_tasks.suite.feature_file import read_feature

    return read_feature(data, source)


def active_changes(project: Project) -> list[str]:
    changes = project.home / "changes"
    names = os.listdir(changes) if changes.is_dir() else []
    return sorted(name for name in names if name != "archive" and (changes / name).is_dir())


def change_scope(project: Project, name: str) -> Scope:
    known = active_changes(project)
    if (name := name.rstrip("/")) not in known:
        advice = suggest(name, known) or f" Active changes: {', '.join(known) or 'none'}."
        raise Refusal(f"--change: '{name}' is no active change in .ratchet/changes/.{advice}")
    return Scope("change", name)


def path_scope(project: Project, typed: str, cwd: Path) -> Scope:
    store = project.home / "features"
    readings = [os.path.normpath(base / typed) for base in (store, project.home, project.root, cwd)]
    # A path through a link to the project is in the store too.
    readings.append(os.path.realpath(cwd / typed))
    for reading in readings:
        is_scope = os.path.isdir(reading) or (
            reading.lower().endswith(".feature") and os.path.isfile(reading)
        )
        if typed and is_scope and Path(reading).is_relative_to(store):
            return Scope("path", typed, Path(reading).relative_to(project.home).as_posix())
    files = [os.path.relpath(file, store) for file in project.files(str(store), (".feature",))]
    advice = suggest(typed, {*files, *filter(None, map(os.path.dirname, files))})
    raise Refusal(f"--path: '{typed}' is no folder or .feature file in .ratchet/features/.{advice}")
