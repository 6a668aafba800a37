"""A feature file's lines, within the limits that keep the parser quick."""

import re
from collections.abc import Iterator

from ratchet_tasks.suite.faults import Invalid

LINE_LENGTH_LIMIT = 100_000
LINE_COUNT_LIMIT = 200_000
MARK_LIMIT = 500_000
GAP_LIMIT = 300
# The parser's time grows with the square of such a gap.
_WIDE_GAP = re.compile(rf"[^\s|]\s{{{GAP_LIMIT}}}\s++[^|]")


class Line:
    """Its `text` starts after the indent. It knows the lines around it."""

    __slots__ = ("_file", "_is_joined", "_margin", "_wrapped", "number", "text")

    def __init__(self, file: list["Line"], number: int, typed: str) -> None:
        self._file = file
        self.number = number
        self.text = typed.lstrip()
        self._margin = typed.removesuffix(self.text)
        self._wrapped: list[str] = []
        self._is_joined = False

    @property
    def indent(self) -> int:
        return len(self._margin.expandtabs(4))

    @property
    def above(self) -> "Line":
        return self._file[max(self.number - 2, 0)]

    @property
    def starts_paragraph(self) -> bool:
        return self.above.text[:1] in ("", "@")

    def below(self) -> Iterator[str]:
        return (self._file[index].text for index in range(self.number, len(self._file)))

    def next_words(self) -> str:
        """The first line below that is neither empty nor a comment."""
        return next((text for text in self.below() if text and not text.startswith("#")), "")

    def join(self, other: "Line") -> None:
        """Move the other line's words to the end of this one. It stays as an empty line."""
        self._wrapped.append(other.text.rstrip())
        other._is_joined = True

    def __str__(self) -> str:
        text = " ".join([self.text.rstrip(), *self._wrapped]) if self._wrapped else self.text
        return "" if self._is_joined else self._margin + text


def read_lines(data: bytes) -> list[Line]:
    file: list[Line] = []
    file += (Line(file, number, typed) for number, typed in enumerate(_split(data), 1))
    return file


def _split(data: bytes) -> list[str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise Invalid((line, "not UTF-8. Save the file as UTF-8.")) from None
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=LINE_COUNT_LIMIT)
    if any(lines[LINE_COUNT_LIMIT:]):
        raise Invalid((len(lines), f"more lines than the limit of {LINE_COUNT_LIMIT:,}. Split the file."))
    marks = 0
    for number, typed in enumerate(lines, 1):
        if "\0" in typed:
            raise Invalid((number, "holds a NUL character. Save the file as UTF-8."))
        if len(typed) > LINE_LENGTH_LIMIT:
            raise Invalid((number, f"longer than the limit of {LINE_LENGTH_LIMIT:,} characters a line."))
        if (marks := marks + typed.count("|") + typed.count("@")) > MARK_LIMIT:
            raise Invalid((number, f"more cells and tags than the limit of {MARK_LIMIT:,}. Split the file."))
        if typed.lstrip().startswith("|") and _WIDE_GAP.search(typed):
            raise Invalid(
                (number, f"a cell has more than the limit of {GAP_LIMIT} blanks between two words.")
            )
    return lines
