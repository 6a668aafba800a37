"""Reading the suite of the base commit."""

import os
import shutil
import weakref
from pathlib import Path

import msgspec

from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.manifest import Invariant, Manifest, Snapshot, comparable, load_manifest
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.trees.base_files import BaseFiles, content_of
from ratchet_tasks.trees.changes import Changes
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.run import Problem
from ratchet_tasks.verdict.scope import Scope
from ratchet_tasks.workspace.scratch import Scratch

_SUITE = (
    *("config.yaml", "config.yml", "features", "changes"),
    *("evals/specs", "evals/invariants.yaml", "evals/invariants.yml"),
)


class _ProjectAtBase(Project):
    """A folder that holds only the base's suite. It shares the live project's cache and secrets."""

    def __init__(self, root: Path, live: Project) -> None:
        super().__init__(root)
        self._live, self.secrets = live, live.secrets

    def cache(self, configured: str | None) -> Path:
        return self._live.cache(configured)


class _SnapshotAtBase(Snapshot, frozen=True, kw_only=True, tag="snapshot"):
    """A snapshot invariant that carries the text which its golden file has on the base."""

    text: str

    def read_golden(self, project: Project) -> str:
        return self.text


class BaseSuite:
    """The base commit's suite. A file that can't be read is a fault, and the others still count."""

    def __init__(self, own: Suite, includes: Includes, commit: str) -> None:
        self._project = project = own.project
        self.commit, self.suite = commit, own
        self.faults: list[Problem] = []
        changes, scratch = Changes(project.root, commit), Scratch(project.root)
        weakref.finalize(self, scratch.close)
        self.files = BaseFiles(project, includes, changes, Path(scratch.folder))
        self.exists = bool(git.ask(project.root, "ls-tree", commit, ".ratchet"))
        if not self.exists:
            self._look_for_moved_suite()
        elif any(self.files.differs_at(f"{project.home}/{name}") for name in _SUITE):
            self.suite = self._read(own)
        for folder in changes.lost:
            self._add_fault(
                project.label(folder), "the branch removed this submodule, and its files with it."
            )

    def is_ancestor(self) -> bool:
        root = self._project.root
        is_unborn = git.resolve(root, "HEAD") is None
        return is_unborn or git.ask(root, "merge-base", "--is-ancestor", self.commit, "HEAD") is not None

    def cases(self, scope: Scope) -> list[Case]:
        found, faults = self.suite.features.load(scope)
        for source, fault in faults.items():
            self._add_fault(f".ratchet/{source}", fault)
        covers = scope.matcher()
        return [case for case in found if covers(case.id, case.tags)]

    def manifest(self) -> Manifest:
        try:
            return load_manifest(self.suite.project)
        except Refusal as refusal:
            self._add_fault(".ratchet/evals/invariants.yaml", str(refusal))
            return Manifest()

    def with_old_golden(self, invariant: Invariant) -> Invariant:
        """The invariant itself, unless it has a golden file that the branch changed."""
        if not isinstance(invariant, Snapshot):
            return invariant
        path = os.path.normpath(self._project.root / invariant.golden)
        data = content_of(self.files.read(path).get("")) if self.files.differs_at(path) else None
        if data is None:
            return invariant
        return _SnapshotAtBase(**msgspec.structs.asdict(invariant), text=comparable(data))

    def _read(self, own: Suite) -> Suite:
        project = _ProjectAtBase(self.files.temp / "suite", self._project)
        for name in _SUITE:
            for rest, file in self.files.read(f"{self._project.home}/{name}").items():
                target = project.home / f"{name}{rest}"
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
        try:
            suite = Suite(project)
        except Refusal as refusal:
            self._add_fault(".ratchet/config.yaml", str(refusal))
            suite = Suite(project, own.config)
        for file, fault in suite.specs.unreadable:
            self._add_fault(file, fault)
        return suite

    def _look_for_moved_suite(self) -> None:
        """Otherwise moving a project to another folder would pass for adding the first suite."""
        changes = self.files.changes
        old = (path for path, blob in changes.blobs.items() if blob and "/.ratchet/evals/specs/" in path)
        for home in sorted({path.partition("/.ratchet/")[0] + "/.ratchet" for path in old}):
            if not Path(home).exists():
                self._add_fault(
                    ".ratchet", f"it lay in {Path(home).relative_to(changes.top)}, which is gone."
                )

    def _add_fault(self, subject: str, message: str) -> None:
        self.faults.append(Problem(subject, f"The base's checks can't all be run: {message}"))
