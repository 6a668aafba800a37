"""Finding and reading `.env` files."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ratchet_tasks.system.files import MIB

_NAME = re.compile(r"(?:.*\.env|\.envrc|\.env[._-].*)(?<!\.example)(?<!\.sample)(?<!\.template)(?<!\.dist)")
_NOT_SEARCHED = ("node_modules", "__pycache__", "venv")


def find(folder: str, depth: int) -> Iterator[str]:
    """Those in the folder, and up to `depth` folders below it. One that can't be listed has none."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if depth and entry.is_dir():
                if not name.startswith(".") and name not in _NOT_SEARCHED:
                    yield from find(entry.path, depth - 1)
            # A password manager may serve one through a named pipe, which would block.
            elif ".env" in name and _NAME.fullmatch(name) and entry.is_file():
                yield entry.path


def variables(file: str) -> Iterator[tuple[str, str]]:
    """Every assignment, those that a later one overrides included."""
    from dotenv.parser import parse_stream

    with suppress(OSError), open(file, encoding="utf-8-sig", errors="surrogateescape") as stream:
        for line in parse_stream(io.StringIO(stream.read(MIB))):
            if line.key and line.value:
                yield line.key, line.value
