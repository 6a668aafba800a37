"""Finding the environment's secrets, and masking them in text."""

import os
import re
from collections.abc import Iterator, Mapping

MASK = "***"
SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|APIKEY|_(KEY|PASS|PAT)$|SQL_PWD$", re.IGNORECASE
)
# A registry's access token, as the password of its URL, runs to thousands of characters.
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,256}:([^\s/?#\"]{1,8000})@")
_LONGEST_URL_MATCH = 8300


def _spellings(value: str) -> set[str]:
    """Programs print a value inside JSON or a URL, and join or indent the lines of a key."""
    import json
    from urllib.parse import quote, quote_plus, unquote

    lines = [line.strip() for line in value.splitlines()]
    found = {value, json.dumps(value)[1:-1], unquote(value), *lines}
    found |= {encode(os.fsencode(value), safe="") for encode in (quote, quote_plus)}
    found |= {end.join(lines) for end in ("\r\n", "\n", " ")}
    return {spelling for spelling in found if len(spelling) >= SHORTEST_SECRET}


class Secrets:
    """`variables` gives, for each spelling of a secret, a variable that holds it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        found = {m[1]: name for name, value in environment.items() for m in _URL_PASSWORD.finditer(value)}
        found |= {value.strip(): name for name, value in environment.items() if _SECRET_NAME.search(name)}
        found = {value: name for value, name in found.items() if len(value) >= SHORTEST_SECRET}
        self._spellings = {spelling: name for value, name in found.items() for spelling in _spellings(value)}
        self.variables = {os.fsencode(spelling): name for spelling, name in self._spellings.items()}
        self.longest = max([_LONGEST_URL_MATCH, *(len(os.fsencode(s)) for s in self._spellings)])

    def mask(self, text: str, start: int = 0) -> str:
        """The text from `start` on. What comes before only shows a secret that the cut goes through."""
        if not self._spellings and "://" not in text:
            return text[start:]
        pieces: list[str] = []
        for begin, end in sorted(self._places(text)):
            if end > start:
                if begin >= start or not pieces:
                    pieces += [text[start:begin], MASK]
                start = end
        return "".join([*pieces, text[start:]])

    def mask_bytes(self, data: bytes, start: int = 0) -> bytes:
        before, text = (part.decode(errors="surrogateescape") for part in (data[:start], data))
        return self.mask(text, len(before)).encode(errors="surrogateescape")

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        for spelling in self._spellings:
            at = -1
            while (at := text.find(spelling, at + 1)) >= 0:
                yield at, at + len(spelling)
        if "://" in text:
            yield from (found.span(1) for found in _URL_PASSWORD.finditer(text))
