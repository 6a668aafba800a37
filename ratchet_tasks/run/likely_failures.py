"""Guessing what a change has broken, for `--fail-fast` to try first. A bad guess only costs time."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePath

from ratchet_tasks.runners.results import Test
from ratchet_tasks.verdict.case_id import LOAD

_HEADERS = re.compile(r"^\+\+\+ b/(?P<file>[^\t\n]+)|^@@ -\S+ \+(?P<line>\d+)", re.MULTILINE)
_DEFINITION = re.compile(r"(\s*)(?:[a-z]+ )*(?:def|class|function|func(?: \(.*?\))?|fn) _*([A-Za-z]\w*)")
_CONTEXT_LINES = 3
_MOST_HUNKS = 200
_MOST_FILES = 4
# These tests run twice when nothing fails, so they may take only this part of the suite's time.
_PART_OF_SUITE = 0.15
_LEAST_MS = 0.2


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

    def likely_tests(self, tests: list[Test]) -> list[Test]:
        """Those that failed last time, then those in the files that say most about the change."""
        tests = [test for test in tests if test.name != LOAD and test.verdict != "skipped"]
        scores = self._scores({test.file for test in tests})
        rank = {
            file: place for place, (file, _) in enumerate(scores.most_common(_MOST_FILES)) if scores[file]
        }
        near = [test for test in tests if test.file in rank]
        near.sort(key=lambda test: (rank[test.file], not self._names_it(test.name)))
        room = _PART_OF_SUITE * sum(test.duration_ms + _LEAST_MS for test in tests)
        likely = [test for test in tests if test.verdict == "fail"]
        for test in (test for test in near if test.verdict != "fail"):
            if test.duration_ms + _LEAST_MS <= room:
                room -= test.duration_ms + _LEAST_MS
                likely.append(test)
        return likely

    def _names_it(self, test_name: str) -> bool:
        return any(name.lower() in test_name.partition("[")[0].lower() for name in self.names)

    def _scores(self, files: set[str]) -> Counter[str]:
        """Each name has one point to give, in proportion to how often each file mentions it."""
        texts = {file: self._text(file) for file in sorted(files)}
        scores: Counter[str] = Counter()
        for name in self.names:
            mentions = {file: text.count(name) for file, text in texts.items()}
            total = sum(mentions.values()) or 1
            scores.update({file: 100 * number // total for file, number in mentions.items()})
        for file in texts:
            is_namesake = not self.stems.isdisjoint(re.split(r"[\W_]+", PurePath(file).stem.lower()))
            scores[file] += 200 * (file in self.files) + 100 * is_namesake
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
