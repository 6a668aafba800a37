"""Reading a run's artifacts into a page, within a budget. A run file may come from anyone."""

import os
import stat
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.files import MIB

TEXT_BUDGET, IMAGE_BUDGET = 3 * MIB, 16 * MIB
TEXT_LIMIT, _LEAST_TEXT_LIMIT = 64 * 1024, 4 * 1024
IMAGE_LIMIT = 2 * MIB
_IMAGE_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}


class Embedded(NamedTuple):
    """A file as the page holds it. `note` says what is missing from `content`, and why."""

    content: str = ""
    note: str = ""


class _LeftOut(Exception):
    """A file can't go into the page. The message says why."""


class Embedder:
    """A reader of files that stops when its budget is spent, so a page asks for the worst cases first."""

    def __init__(self, project_root: Path, failures: int) -> None:
        self._root = project_root
        self._runs = os.path.realpath(Project(project_root).runs) + "/"
        self._spent = {TEXT_BUDGET: 0, IMAGE_BUDGET: 0}
        # Each failure may have two streams.
        self._text_limit = min(max(TEXT_BUDGET // (2 * failures), _LEAST_TEXT_LIMIT), TEXT_LIMIT)

    def text(self, path: str) -> Embedded:
        try:
            data, size = self._read(path, self._text_limit, TEXT_BUDGET, whole=False)
        except _LeftOut as why:
            return Embedded(note=f"Left out: {why}.")
        note = f"The last {len(data) // 1024} KiB of {size:,} bytes." if size > len(data) else ""
        return Embedded(data.decode(errors="replace"), note)

    def image(self, path: str) -> Embedded:
        """The content is a `data:` URL."""
        media_type = _IMAGE_TYPES.get(os.path.splitext(path)[1].lower())
        if media_type is None:
            return Embedded(note="Left out: it is no PNG, JPEG or WebP.")
        try:
            data, _ = self._read(path, IMAGE_LIMIT, IMAGE_BUDGET, whole=True)
        except _LeftOut as why:
            return Embedded(note=f"Left out: {why}.")
        return Embedded(f"data:{media_type};base64,{b64encode(data).decode()}")

    def _read(self, path: str, limit: int, budget: int, *, whole: bool) -> tuple[bytes, int]:
        """The end of the file, and its size."""
        try:
            real = os.path.realpath(self._root / path)
            inside = real.startswith(self._runs) and real[len(self._runs) :].split("/")[1:2] == ["artifacts"]
            if not inside or not stat.S_ISREG((found := os.lstat(real)).st_mode):
                raise _LeftOut("it is no plain file among a run's artifacts")
            if whole and found.st_size > limit:
                raise _LeftOut(f"it is larger than {limit // MIB} MiB")
            length = min(found.st_size, limit)
            if self._spent[budget] + length > budget:
                raise _LeftOut(f"the page's {budget // MIB} MiB for such files are spent")
            with open(real, "rb") as file:
                file.seek(found.st_size - length)
                data = file.read(length)
        except (OSError, ValueError):
            raise _LeftOut("it can't be read") from None
        self._spent[budget] += length
        return data, found.st_size
