"""Files that were meant for ratchet, but have a name or a folder under which it would never read them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited

TEXT_ENDING = ".txt"
_SPEC = r"^[ \"']*(features|changes)/[^#\n]*#\S*:|^runners:"
_SIGNS = {".feature": r"^[ \t]*Scenario( Outline)?:", ".yaml": _SPEC}


def find_yaml(project: Project, stem: Path, key: str) -> Path | None:
    """The YAML file `stem`. Raises for a file elsewhere that is named like it and has its top-level `key`."""
    proper = [f"{stem}.yaml", f"{stem}.yml"]
    present = list(filter(os.path.lexists, proper))
    if len(present) > 1:
        raise Refusal(f"{' and '.join(map(project.label, present))} both exist. Keep one.")
    folders = [project.home, project.fixtures, *(Path(e) for e in _entries(project.home) if e.is_dir())]
    is_absent = key != "eval" and not present
    # Other tools have a config.yaml in the project's root, and `eval:` is a common key in it.
    if is_absent:
        folders.append(project.root)
    name = re.compile(rf"{stem.name.removesuffix('s')}s?(\.ya?ml|\.json)*(\.txt)?", re.IGNORECASE)
    found = [entry for folder in folders for entry in _entries(folder) if name.fullmatch(entry.name)]
    # Beside the proper file, one under another name is likely a backup.
    for entry in found + (_yaml_files(project.evals, stem) if is_absent else []):
        if entry.path in proper or not _holds(entry.path, rf"^[{{ \"']*{key}[\"']?:"):
            continue
        if os.path.realpath(entry) not in (os.path.realpath(file) for file in proper if os.path.islink(file)):
            raise Refusal(
                f"{project.label(entry.path)}: is never read. Move it to {project.label(proper[0])}."
            )
    return Path(present[0]) if present else None


def misplaced_specs(project: Project) -> Iterator[tuple[str, str]]:
    """The label of each spec that lies near the folder for specs, and what to tell its author."""
    for entry in _yaml_files(project.evals, project.evals / "spec", project.home / "specs"):
        if _holds(entry.path, _SPEC) and not (project.specs / entry.name).exists():
            label = project.label(entry.path)
            yield label, f"{label}: is never read. Move it to {project.label(project.specs)}/."


def saved_as_text(project: Project, path: str, ending: str) -> str | None:
    """For a `.txt` file that is meant as a feature file or a spec, what to tell its author."""
    has_both_endings = re.search(r"\.(feature|ya?ml)\.txt$", path, re.IGNORECASE)
    if not (has_both_endings or _holds(path, _SIGNS[ending])):
        return None
    meant = os.path.basename(path)[: -len(TEXT_ENDING)] + ("" if has_both_endings else ending)
    return f"{project.label(path)}: is never read, since its name ends in .txt. Rename it to {meant}."


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as listing:
        return sorted(listing, key=lambda entry: entry.name)
    return []


def _yaml_files(*folders: Path) -> list[os.DirEntry[str]]:
    entries = (entry for folder in folders for entry in _entries(folder))
    return [entry for entry in entries if entry.name.lower().endswith((".yaml", ".yml"))]


def _holds(path: str, pattern: str) -> bool:
    with suppress(Refusal):
        text = read_limited(path, MIB, path).decode("utf-8-sig", errors="replace")
        return re.search(pattern, text, re.MULTILINE) is not None
    return False
