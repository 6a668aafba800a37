"""Names and messages as they are stored: the same in every copy, masked, and of bounded length."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cache

from ratchet_tasks.system.text import plain
from ratchet_tasks.workspace.workspace import CopyWorkspace

MESSAGE_LIMIT = 8000
# One broken line can fail 60,000 tests. Past this many, a failure keeps only the start of its message.
FULL_MESSAGES = 200
_SHORT_MESSAGE = 300
_MOST_HINTS = 20
# As Python and Go print them. Other hexadecimal numbers may be all that tells two tests apart.
_ADDRESS = re.compile(r"(?<=[ _]at[ _])0x[0-9a-fA-F]{6,}|0x(?:c0|140|40)0[0-9a-f]{7}\b")
_ORDINAL = re.compile(r" \(\d+\)$")


def without_ordinal(name: str) -> str:
    return _ORDINAL.sub("", name)


class Namer:
    """Cleans what a runner calls its files and tests, and numbers the names that repeat within a file."""

    def __init__(self, workspace: CopyWorkspace) -> None:
        self._workspace = workspace
        self._mask = workspace.host.secrets.mask
        self._roots = list(dict.fromkeys([workspace.folder, os.path.realpath(workspace.folder)]))
        self._taken: dict[str, dict[str, int]] = defaultdict(dict)
        self._failures = 0
        self.file = cache(self._file)

    def _file(self, path: str) -> str:
        if path.startswith("/"):
            path = self._relative(os.path.normpath(path))
        # The first `#` of an id ends its file.
        return _one_line(unicodedata.normalize("NFC", self._mask(path))).replace("#", "%23")

    def names(self, file: str, given: list[str]) -> list[str]:
        # One look at them all spares a look at each of thousands.
        together = " ".join(given)
        if self._name(together) != together:
            given = list(map(self._name, given))
        taken, reserved, names = self._taken[file], set(given), []
        for name in given:
            unique = name
            while unique in taken or (unique is not name and unique in reserved):
                taken[name] += 1
                unique = f"{name} ({taken[name]})"
            taken[unique] = 1
            names.append(unique)
        return names

    def release(self, file: str, name: str) -> None:
        """Let the name be given again."""
        taken = self._taken[file]
        del taken[name]
        if without_ordinal(name) in taken:
            taken[without_ordinal(name)] = 1

    def message(self, text: str) -> str:
        text = self._relative(self._mask(plain(text))).strip()
        if len(text) <= MESSAGE_LIMIT:
            return text
        half = MESSAGE_LIMIT // 2
        return f"{text[:half]}\n[{len(text) - MESSAGE_LIMIT} characters are left out]\n{text[-half:]}"

    def failure(self, text: str) -> str:
        """The first few also name what the project has and the copy lacks. Each such look costs time."""
        self._failures += 1
        message = self.message(text)
        if self._failures > FULL_MESSAGES and len(message) > _SHORT_MESSAGE:
            return f"{message[:_SHORT_MESSAGE]}\n[Run this test alone to see the rest.]"
        return self._workspace.with_hint(message) if self._failures <= _MOST_HINTS else message

    def _name(self, name: str) -> str:
        name = self._mask(self._relative(name))
        return _one_line(_ADDRESS.sub("0x...", name) if "0x" in name else name)

    def _relative(self, text: str) -> str:
        for root in self._roots:
            if root in text:
                text = text.replace(f"file://{root}/", "").replace(f"{root}/", "").replace(root, ".")
        return text


def _one_line(text: str) -> str:
    """An id must survive a command line and a line of a report."""
    if text.isprintable():
        return text
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]", lambda m: ascii(m[0])[1:-1], text
    )
