"""Finding and reading `.env` files."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ratchet_tasks.system.files import MIB

_NAME = r"(?:.*\.env|\.envrc|\.env[._-].*)(?<!\.example)(?<!\.sample)(?<!\.template)(?<!\.dist)"
_OF_OTHERS = frozenset({"node_modules", "__pycache__", "site-packages", "venv"})


def counts(path: str) -> bool:
    """Whether it is named as one, and is neither a template nor a part of an installed package."""
    *folders, name = path.split("/")
    return bool(re.fullmatch(_NAME, name)) and _OF_OTHERS.isdisjoint(folders)


def variables_in(folder: str, depth: int) -> list[tuple[str, str]]:
    """Of the files in the folder, and up to `depth` folders below it. What can't be read has none."""
    found = []
    for file in _find(folder, depth):
        with suppress(OSError), open(file, "rb") as stream:
            found += variables(stream.read(MIB))
    return found


def variables(content: bytes) -> list[tuple[str, str]]:
    """Every assignment, those that a later one overrides included."""
    from dotenv.parser import parse_stream

    lines = parse_stream(io.StringIO(content.decode("utf-8-sig", errors="surrogateescape")))
    return [(line.key, line.value) for line in lines if line.key and line.value]


def _find(folder: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if depth and entry.is_dir():
                if not name.startswith(".") and name not in _OF_OTHERS:
                    yield from _find(entry.path, depth - 1)
            # A password manager may serve one through a named pipe, which would block.
            elif ".env" in name and counts(name) and entry.is_file():
                yield entry.path
