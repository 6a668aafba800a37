"""Finding the environment's secrets, and masking them in text."""

import os
import re
from collections.abc import Mapping

MASK = "***"
SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|_KEY$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,256}:)([^\s/?#\"]{1,512})@")
_LONGEST_URL_MATCH = 800


def _in_json(value: str) -> str:
    import json

    return json.dumps(value)[1:-1]


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        values = {value.strip() for name, value in environment.items() if _SECRET_NAME.search(name)}
        values |= {found[2] for value in environment.values() for found in _URL_PASSWORD.finditer(value)}
        values = {value for value in values if len(value) >= SHORTEST_SECRET}
        self.values = [os.fsencode(value) for value in values]
        # Programs print values inside JSON, and a terminal turns the line ends of a key into CRLF.
        spellings = values | {_in_json(value) for value in values}
        spellings |= {value.replace("\n", end) for value in values for end in ("\r\n", "\n")}
        self._spellings = sorted(spellings, key=len, reverse=True)
        self.longest = max([_LONGEST_URL_MATCH, *(len(os.fsencode(s)) for s in spellings)])

    def mask(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return _URL_PASSWORD.sub(rf"\1{MASK}@", text) if "://" in text else text

    def mask_bytes(self, data: bytes) -> bytes:
        return self.mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
