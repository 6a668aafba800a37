"""A fault, as edits to files."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import msgspec

from ratchet_tasks.invariants.mutation.languages import language_of
from ratchet_tasks.system.diffs import unified
from ratchet_tasks.system.text import plain

_SHOWN = 120
_LEAD_IN = 40


class Hunk(NamedTuple):
    """Neighbouring lines that an edit replaces, from the original's `line` on."""

    line: int
    removed: list[bytes]
    added: list[bytes]

    def one_line(self, mask: Callable[[str], str]) -> tuple[str, str]:
        """The code before and after. Long code is cut around the place where the two differ."""
        texts = (mask(b"\n".join(side).decode(errors="replace")) for side in (self.removed, self.added))
        before, after = (" ".join(plain(text).split()) for text in texts)
        is_long = max(len(before), len(after)) > _SHOWN
        start = max(_shared_start(before, after) - _LEAD_IN, 0) if is_long else 0

        def cut(text: str) -> str:
            return ("…" if start else "") + text[start:][:_SHOWN] + ("…" if text[start + _SHOWN :] else "")

        return cut(before), cut(after)


class Edit(msgspec.Struct, frozen=True, dict=True):
    """A change to one file. None stands for a file that isn't there."""

    path: str
    before: bytes | None
    after: bytes | None

    @cached_property
    def hunks(self) -> list[Hunk]:
        old, new = (content.split(b"\n") if content else [] for content in (self.before, self.after))
        # difflib can take quadratic time, so it gets only what lies between the first and last difference.
        start = _shared_start(old, new)
        old, new = old[start:], new[start:]
        end = _shared_start(old[::-1], new[::-1])
        old, new = old[: len(old) - end], new[: len(new) - end]
        return [
            Hunk(start + old_start + 1, old[old_start:old_end], new[new_start:new_end])
            for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]

    def as_blank_line(self) -> "Edit":
        """An edit in the same place that changes no behaviour, yet makes build tools do their work again."""
        lines = (self.before or b"").split(b"\n")
        lines.insert(max(self.hunks[0].line - 1, 1), b"")
        return Edit(self.path, self.before, None if self.before is None else b"\n".join(lines))

    def as_comment(self) -> "Edit":
        """An edit that adds only a comment that formatters accept, or nothing in an unknown language."""
        language = language_of(self.path)
        if self.before is None or language is None:
            return Edit(self.path, self.before, self.before)
        newline = "\r\n" if b"\r\n" in self.before else "\n"
        return Edit(
            self.path, self.before, self.before + language.last_comment.replace("\n", newline).encode()
        )

    def as_diff(self) -> str:
        def side(content: bytes | None, name: str) -> tuple[str, str]:
            return ("", "/dev/null") if content is None else (content.decode(errors="replace"), name)

        old, old_name = side(self.before, f"a/{self.path}")
        new, new_name = side(self.after, f"b/{self.path}")
        return unified(old, new, old_name, new_name)


# The first edit changes a file that the project has.
Fault = tuple[Edit, ...]


def _shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
