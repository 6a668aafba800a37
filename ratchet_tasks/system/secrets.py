"""Masking secrets in text, in each form in which programs print them."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping

from ratchet_tasks.system.secret_values import LONGEST_URL_MATCH, SHORTEST_SECRET, in_urls, secrets_of

MASK = "***"
# The line breaks that `base64` and PEM put in, and the lines after the first of them.
_WRAPPED_BASE64 = r"\n(?<=[A-Za-z0-9+/]{63}[A-Za-z0-9+/\r]\n)(?:[A-Za-z0-9+/]{64,76}\r?\n)*[A-Za-z0-9+/]*"
_BASE64_LINE = 77


class Secrets:
    """The secrets of an environment, and of the variables that are added to it.

    `variables` gives a variable that holds it for each spelling of a secret that is too long to be in a tree
    of files by chance. No masked text is longer than `longest`.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._lock = threading.Lock()
        self._spellings: dict[str, str] = {}
        self.add(environment.items())

    def add(self, assignments: Iterable[tuple[str, str]]) -> None:
        found = {secret: name for name, value in assignments for secret in secrets_of(name, value)}
        spellings = {form: name for secret, name in found.items() for form in _spellings(secret)}
        # Other threads may be masking, so the tables are replaced and never changed.
        with self._lock:
            self._spellings = spellings | self._spellings
            self.variables = {
                os.fsencode(spelling): name
                for spelling, name in self._spellings.items()
                if len(spelling) >= SHORTEST_SECRET
            }
            self.longest = max([LONGEST_URL_MATCH, *(2 * len(spelling) for spelling in self.variables)])

    def mask(self, text: str, start: int = 0) -> str:
        """The text from `start` on. What comes before only shows a secret that the cut goes through."""
        if not (self._spellings or "://" in text or "?" in text):
            return text[start:]
        pieces: list[str] = []
        for begin, end in sorted(self._places(text)):
            if end > start:
                if begin >= start or not pieces:
                    pieces += [text[start:begin], MASK]
                start = end
        return "".join([*pieces, text[start:]])

    def mask_bytes(self, data: bytes, start: int = 0) -> bytes:
        before, text = data[:start].decode(errors="surrogateescape"), data.decode(errors="surrogateescape")
        return self.mask(text, len(before)).encode(errors="surrogateescape")

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        for spelling in [spelling for spelling in self._spellings if spelling in text]:
            at = -1
            while (at := text.find(spelling, at + 1)) >= 0:
                yield at, at + len(spelling)
        yield from in_urls(text)
        if self._spellings and "\n" in text:
            yield from self._wrapped_blocks(text)

    def _wrapped_blocks(self, text: str) -> Iterator[tuple[int, int]]:
        """The blocks of base64 in which a line break goes through a secret."""
        for rest in re.finditer(_WRAPPED_BASE64, text):
            earliest = max(rest.start() - _BASE64_LINE, 0)
            begin = max(text.rfind("\n", earliest, rest.start()) + 1, earliest)
            block = text[begin : rest.end()]
            joined = "".join(block.splitlines())
            if any(s in joined and joined.count(s) > block.count(s) for s in self._spellings):
                yield begin, rest.end()


def _spellings(secret: str) -> set[str]:
    """Programs quote a value for JSON, Python, a shell, HTML or a URL, and join or indent a key's lines."""
    data = os.fsencode(secret)
    found = set(_in_base64(data))
    if not re.fullmatch(r"[\w.-]+", secret, re.ASCII):
        import html
        import json
        from urllib.parse import quote, quote_plus, unquote

        lines = [line.strip() for line in secret.splitlines()]
        found |= {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
        found |= {repr(secret)[1:-1], repr(f"'\"{secret}")[4:-1], repr(data)[2:-1]}
        found |= {secret.replace("'", "'\\''"), html.escape(secret), html.escape(secret, quote=False)}
        found |= {quote(data, safe=""), quote_plus(data, safe=""), unquote(secret)}
        found |= {end.join(lines) for end in ("\r\n", "\n", " ")}
        # Libraries hold the same first line as every PEM key, and the same fields as a JSON key file.
        if not secret.startswith("{"):
            found |= {line for line in lines if not line.startswith("-----")}
    return {secret} | {spelling for spelling in found if len(spelling) >= SHORTEST_SECRET}


def _in_base64(data: bytes) -> Iterator[str]:
    """The characters that depend on the data alone, at each of the three offsets that it can have."""
    from binascii import b2a_base64

    for offset in range(3):
        first, last = (offset * 8 + 5) // 6, (offset + len(data)) * 8 // 6
        encoded = b2a_base64(bytes(offset) + data).decode()[first:last]
        yield from (encoded, encoded.replace("+", "-").replace("/", "_"))
