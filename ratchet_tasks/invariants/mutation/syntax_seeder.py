"""Faults made from the syntax tree: the same on every run, and spread over files and functions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from ratchet_tasks.invariants.mutation import operators
from ratchet_tasks.invariants.mutation.edits import Edit, Fault
from ratchet_tasks.invariants.mutation.languages import NAMES, language_of
from ratchet_tasks.invariants.mutation.parsing import Source, lines_of
from ratchet_tasks.invariants.mutation.scope import Scope
from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.text import count
from ratchet_tasks.trees.tree import Tree

_GENERATED = re.compile(r"@generated\b|generated\b.*\bdo not edit", re.IGNORECASE)
_HEADER = 1000
# An unviable mutant is replaced by another, until this many times the budget have been tried.
_MOST_BUDGETS = 3


class _Candidate(NamedTuple):
    """One possible mutant: `text` in place of the characters from `start` to `end`."""

    path: str
    start: int
    end: int
    text: str
    # Its file, function, line and change, by their text, which an edit elsewhere doesn't move.
    names: tuple[str, str, str, str]


class SyntaxSeeder:
    """The seeder that needs no model."""

    def __init__(self, scope: Scope, tree: Tree, budget: int) -> None:
        self._contents = {path: scope.read(tree, path) for path in scope.files if language_of(path)}
        self._spared = 0
        self._candidates = _spread([found for path in self._contents for found in self._find(scope, path)])
        self._given, self._most = 0, budget * _MOST_BUDGETS

    @property
    def capacity(self) -> int:
        """The most faults that it could still give."""
        return min(len(self._candidates), self._most) - self._given

    @property
    def is_exhaustive(self) -> bool:
        """Whether it has done all that it could, so that a lack of mutants is due to the code."""
        return self._given == len(self._candidates)

    def seed(self, wanted: int) -> list[Fault]:
        """At most so many new faults, and none once it has no more to give."""
        chosen = self._candidates[self._given :][: min(wanted, self.capacity)]
        self._given += len(chosen)
        return [(self._edit(candidate),) for candidate in sorted(chosen)]

    def tally(self) -> str:
        """A sentence on what became of its work."""
        total, left = len(self._candidates), len(self._candidates) - self._given
        spared = f" Comments spared {count(self._spared, 'candidate')}." if self._spared else ""
        if not total:
            return spared.strip() or f"The operators found nothing to change in {NAMES}."
        found = f"{count(total, 'candidate')} in {count(len({c.path for c in self._candidates}), 'file')}"
        tried = f"{left} left untried. Raise `budget` to try more" if left else "all tried"
        return f"{found}, {tried}.{spared}"

    def _find(self, scope: Scope, path: str) -> Iterator[_Candidate]:
        source = Source(path, self._contents[path] or b"")
        if source.language is None or _GENERATED.search(source.text, 0, _HEADER):
            return
        allowed, marked = scope.open_lines(path, source), source.marked_lines()
        lines = source.text.split("\n")
        for node, text in operators.changes(source, source.language):
            if text == node.text() or not allowed.issuperset(place := lines_of(node)):
                continue
            if not marked.isdisjoint(place):
                self._spared += 1
            else:
                function = operators.enclosing_function(node, source.language)
                heading = lines[lines_of(function)[0] - 1] if function else ""
                span, names = node.range(), (path, heading, lines[place[0] - 1], text)
                yield _Candidate(path, span.start.index, span.end.index, text, names)

    def _edit(self, candidate: _Candidate) -> Edit:
        before = self._contents[candidate.path] or b""
        text = before.decode(errors="surrogateescape")
        after = text[: candidate.start] + candidate.text + text[candidate.end :]
        return Edit(candidate.path, before, after.encode(errors="surrogateescape"))


def _spread(candidates: list[_Candidate], depth: int = 0) -> list[_Candidate]:
    """In an order whose every beginning is spread evenly: over files, their functions, and their lines."""
    if len(candidates) < 2 or depth == len(candidates[0].names):
        return candidates
    groups: defaultdict[str, list[_Candidate]] = defaultdict(list)
    for candidate in candidates:
        # By hash, so that a small budget doesn't always go to the first files or the same operator.
        groups[digest(ascii(candidate.names[: depth + 1]).encode())].append(candidate)
    rounds = zip_longest(*(_spread(groups[key], depth + 1) for key in sorted(groups)))
    return list(filter(None, chain.from_iterable(rounds)))
