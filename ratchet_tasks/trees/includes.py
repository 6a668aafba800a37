"""Which project files a binding's `include` and `setupInclude` stand for."""

import os
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from itertools import chain

from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.trees.view import View


def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """A glob from the root, as in .gitignore: `**` crosses folders, and a folder stands for its files."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([f"/{pattern}"]).match_file
    except ValueError:
        return lambda _: False


def select(paths: list[str], entry: str) -> list[str]:
    """Of the sorted paths, those that a path or glob names. A literal `[id]` wins over the glob."""
    entry = posixpath.normpath(entry)
    if entry == ".":
        return paths
    at = bisect_left(paths, entry)
    if paths[at : at + 1] == [entry]:
        return [entry]
    # "0" is the character after "/".
    below = paths[bisect_left(paths, f"{entry}/") : bisect_left(paths, f"{entry}0")]
    return below or list(filter(glob_matcher(entry), paths))


class Includes:
    """The project files that each entry stands for. Each entry is looked up once."""

    def __init__(self, project: Project, only: list[str] | None = None) -> None:
        """`only` takes the place of the files that git doesn't ignore."""
        self._project, self._only = project, only
        self._matches: dict[str, list[str]] = {}
        self._clashes: dict[tuple[str, str], str | None] = {}

    @cached_property
    def offered(self) -> list[str]:
        files = git.unignored_files(self._project.root) if self._only is None else self._only
        return sorted(filter(_can_be_included, files))

    @cached_property
    def view(self) -> View | None:
        """How to read the files, unless they are the working tree's as it is."""
        return None

    def through(self, make_view: Callable[[], View]) -> "Includes":
        """The files as a view shows them. It is made only when they are needed."""
        return _ViewedIncludes(self, make_view)

    def files(self, entries: Iterable[str]) -> Set[bytes]:
        names = "\0".join(chain.from_iterable(map(self._match, entries)))
        # In order, since each later pass over many files is then much faster.
        return dict.fromkeys(os.fsencode(names).split(b"\0") if names else ()).keys()

    def fault(self, binding: BaseBinding) -> str | None:
        for entry in (*binding.include, *binding.setup_include):
            try:
                if not self._match(entry):
                    return (
                        f"'{entry}' matches no file of the project. "
                        "A file that git ignores counts only for an entry that is its whole path."
                    )
            except Unavailable as error:
                return str(error)
            if binding.fixture and (twin := self._clash(binding.fixture, entry)):
                return f"the included file {twin} is in the fixture '{binding.fixture}' too. Remove it there."
        return None

    def _match(self, entry: str) -> list[str]:
        if entry not in self._matches:
            self._matches[entry] = self._exact_file(entry) or select(self.offered, entry)
        return self._matches[entry]

    def _exact_file(self, entry: str) -> list[str]:
        path = posixpath.normpath(entry)
        is_ours = path.partition("/")[0] in (".git", ".ratchet")
        file = bytes(self._project.root / path)
        return [path] if not is_ours and os.path.isfile(self.view.locate(file) if self.view else file) else []

    def _clash(self, fixture: str, entry: str) -> str | None:
        if (fixture, entry) not in self._clashes:
            folder = self._project.fixtures / fixture
            twins = (file for file in self._match(entry) if os.path.lexists(f"{folder}/{file}"))
            self._clashes[fixture, entry] = next(twins, None)
        return self._clashes[fixture, entry]


class _ViewedIncludes(Includes):
    """The files that each entry stands for, once a view has brought some back and left others out."""

    def __init__(self, live: Includes, make_view: Callable[[], View]) -> None:
        super().__init__(live._project)
        self._live, self._make_view = live, make_view

    @cached_property
    def view(self) -> View:
        return self._make_view()

    @cached_property
    def offered(self) -> list[str]:
        prefix = os.path.join(bytes(self._project.root), b"")
        replaced = {
            os.fsdecode(path[len(prefix) :]): file
            for path, file in self.view.replaced.items()
            if path.startswith(prefix)
        }
        return sorted(
            name
            for name in {*self._live.offered, *filter(_can_be_included, replaced)}
            if replaced.get(name, True)
        )


def _can_be_included(file: str) -> bool:
    # Python would trust the project's bytecode after an edit of the same size in the same second.
    return not f"{file}/".startswith(".ratchet/") and "__pycache__/" not in file
