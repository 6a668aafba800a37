"""What a judge needs of a model's HTTP API."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeVar

import msgspec

from ratchet_tasks.agents.adapters import NoReply, Reply

T = TypeVar("T")
DEFAULT_CONTEXT = 16_384


class TooLong(Exception):
    """The prompt, or the prompt and its reply, don't fit the model's context."""


class NotReady(NoReply):
    """A fault of the machine or its settings. `remedy` is a command that mends it."""

    def __init__(self, problem: str, remedy: str, *, final: bool = True) -> None:
        super().__init__(f"{problem} Run: {remedy}", final=final)
        self.problem, self.remedy = problem, remedy


class Model(NamedTuple):
    """A model, and the tokens that one request to it may take."""

    name: str
    context: int
    digest: str | None = None


class Request(NamedTuple):
    """One prompt. A transport leaves out the settings that its API lacks."""

    prompt: str
    image: bytes | None = None
    schema: Mapping[str, object] | None = None
    temperature: float = 0.0
    seed: int = 0
    reply_tokens: int = 1024


class Transport(Protocol):
    """One model behind one API. Each method raises NoReply when the server gives no usable answer."""

    def model(self, seconds: float) -> Model: ...

    def has_vision(self, seconds: float) -> bool: ...

    def send(self, request: Request, seconds: float) -> Reply:
        """The whole reply to the whole prompt. Raises TooLong rather than let either be cut."""

    def diagnose(self, seconds: float) -> str:
        """What `doctor` says of a model that is ready."""


def decode(data: bytes, shape: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise NoReply(f"{what} is malformed: {error}") from None
