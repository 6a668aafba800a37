"""A feature file's lines, within the limits that keep the parser quick."""

import re

from ratchet_tasks.suite.faults import Invalid

LINE_LENGTH_LIMIT = 100_000
LINE_COUNT_LIMIT = 200_000
MARK_LIMIT = 500_000
GAP_LIMIT = 300
# The parser's time grows with the square of such a gap.
_WIDE_GAP = re.compile(rf"[^\s|]\s{{{GAP_LIMIT}}}\s++[^|]")


def read_lines(data: bytes) -> list[str]:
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
