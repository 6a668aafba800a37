"""Finding a scope's feature files, and their cases."""

import os
import unicodedata
from functools import partial
from pathlib import Path, PurePath

from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.misplaced import TEXT_ENDING, saved_as_text
from ratchet_tasks.suite.parsed import Parsed
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited
from ratchet_tasks.system.text import suggest
from ratchet_tasks.verdict.scope import Scope

SIZE_LIMIT = 4 * MIB


class Features:
    """A project's feature files. Each is read once, when a scope first needs it."""

    def __init__(self, project: Project, cache: Path) -> None:
        self._project = project
        self._read: dict[str, list[Case] | Refusal] = {}
        self.parsed = Parsed(project, cache / "features", list[Case])

    def load(self, scope: Scope) -> tuple[list[Case], dict[str, str]]:
        """The cases in the scope's files, sorted by id, and what is wrong with each file that is broken."""
        cases: dict[str, Case] = {}
        faults = {}
        for source, file in self._files(scope):
            found = self._cases_of(file, source)
            if isinstance(found, Refusal):
                faults[source] = str(found)
            elif twin := next((cases[case.id] for case in found if case.id in cases), None):
                faults[source] = f".ratchet/{source}: has the ids of {twin.source}. Rename one file."
            else:
                cases |= {case.id: case for case in found}
        return [cases[case_id] for case_id in sorted(cases)], faults

    def _files(self, scope: Scope) -> list[tuple[str, str]]:
        if scope.kind == "path":
            files = _feature_files(self._project, "features")
            return [(source, file) for source, file in files if f"{source}/".startswith(f"{scope.root()}/")]
        roots = [scope.root()]
        if scope.kind == "changes":
            roots = ["features", *(f"changes/{name}/features" for name in active_changes(self._project))]
        return [pair for root in roots for pair in _feature_files(self._project, root)]

    def _cases_of(self, file: str, source: str) -> list[Case] | Refusal:
        if file.lower().endswith(TEXT_ENDING):
            fault = saved_as_text(self._project, file, ".feature")
            return Refusal(fault) if fault else []
        if file not in self._read:
            try:
                data = read_limited(file, SIZE_LIMIT, f".ratchet/{source}")
                self._read[file] = self.parsed.get(source, data, partial(_parse, data, source))
            except Refusal as refusal:
                self._read[file] = refusal
        return self._read[file]


def _feature_files(project: Project, root: str) -> list[tuple[str, str]]:
    """Each file below `root`: its source, as ids spell it, and its path."""
    files = project.files(f"{project.home}/{root}", (".feature", TEXT_ENDING))
    return sorted((_source(project, file), file) for file in files)


def _source(project: Project, path: str | Path) -> str:
    return unicodedata.normalize("NFC", project.label(path).removeprefix(".ratchet/"))


def _parse(data: bytes, source: str) -> list[Case]:
    from ratchet_tasks.suite.gherkin.cases import read_feature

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
    sources = [source for source, _ in _feature_files(project, "features")]
    known = {*sources, *(str(folder) for source in sources for folder in PurePath(source).parents[:-1])}
    for reading in _readings(project, typed, cwd):
        if (source := _source(project, reading)) in known:
            return Scope("path", typed, source)
    advice = suggest(typed, [name.removeprefix("features/") for name in known])
    raise Refusal(f"--path: '{typed}' is no .feature file, or folder of them, in .ratchet/features/.{advice}")


def _readings(project: Project, typed: str, cwd: Path) -> list[str]:
    """What a typed path may mean, the likeliest first."""
    store = project.home / "features"
    from_project = [store / typed, project.home / typed, project.root / typed]
    # The project may have been reached through a link, and the store may be one.
    from_here = [cwd / typed, store / os.path.relpath(os.path.realpath(cwd / typed), os.path.realpath(store))]
    starts_here = typed.partition("/")[0] in (".", "..")
    return list(map(os.path.normpath, from_here + from_project if starts_here else from_project + from_here))
