"""The files of the base commit, as views of the working tree."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.project import Project
from ratchet_tasks.trees.changes import Changes, is_file_or_link
from ratchet_tasks.trees.check_files import check_files, files_with_settings
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.trees.runner_settings import Restored, restore_settings
from ratchet_tasks.trees.view import View

# For the real path of each file that differs, the file that takes its place, or None to leave it out.
Replacements = dict[str, str | None]


class OldChecks(NamedTuple):
    """What gives a working copy the base's check files. Its other changed files are the branch's `code`."""

    replacements: Replacements
    code: set[str]

    def fits(self, other: "OldChecks") -> bool:
        """Whether one view can serve both. A file can be a check for one binding, and code for another."""
        return self.code.isdisjoint(other.replacements) and other.code.isdisjoint(self.replacements)

    def absorb(self, other: "OldChecks") -> None:
        self.replacements.update(other.replacements)
        self.code.update(other.code)


class BaseFiles:
    """The base commit's form of each changed file, written into the folder `temp` when it is first needed.

    Every other file is the same on both sides, and is read from the working tree.
    """

    def __init__(self, project: Project, includes: Includes, changes: Changes, temp: Path) -> None:
        self._project, self._includes, self.changes, self.temp = project, includes, changes, temp
        self._written: set[str] = set()
        self._checks: dict[tuple[object, ...], OldChecks] = {}
        self._named: dict[str | None, NamedChecks] = {}
        self._listings: dict[str, dict[str, str]] = {}
        # For each file of which only the runner's section was put back, that section on both sides.
        self.settings: dict[str, Restored] = {}

    def old(self, paths: Iterable[str]) -> Replacements:
        """What puts these changed files back as the base has them."""
        paths, mirror, top = list(paths), self.temp / "base", str(self.changes.top).rstrip("/")
        self.changes.write_old(set(paths) - self._written, mirror)
        self._written.update(paths)
        return {path: f"{mirror}{path[len(top) :]}" if self.changes.blobs[path] else None for path in paths}

    def read(self, path: str) -> dict[str, str]:
        """Where to read each file that the base has at or below `path`, by the rest of its path."""
        found = self._files_at(path)
        old = self.old(real for real in found.values() if real in self.changes.blobs)
        if any(file and os.path.islink(file) for file in old.values()):
            view = self.whole()
            return {os.fsdecode(r): os.fsdecode(view.locate(f)) for r, f in view.walk(os.fsencode(path))}
        return {rest: file for rest, real in found.items() if (file := old.get(real, real))}

    def differs_at(self, path: str) -> bool:
        return not self.changes.blobs.keys().isdisjoint(self._files_at(path).values())

    def whole(self) -> View:
        return view_of(self.old(self.changes.blobs))

    def old_checks(self, binding: BaseBinding, base_fixture: str | None) -> OldChecks:
        """`base_fixture` is the name that the binding's fixture has on the base."""
        entries = (*binding.include, *binding.setup_include)
        globs = self._named_checks(base_fixture).globs_for(binding)
        key = (tuple(globs), entries, binding.fixture, base_fixture)
        if key not in self._checks:
            found = self._checks[key] = OldChecks({}, set())
            if entries:
                found.absorb(self._among_included(entries, globs))
            if binding.fixture and base_fixture:
                found.absorb(self._in_fixture(binding.fixture, base_fixture, globs))
        return self._checks[key]

    def _named_checks(self, fixture: str | None) -> NamedChecks:
        """By the base's files, so that a branch has no say in what is a check."""
        if fixture not in self._named:
            files = {name: f"{self._project.root}/{name}" for name in self._either_side.offered}
            if fixture:
                folder = f"{self._project.fixtures}/{posixpath.normpath(fixture)}"
                files |= {rest[1:]: path for rest, path in self._files_at(folder).items()}
            self._named[fixture] = NamedChecks(files, lambda name: self._old_content(files[name]) or b"")
        return self._named[fixture]

    def _old_content(self, path: str) -> bytes | None:
        return content_of(self.old([path])[path] if path in self.changes.blobs else path)

    def _among_included(self, entries: Iterable[str], globs: list[str]) -> OldChecks:
        root = self._project.root
        included = set(map(os.fsdecode, self._either_side.files(entries)))
        files = {name: f"{root}/{name}" for name in self._either_side.offered}
        for name in included & self._links_that_leave:
            linked = {f"{name}{rest}": path for rest, path in self._files_at(files[name]).items()}
            files |= linked
            included |= linked.keys()
        return self._among(files, included, globs)

    def _in_fixture(self, fixture: str, base_fixture: str, globs: list[str]) -> OldChecks:
        folder, old_folder = (
            f"{self._project.fixtures}/{posixpath.normpath(n)}" for n in (fixture, base_fixture)
        )
        files = {rest[1:]: path for rest, path in self._files_at(old_folder).items()}
        if not os.path.isdir(folder):
            # The branch has no code for this check any more.
            return OldChecks(self.old(path for path in files.values() if path in self.changes.blobs), set())
        found = self._among(files, files, globs)
        if folder == old_folder:
            return found
        new = check_files((rest[1:] for rest in self._files_at(folder)), globs)
        moved = {folder + path[len(old_folder) :]: old for path, old in found.replacements.items()}
        return OldChecks({f"{folder}/{name}": None for name in new} | moved, set())

    def _among(self, files: dict[str, str], in_copy: Iterable[str], globs: list[str]) -> OldChecks:
        """`files` has the real path of each file that either side has, by its path in the copy."""
        blobs = self.changes.blobs
        changed = {name for name in in_copy if files.get(name) in blobs}
        if not changed:
            return OldChecks({}, set())
        new = {name for name, path in files.items() if path in blobs and blobs[path] is None}
        # New files have no say in what the base's files are, or a branch could turn its code into a check.
        checks = check_files(files.keys() - new, globs) | (check_files(files, globs) & new if new else set())
        found = self.old(files[name] for name in changed & checks)
        for name in files_with_settings(changed - checks, globs):
            if restored := self._with_old_settings(files[name]):
                found[files[name]] = restored
        return OldChecks(found, {files[name] for name in changed} - found.keys())

    def _with_old_settings(self, path: str) -> str | None:
        restored = restore_settings(path, self._old_content(path), content_of(path))
        if restored is None:
            return None
        self.settings[path] = restored
        file = self.temp / "restored" / os.path.relpath(path, self.changes.top)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(restored.content)
        return str(file)

    @cached_property
    def _union(self) -> View:
        """The working tree together with the files that the branch removed."""
        removed = {path for path, blob in self.changes.blobs.items() if blob and not is_file_or_link(path)}
        return view_of(
            {path: path for path in self.changes.blobs if is_file_or_link(path)} | self.old(removed)
        )

    @cached_property
    def _either_side(self) -> Includes:
        return self._includes.through(lambda: self._union)

    @cached_property
    def _links_that_leave(self) -> set[str]:
        """A copy holds what such a link leads to, which can have changed elsewhere in the repository."""
        root = self._project.root
        if all(path.startswith(f"{root}/") for path in self.changes.blobs):
            return set()
        links = (name for name in self._includes.offered if os.path.islink(f"{root}/{name}"))
        return {name for name in links if not (root / name).resolve().is_relative_to(root)}

    def _files_at(self, path: str) -> dict[str, str]:
        """The real path of each file that either side has at or below `path`, by the rest of its path."""
        if path not in self._listings:
            folder, name = os.path.split(path)
            real = os.fsencode(os.path.join(os.path.realpath(folder), name))
            walked = self._union.walk(real, unfollowed=self._union.replaced)
            self._listings[path] = {os.fsdecode(rest): os.fsdecode(file) for rest, file in walked}
        return self._listings[path]


def view_of(replacements: Mapping[str, str | None]) -> View:
    return View({os.fsencode(path): os.fsencode(old) if old else None for path, old in replacements.items()})


def content_of(file: str | None) -> bytes | None:
    return Path(file).read_bytes() if file and os.path.isfile(file) else None
