"""What a command printed, kept on disk once it outgrows a small buffer."""

import os
import tempfile
from typing import IO

from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain

IN_MEMORY = 64 * 1024


class Output:
    """One output stream of a command."""

    def __init__(self, folder: str, secrets: Secrets) -> None:
        self.size = 0
        self._folder = folder
        self._secrets = secrets
        self._buffer = b""
        self._file: IO[bytes] | None = None

    def __del__(self) -> None:
        if self._file:
            self._file.close()

    def append(self, data: bytes) -> None:
        if self._file is None and self.size + len(data) <= IN_MEMORY:
            self._buffer += data
            self.size += len(data)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            data, self._buffer, self.size = self._buffer + data, b"", 0
        while data:
            written = os.write(self._file.fileno(), data)
            self.size += written
            data = data[written:]

    def read(self, start: int = 0, length: int | None = None) -> bytes:
        """The real bytes, secrets included."""
        length = self.size - start if length is None else length
        if self._file is None:
            return self._buffer[start : start + length]
        return os.pread(self._file.fileno(), length, start)

    def text(self) -> str:
        return self.read().decode(errors="replace")

    def contains(self, needle: bytes) -> bool:
        return any(needle in self.read(at, MIB + len(needle)) for at in range(0, self.size, MIB))

    def masked_end(self, limit: int) -> bytes:
        cut = self.size - limit
        if cut <= 0:
            return self._secrets.mask_bytes(self.read())
        margin = min(cut, self._secrets.longest)
        kept = self._secrets.mask_bytes(self.read(cut - margin), margin)
        return b"[the start of %d bytes is left out]\n%b" % (self.size, kept)

    def tail(self, lines: int = 40, limit: int = 3000) -> str:
        """The last lines, fit to store and to print."""
        if not self.size:
            return ""
        text = self._secrets.mask(plain(self.masked_end(limit).decode(errors="replace")))
        return "\n".join(text.strip("\n").split("\n")[-lines:]).rstrip()
