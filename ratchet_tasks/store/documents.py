"""Reading and writing the JSON files of the store."""

import re
from typing import Any, TypeVar

import msgspec

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.run import FORMAT_VERSION
from ratchet_tasks.verdict.shape import Shape

T = TypeVar("T")
# Every supported Python reads this depth. Where the decoder gives up beyond it depends on the release.
DEPTH_LIMIT = 500
_ESCAPE = rb"(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)"


class TooNew(Refusal):
    """A later release wrote the file."""


class _Version(Shape):
    """The key that says whether this release can read the rest of a file."""

    format_version: int = 0


def decode(data: bytes, shape: type[T], label: str, advice: str) -> T:
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\\ud" in data:
        # JavaScript cuts text in the middle of an emoji and stores the half, which is not valid Unicode.
        data = re.sub(_ESCAPE, lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
    try:
        if (version := msgspec.json.decode(data, type=_Version).format_version) > FORMAT_VERSION:
            raise TooNew(f"{label}: has format version {version}, newer than this ratchet. Upgrade ratchet.")
        return msgspec.json.decode(data, type=shape)
    except RecursionError:
        raise Refusal(f"{label}: nested deeper than the limit of {DEPTH_LIMIT} levels. {advice}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(offset[1])) + 1 if offset else None
        raise Refusal(f"{label}{f':{line}' if line else ''}: {error}. {advice}") from None


def encode(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
