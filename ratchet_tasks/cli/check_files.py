"""What `eval check` says of the files that count as checks."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial

from ratchet_tasks.suite.project import Project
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
# A working copy's fixture, and its entries of `include` and `setupInclude`.
_Copy = tuple[str | None, tuple[str, ...]]


class CheckFiles(Shape):
    """The check files in the copy of some bindings. Of `settings`, only the runner's section counts."""

    bindings: list[str]
    files: list[str]
    settings: list[str]


class Survey:
    """The check files of every working copy in a suite, and the `checks` globs that match nothing."""

    def __init__(self, suite: Suite, includes: Includes) -> None:
        self.found: list[CheckFiles] = []
        self.lines: list[str] = []
        self.faults: list[str] = []
        read_copy = cache(partial(_read_copy, suite.project, includes))
        alike: dict[tuple[_Copy, tuple[str, ...]], list[Entry]] = {}
        for entry in suite.specs.all_entries():
            if binding := entry.binding:
                copy = binding.fixture, (*binding.include, *binding.setup_include)
                _, named = read_copy(*copy)
                alike.setdefault((copy, tuple(named.globs_for(binding))), []).append(entry)
        for (copy, globs), entries in alike.items():
            self._add(entries, read_copy(*copy)[0], globs)

    def _add(self, entries: list[Entry], paths: list[str], globs: Sequence[str]) -> None:
        first = entries[0]
        for glob in first.binding.checks if first.binding else ():
            if not select(paths, glob.removeprefix("!")):
                self.faults.append(f"{first.where}: `checks`: '{glob}' matches no file in the working copy.")
        checks = check_files(paths, globs)
        code = set(paths) - checks
        settings = files_with_settings(code, globs)
        if checks or settings:
            self.found.append(CheckFiles([entry.key for entry in entries], sorted(checks), sorted(settings)))
            self.lines.append(_describe(self.found[-1], code))


def _read_copy(
    project: Project, includes: Includes, fixture: str | None, entries: tuple[str, ...]
) -> tuple[list[str], NamedChecks]:
    """The paths in a working copy, and what its files name as checks."""
    found, folders = includes.files(entries), [project.root]
    if fixture:
        folders.insert(0, project.fixtures / fixture)
        found |= {rest[1:] for rest, _ in View().walk(bytes(folders[0])) if is_committed(rest)}

    def read(name: str) -> bytes:
        return next(filter(None, (content_of(f"{folder}/{name}") for folder in folders)), b"")

    paths = sorted(map(os.fsdecode, found))
    return paths, NamedChecks(set(paths), read)


def _describe(item: CheckFiles, code: set[str]) -> str:
    """A folder that holds no code stands for the files in it."""
    with_code = {folder for path in code for folder in _folders_of(path)}
    places = Counter(next((f for f in _folders_of(p) if f not in with_code), p) for p in item.files)
    shown = [f"{place} ({count(n, 'file')})" if place.endswith("/") else place for place, n in places.items()]
    shown += [f"the runner's part of {path}" for path in item.settings]
    return f"Check files of {some(item.bindings, 2)}: {some(shown, _MOST_PLACES)}"


def _folders_of(path: str) -> list[str]:
    """From the top down, each with a slash at its end."""
    return [path[: at + 1] for at, character in enumerate(path) if character == "/"]
