"""Guessing what a change has broken, for `--fail-fast` to try first. A bad guess only costs time."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePath

from ratchet_tasks.runners.results import Durations

_HEADERS = re.compile(r"^\+\+\+ b/(?P<file>[^\t\n]+)|^@@ -\S+ \+(?P<line>\d+)", re.MULTILINE)
_DEFINITION = re.compile(r"(\s*)(?:[a-z]+ )*(?:def|class|function|func(?: \(.*?\))?|fn) _*([A-Za-z]\w*)")
_CONTEXT_LINES = 3
_MOST_HUNKS = 200
_MOST_FILES = 4
# These tests run twice when nothing fails, so they may take only this part of the suite's time.
_PART_OF_SUITE = 0.15
_LEAST_SECONDS = 0.0002


class ChangedNames:
    """The changed files' names, and those of the functions and classes around each changed line."""

    def __init__(self, root: Path, patch: bytes) -> None:
        self._root = root
        self.files: set[str] = set()
        self.names: set[str] = set()
        lines: list[str] = []
        for header, _ in zip(
            _HEADERS.finditer(patch.decode(errors="replace")), range(_MOST_HUNKS), strict=False
        ):
            if file := header["file"]:
                self.files.add(file)
                lines = self._text(file).splitlines()
            else:
                self.names.update(_enclosing(lines[: int(header["line"]) + _CONTEXT_LINES]))
        self.stems = {PurePath(file).stem.strip("_").lower() for file in self.files} - {""}

    def are_near(self, text: str) -> bool:
        text = text.lower()
        return any(word.lower() in text for word in (*self.stems, *self.names))

    def likely_groups(self, durations: Durations) -> list[tuple[str, str]]:
        """Groups of tests, each with its file, from the files that say most about the change."""
        costs = {
            (file, group): seconds + count * _LEAST_SECONDS
            for file, groups in durations.items()
            for group, (seconds, count) in groups.items()
            if group
        }
        room, likely = _PART_OF_SUITE * sum(costs.values()), []
        for file, score in self._scores({file for file, _ in costs}).most_common(_MOST_FILES):
            for group in sorted(filter(None, durations[file]), key=lambda group: not self._names_it(group)):
                if score and costs[file, group] <= room:
                    room -= costs[file, group]
                    likely.append((file, group))
        return likely

    def _names_it(self, group: str) -> bool:
        return any(name.lower() in group.lower() for name in self.names)

    def _scores(self, files: set[str]) -> Counter[str]:
        """Each name has one point to give, in proportion to how often each file mentions it."""
        texts = {file: self._text(file) for file in sorted(files)}
        scores: Counter[str] = Counter()
        for name in self.names:
            mentions = {file: text.count(name) for file, text in texts.items()}
            total = sum(mentions.values()) or 1
            scores.update({file: 100 * number // total for file, number in mentions.items()})
        for file in texts:
            words = re.split(r"[\W_]+", PurePath(file).stem.lower())
            scores[file] += 200 * (file in self.files) + 200 * len(self.stems.intersection(words)) // len(
                words
            )
        return scores

    def _text(self, file: str) -> str:
        with suppress(OSError):
            return (self._root / file).read_text("utf-8", "replace")
        return ""


def _enclosing(lines: list[str]) -> list[str]:
    """The definitions that the last of the lines is inside."""
    names, indent = [], float("inf")
    for line in reversed(lines):
        if (found := _DEFINITION.match(line)) and len(found[1]) < indent:
            names.append(found[2].rstrip("_"))
            indent = len(found[1])
    return names
