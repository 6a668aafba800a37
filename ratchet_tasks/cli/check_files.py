"""What `eval check` says of the files that count as checks."""

import os
from collections import Counter
from collections.abc import Iterator

from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.specs import Entry
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system.text import count, some
from ratchet_tasks.trees.base_files import content_of
from ratchet_tasks.trees.check_files import check_files, files_with_settings
from ratchet_tasks.trees.includes import Includes, select
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.trees.tree import is_committed
from ratchet_tasks.trees.view import View
from ratchet_tasks.verdict.shape import Shape

_MOST_PLACES = 12


class CheckFiles(Shape):
    """The check files in the copy of some bindings. Of `settings`, only the runner's section counts."""

    bindings: list[str]
    files: list[str]
    settings: list[str]


class Survey:
    """The check files of every working copy in a suite, and the `checks` globs that match nothing."""

    def __init__(self, suite: Suite, includes: Includes) -> None:
        self._project, self._includes = suite.project, includes
        self._paths: dict[str, list[str]] = {}
        self._named: dict[tuple[object, ...], NamedChecks] = {}
        self.faults: list[str] = []
        self.found: list[CheckFiles] = []
        copies: dict[tuple[object, ...], list[Entry]] = {}
        for entry in suite.specs.all_entries():
            if binding := entry.binding:
                key = (_copy_of(binding), *self._globs(binding))
                copies.setdefault(key, []).append(entry)
        for entries in copies.values():
            self._add(entries)

    def lines(self) -> Iterator[str]:
        for item in self.found:
            checks, paths = set(item.files), self._paths[item.bindings[0]]
            with_code = {folder for path in paths if path not in checks for folder in _folders_of(path)}
            places = Counter(next((f for f in _folders_of(p) if f not in with_code), p) for p in item.files)
            shown = [
                f"{place} ({count(n, 'file')})" if place.endswith("/") else place
                for place, n in places.items()
            ]
            shown += [f"the runner's part of {path}" for path in item.settings]
            yield f"Check files of {some(item.bindings, 2)}: {some(shown, _MOST_PLACES)}"

    def _add(self, entries: list[Entry]) -> None:
        binding = entries[0].binding
        assert binding is not None
        paths, globs = self._paths_in_copy(binding), self._globs(binding)
        for glob in binding.checks:
            if not select(paths, glob.removeprefix("!")):
                self.faults.append(
                    f"{entries[0].where}: `checks`: '{glob}' matches no file in the working copy."
                )
        checks = check_files(paths, globs)
        settings = files_with_settings(set(paths) - checks, globs)
        if checks or settings:
            self._paths[entries[0].key] = paths
            self.found.append(CheckFiles([entry.key for entry in entries], sorted(checks), sorted(settings)))

    def _globs(self, binding: BaseBinding) -> list[str]:
        def read(name: str) -> bytes:
            folders = [self._project.fixtures / binding.fixture] if binding.fixture else []
            return next(
                filter(None, (content_of(f"{f}/{name}") for f in (*folders, self._project.root))), b""
            )

        if (key := _copy_of(binding)) not in self._named:
            self._named[key] = NamedChecks(set(self._paths_in_copy(binding)), read)
        return self._named[key].globs_for(binding)

    def _paths_in_copy(self, binding: BaseBinding) -> list[str]:
        paths = self._includes.files([*binding.include, *binding.setup_include])
        if binding.fixture:
            walked = View().walk(bytes(self._project.fixtures / binding.fixture))
            paths |= {rest[1:] for rest, _ in walked if is_committed(rest)}
        return sorted(map(os.fsdecode, paths))


def _copy_of(binding: BaseBinding) -> tuple[object, ...]:
    return binding.fixture, *binding.include, *binding.setup_include


def _folders_of(path: str) -> list[str]:
    """From the top down, each with a slash at its end."""
    return [path[: at + 1] for at, character in enumerate(path) if character == "/"]
