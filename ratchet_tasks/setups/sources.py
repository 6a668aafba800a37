"""The user's files that a run works from: fixtures and included project files."""

import os
from collections.abc import Iterable

from ratchet_tasks.setups.spec import SetupSpec
from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.project import Project
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.trees.scan import is_git_pointer, scan
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.host import Host


class MissingFixture(Exception):
    """A binding names a fixture that has no folder."""


class Sources:
    """The fixtures and included files of one part of a run.

    It reads all included files at once, so that every case sees the project at the same moment.
    """

    def __init__(
        self, project: Project, includes: Includes, bindings: Iterable[BaseBinding], host: Host
    ) -> None:
        self._project = project
        self._includes = includes
        self._overlays: dict[tuple[tuple[str, ...], ...], Tree] = {}
        entries = {entry for binding in bindings for entry in (*binding.include, *binding.setup_include)}
        self._entries, self._included = entries, Tree.empty()
        if entries:
            listed = scan(bytes(project.root), only=includes.files(entries), view=includes.view)
            read = host.snapshots.take(listed, f"included {sorted(entries)}", host.scratch.new_file_path())
            self._included = host.hashes.fill(read, "included")

    def before_setup(self, setup: SetupSpec) -> Tree:
        tree = Tree.empty()
        if setup.fixture:
            view = self._includes.view
            if message := self._project.missing_fixture(setup.fixture, view.locate if view else bytes):
                raise MissingFixture(message)
            folder = bytes(self._project.fixtures / setup.fixture)
            tree = scan(folder, skip=lambda path: is_git_pointer(folder, path), view=view)
            tree.root = os.path.realpath(folder)
        if setup.setup_include:
            merged = tree.overlaid(self._included.part(self._includes.files(setup.setup_include)))
            tree = Tree(merged.nodes, merged.stamps, merged.root)
        return tree

    def overlay(self, binding: BaseBinding) -> Tree | None:
        """A file that was laid before the setup stays as the setup left it."""
        if not binding.include:
            return None
        if not binding.setup_include and self._entries == set(binding.include):
            return self._included
        key = (tuple(binding.include), tuple(binding.setup_include))
        if key not in self._overlays:
            files = self._includes.files(binding.include) - self._includes.files(binding.setup_include)
            self._overlays.setdefault(key, self._included.part(files))
        return self._overlays[key]
