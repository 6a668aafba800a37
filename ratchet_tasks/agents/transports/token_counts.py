"""Telling from a server's token counts whether its model read all that was sent.

A compatible server may cut a long prompt, or drop an image, and answer as if nothing had happened.
"""

import struct
import threading
import zlib
from collections.abc import Callable
from enum import Enum

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.transports.protocol import Request, TooLong
from ratchet_tasks.verdict.outcome import Usage, total_usage

_USUAL_LEAST_CONTEXT = 2048
# The bytes of a prompt that fits that context, given that nearly half of them are a judge's plain prose.
_SHORT_PROMPT = 2500
_MOST_WORDS_A_TOKEN = 2
_USUAL_BYTES_A_TOKEN = 3
_PADDING_WORD = " the"
_SPARE_WORDS = 32
# So that one test also covers the somewhat longer prompts that come after it.
_HEADROOM = 1.25
_PICTURE_SIDE = 256
_LEAST_PICTURE_TOKENS = 24


class _Limit(Enum):
    """What a server did with a prompt that was padded beyond its context."""

    NOT_MET = 0
    # It refused the prompt, or cut it to a fixed length. Padding doesn't raise the count of a cut prompt.
    FIXED = 1
    # It dropped whole blocks, as older llama.cpp servers do. Padding raises even the count of a cut prompt.
    BLOCKS = 2


class TokenCounts:
    """The checks on one server. `count` sends a request only to learn its usage."""

    def __init__(self, count: Callable[[Request, float], Usage], context: int) -> None:
        self._count = count
        self._bytes_that_fit = _SHORT_PROMPT if context >= _USUAL_LEAST_CONTEXT else context
        self._most_read, self._limit = 0, _Limit.NOT_MET
        self._read_whole: set[int] = set()
        self._has_vision: bool | None = None
        self._lock = threading.Lock()

    def require_whole(self, request: Request, usage: Usage, seconds: float) -> Usage | None:
        """Raises TooLong unless the prompt and its reply fitted. Returns what finding that out cost.

        A server that cuts a prompt still fills half of its context. So a prompt was read whole if the
        server has ever read twice as much, which one padded request shows for a whole run.
        """
        size, read, written = len(request.prompt.encode()), usage.input_tokens or 0, usage.output_tokens or 0
        if size <= self._bytes_that_fit and request.image is None:
            return None
        if not read:
            raise TooLong("the server counts no tokens, so nothing shows that it reads a long prompt whole")
        if read * _MOST_WORDS_A_TOKEN < len(request.prompt.split()):
            raise TooLong(f"the server counted {read} tokens in a prompt of {size} bytes")
        enough = max(2 * read, read + written, size // _USUAL_BYTES_A_TOKEN) + _SPARE_WORDS
        key, spent = hash((request.prompt, request.image)), list[Usage | None]()

        def count_padded(words: int) -> int:
            padded = self._count(request._replace(prompt=request.prompt + _PADDING_WORD * words), seconds)
            spent.append(padded)
            self._most_read = max(self._most_read, padded.input_tokens or 0)
            return padded.input_tokens or 0

        with self._lock:
            if enough > self._most_read and self._limit is _Limit.NOT_MET:
                self._limit = _find_limit(count_padded, round(enough * _HEADROOM) - read, enough)
            if enough > self._most_read and key not in self._read_whole:
                room = written + _SPARE_WORDS
                if self._limit is _Limit.BLOCKS or count_padded(room) < read + room - _SPARE_WORDS // 2:
                    self._bytes_that_fit = min(self._bytes_that_fit, read)
                    raise TooLong(f"the server reads no more than {max(read, self._most_read)} tokens")
                self._read_whole.add(key)
        return total_usage(spent)

    def has_vision(self, seconds: float) -> bool:
        """An image that reaches the model is counted in tokens."""
        with self._lock:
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


def _find_limit(count_padded: Callable[[int], int], words: int, enough: int) -> _Limit:
    try:
        if (read := count_padded(words)) >= enough:
            return _Limit.NOT_MET
        is_fixed = abs(count_padded(words + _SPARE_WORDS) - read) < _SPARE_WORDS // 2
    except (TooLong, NoReply):
        # Servers word a refusal in many ways. Any other fault shows again at the next request.
        return _Limit.FIXED
    return _Limit.FIXED if is_fixed else _Limit.BLOCKS


def _black_png() -> bytes:
    header = struct.pack(">IIBBBBB", _PICTURE_SIDE, _PICTURE_SIDE, 8, 2, 0, 0, 0)
    rows = zlib.compress(bytes((1 + 3 * _PICTURE_SIDE) * _PICTURE_SIDE))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    )
