"""Unified diffs, for people and for `git apply`."""

import re
from difflib import unified_diff
from io import StringIO
from itertools import islice, takewhile

_CONTEXT = 3


def unified(old: str, new: str, old_name: str, new_name: str, window: int | None = None) -> str:
    """difflib can take quadratic time, so `window` limits the lines compared from the first difference on."""
    before, after = (StringIO(text, newline="\n").readlines() for text in (old, new))
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False)))
    start = max(same - _CONTEXT, 0)
    lines = unified_diff(before[start:][:window], after[start:][:window], old_name, new_name, n=_CONTEXT)

    def finished(line: str) -> str:
        if line.startswith("@@"):
            return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), line)
        return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"

    return "".join(map(finished, lines))


def head(diff: str, lines: int = 60) -> str:
    kept = [line[:300] for line in islice(diff.splitlines(), lines + 1)]
    return "\n".join(kept if len(kept) <= lines else [*kept[:lines], "[...]"])
