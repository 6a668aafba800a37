"""Telling from a server's token counts whether its model read all that was sent.

A compatible server may cut a long prompt, or drop an image, and answer as if nothing had happened.
"""

import struct
import threading
import zlib
from collections.abc import Callable

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.transports.protocol import Request, TooLong
from ratchet_tasks.verdict.outcome import Usage

_USUAL_LEAST_CONTEXT = 2048
# The bytes of a prompt that fits that context, given that nearly half of them are a judge's plain prose.
_SHORT_PROMPT = 2500
_MOST_WORDS_A_TOKEN = 2
_PADDING_WORD = " the"
_SPARE_WORDS = 32
_PICTURE_SIDE = 256
_LEAST_PICTURE_TOKENS = 24


class TokenCounts:
    """The checks on one server. `count` sends a request only to learn its usage."""

    def __init__(self, count: Callable[[Request, float], Usage], context: int) -> None:
        self._count = count
        self._bytes_that_fit = _SHORT_PROMPT if context >= _USUAL_LEAST_CONTEXT else context
        self._read_whole: set[int] = set()
        self._locks: dict[int, threading.Lock] = {}
        self._has_vision: bool | None = None
        self._vision_lock = threading.Lock()

    def require_whole(self, request: Request, usage: Usage, seconds: float) -> Usage | None:
        """Raises TooLong unless the prompt and its reply fitted. Returns what finding that out cost.

        A prompt that was cut has no room for more, so padding it doesn't raise its count.
        """
        size, read = len(request.prompt.encode()), usage.input_tokens or 0
        if size <= self._bytes_that_fit and request.image is None:
            return None
        if not read:
            raise TooLong("the server counts no tokens, so nothing shows that it reads a long prompt whole")
        if read * _MOST_WORDS_A_TOKEN < len(request.prompt.split()):
            raise TooLong(f"the server counted {read} tokens in a prompt of {size} bytes")
        key = hash((request.prompt, request.image))
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._read_whole:
                return None
            words = (usage.output_tokens or 0) + _SPARE_WORDS
            padded = self._count(request._replace(prompt=request.prompt + _PADDING_WORD * words), seconds)
            longer = padded.input_tokens or 0
            if longer < read + words - _SPARE_WORDS // 2:
                self._bytes_that_fit = min(self._bytes_that_fit, read)
                raise TooLong(f"the server reads no more than {max(read, longer)} tokens")
            # No token is shorter than a byte. The other half is for the reply.
            self._bytes_that_fit = max(self._bytes_that_fit, longer // 2)
            self._read_whole.add(key)
            return padded

    def has_vision(self, seconds: float) -> bool:
        """An image that reaches the model is counted in tokens."""
        with self._vision_lock:
            if self._has_vision is None:
                try:
                    bare, pictured = (
                        self._count(Request("Say OK.", image), seconds).input_tokens
                        for image in (None, _black_png())
                    )
                except TooLong as error:
                    raise NoReply(
                        f"Even a small image is too long for the model: {error}", final=True
                    ) from None
                if not (bare and pictured):
                    raise NoReply(
                        "The server counts no tokens, so nothing shows that it reads images.", final=True
                    )
                self._has_vision = pictured >= bare + _LEAST_PICTURE_TOKENS
            return self._has_vision


def _black_png() -> bytes:
    header = struct.pack(">IIBBBBB", _PICTURE_SIDE, _PICTURE_SIDE, 8, 2, 0, 0, 0)
    rows = zlib.compress(bytes((1 + 3 * _PICTURE_SIDE) * _PICTURE_SIDE))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    )
