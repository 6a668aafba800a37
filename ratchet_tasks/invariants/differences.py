"""Diffs for people to read."""

from difflib import unified_diff
from itertools import islice

# difflib can take quadratic time, so it is shown no more than this many lines that differ.
_MOST_LINES = 2000
_CONTEXT = 3


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    if max(len(before), len(after)) > _MOST_LINES:
        same = next(
            (at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), None
        )
        start = max((min(len(before), len(after)) if same is None else same) - _CONTEXT, 0)
        before, after = before[start : start + _MOST_LINES], after[start : start + _MOST_LINES]
        old_name += f" (from line {start + 1})"
    lines = unified_diff(before, after, old_name, new_name, n=_CONTEXT)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def head(diff: str, lines: int = 60) -> str:
    kept = [line[:300] for line in islice(diff.splitlines(), lines + 1)]
    return "\n".join(kept if len(kept) <= lines else [*kept[:lines], "[...]"])
