"""Which lines of which files may be mutated."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ratchet_tasks.invariants.mutation.parsing import Source
from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.check_files import check_files
from ratchet_tasks.trees.includes import select
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.trees.tree import Tree

SOURCE_LIMIT = 4 * MIB
_NEVER_SOURCE = re.compile(
    r"^\.ratchet/|(^|/)(\.git|__pycache__|node_modules|site-packages|\.(pytest|mypy|ruff)_cache)/"
)
# Documents, tools and settings, which no test is meant to cover. `paths` can still name them.
_BESIDE_THE_PRODUCT = re.compile(
    r"^(\.[^/]*|docs?|examples?|bench(es|marks?)?)/|(^|/)(vendor|third_party)/|\.(md|rst)$"
    r"|^(setup|dodo|noxfile)\.py$|^(\.\w+rc|[\w.-]+\.config)\.[cm]?[jt]s$|(^|/)build\.rs$|\.(min\.js|d\.ts)$"
    r"|(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|package\.json|Cargo\.toml|go\.mod|pom\.xml|Makefile)$"
)


class Scope:
    """The source that one invariant mutates. `changed` has each file's changed lines, if only those count."""

    def __init__(
        self,
        root: Path,
        invariant: Mutation,
        bindings: Sequence[BaseBinding],
        changed: dict[str, set[int]] | None,
    ) -> None:
        self._listed = sorted(path for path in _list_files(root) if not _NEVER_SOURCE.search(path))
        self.checks = _find_checks(root, self._listed, invariant, bindings)
        source = [path for path in self._listed if path not in self.checks]
        self.changed = changed
        chosen = _choose(source, invariant.paths)
        self.files = dict.fromkeys(path for path in chosen if changed is None or changed.get(path))

    def read(self, tree: Tree, path: str) -> bytes | None:
        """None for a link, and for a large or binary file."""
        node = tree.get(os.fsencode(path))
        if node is None or not node.is_file or node.size > SOURCE_LIMIT:
            return None
        content = tree.read(node)
        return None if b"\0" in content else content

    def open_lines(self, path: str, source: Source) -> set[int]:
        lines = set(range(1, source.text.count("\n") + 3)) if self.changed is None else self.changed[path]
        return lines - source.test_lines()

    def may_add(self, paths: list[str]) -> set[str]:
        """Those of some new files that a fault may bring along."""
        checks = check_files([*self._listed, *paths])
        return {path for path in paths if path not in checks and not _NEVER_SOURCE.search(path)}


def _list_files(root: Path) -> list[str]:
    try:
        return git.unignored_files(root)
    except Unavailable:
        return [str(file.relative_to(root)) for file in root.rglob("*") if os.path.isfile(file)]


def _find_checks(
    root: Path, paths: list[str], invariant: Mutation, bindings: Sequence[BaseBinding]
) -> set[str]:
    """A binding speaks only for the files that it includes. What one calls a check is a check."""
    named = NamedChecks(set(paths), lambda path: _read_if_possible(root / path))
    usual = check_files(paths, named.globs_for_command(invariant.test))
    added: set[str] = set()
    taken: set[str] = set()
    for entries, globs in {((*b.include, *b.setup_include), tuple(named.globs_for(b))) for b in bindings}:
        included, checks = (
            {path for entry in entries for path in select(paths, entry)},
            check_files(paths, globs),
        )
        added |= included & checks
        taken |= included & (check_files(paths) - checks)
    return (usual - taken) | added


def _read_if_possible(file: Path) -> bytes:
    return file.read_bytes() if os.path.isfile(file) and os.access(file, os.R_OK) else b""


def _choose(source: list[str], globs: list[str]) -> list[str]:
    only_excludes = all(glob.startswith("!") for glob in globs)
    chosen = {path for path in source if only_excludes and not _BESIDE_THE_PRODUCT.search(path)}
    for glob in globs:
        if glob.startswith("!"):
            chosen.difference_update(select(source, glob[1:]))
        elif matches := select(source, glob):
            chosen.update(matches)
        else:
            raise Unavailable(
                f"`paths`: '{glob}' matches no source file. Tests and ignored files don't count."
            )
    return sorted(chosen)
