"""A source file's syntax tree, and what it tells about an edit."""

import threading
import warnings
from collections.abc import Iterator
from typing import cast

from ast_grep_py import Config, SgNode, SgRoot

from ratchet_tasks.invariants.mutation.edits import Edit
from ratchet_tasks.invariants.mutation.languages import Rule, grammar_of, language_of

_SPARING_COMMENT = "ratchet: no-mutate"
# The warning filters belong to the whole process.
_FILTERS = threading.Lock()


class Source:
    """A file's text and, where there is a grammar for it, its syntax tree. `text` keeps every byte."""

    def __init__(self, path: str, content: bytes) -> None:
        self.text = content.decode(errors="surrogateescape")
        self.language, self._grammar = language_of(path), grammar_of(path)
        # The parser takes only valid UTF-8. Each other byte becomes one "?", so positions stay the same.
        self._root = (
            SgRoot(self.text.encode(errors="replace").decode(), self._grammar).root()
            if self._grammar
            else None
        )

    def find(self, rule: Rule) -> list[SgNode]:
        return self._root.find_all(cast(Config, {"rule": rule})) if self._root else []

    def marked_lines(self) -> set[int]:
        """Those that a comment spares."""
        return {at for at, line in enumerate(self.text.split("\n"), 1) if _SPARING_COMMENT in line}

    def test_lines(self) -> set[int]:
        """Those of tests that the language keeps in its source files."""
        tests = self.language and self.language.inline_tests
        return {line for test in self.find(tests) for line in lines_of(test)} if tests else set()

    def syntax_errors(self) -> int:
        """A grammar may be older than the code, so a sound file can have some too."""
        # An empty node is a token that the parser had to make up.
        found = self.find({"any": [{"kind": "ERROR"}, {"regex": "^$"}]})
        return sum(node.parent() is not None for node in found)

    def code(self) -> list[str]:
        """Its lines, less comments, docstrings and blank lines."""
        pieces, position = [], 0
        for comment in self._comments():
            pieces.append(self.text[position : comment.range().start.index].rstrip(" \t"))
            position = comment.range().end.index
        lines = "".join([*pieces, self.text[position:]]).splitlines()
        return [line.rstrip() for line in lines if line.strip()]

    def _comments(self) -> Iterator[SgNode]:
        pending = [self._root] if self._root else []
        while pending:
            node = pending.pop()
            children = node.named_children()
            is_bare_string = node.kind() == "expression_statement" and [c.kind() for c in children] == [
                "string"
            ]
            if is_comment(node) or (is_bare_string and self._grammar == "python"):
                yield node
            else:
                pending += reversed(children)


def is_comment(node: SgNode) -> bool:
    return "comment" in node.kind()


def lines_of(node: SgNode) -> range:
    span = node.range()
    return range(span.start.line + 1, span.end.line + 2)


def changes_code(edit: Edit) -> bool:
    before, after = (Source(edit.path, content or b"").code() for content in (edit.before, edit.after))
    return before != after


def breaks_syntax(edit: Edit) -> bool:
    before, after = edit.before or b"", edit.after or b""
    # The grammar accepts wrong indentation. Python's own parser decides, unless the code is newer than it.
    if grammar_of(edit.path) == "python" and _is_python(before):
        return not _is_python(after)
    return Source(edit.path, after).syntax_errors() > Source(edit.path, before).syntax_errors()


def _is_python(content: bytes) -> bool:
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        try:
            compile(content, "mutant", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            return False
    return True
