"""What the OpenAI and Anthropic transports share: keys, errors, and nearly compatible servers."""

import base64
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

import msgspec

from ratchet_tasks.agents.adapters import NoReply, Reply
from ratchet_tasks.agents.calling import with_retries
from ratchet_tasks.agents.transports.protocol import DEFAULT_CONTEXT, Model, NotReady, Request, TooLong
from ratchet_tasks.agents.transports.token_counts import TokenCounts
from ratchet_tasks.suite.jury import Agent, is_http_address
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.http import is_loopback
from ratchet_tasks.system.secrets import MASK, Secrets
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Usage, total_usage

_PROBE_TOKENS = 16
_MEDIA_TYPES = {b"\xff\xd8": "image/jpeg", b"RI": "image/webp"}
# The SDKs insist on a key, and a local server needs none.
_NO_KEY = "none"
_QUOTED_LIMIT = 500
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|input token count|too many tokens",
    re.I,
)
# Providers repeat a refused key as its two ends, such as sk-ab***yz or sk-ab...yz, under any status.
_SHORTENED_KEY = re.compile(r"(?<![\w-])(?:[\w-]*+\*{3,}+[\w-]*+|[\w-]++\.{3}[\w-]++)")
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.I)


class Completion(NamedTuple):
    """A server's answer. `failure` says why its text is no whole reply."""

    text: str
    usage: Usage
    failure: Exception | None = None


class Part(msgspec.Struct):
    """A part of a reply. One that holds the model's thoughts has no `text`."""

    text: str = ""


class SdkTransport(ABC):
    """A transport on a maker's SDK, which may talk to the maker or to a compatible server."""

    sdk: Any
    makers_address: ClassVar[str]
    address_variable: ClassVar[str]
    key_variables: ClassVar[tuple[str, ...]]
    chat_route: ClassVar[str]
    # The parameters that a request can do without, each with the words by which a server refuses it.
    optional: ClassVar[Mapping[str, str]]

    @abstractmethod
    def _connect(self, key: str, env: Mapping[str, str], **settings: Any) -> Any:
        """The SDK's client."""

    @abstractmethod
    def _image(self, media_type: str, data: str) -> object:
        """The part of a message that holds an image in base64."""

    @abstractmethod
    def _options(self, request: Request) -> dict[str, object]:
        """A request's parameters besides the model and the messages."""

    @abstractmethod
    def _read(self, data: bytes) -> Completion: ...

    def __init__(self, agent: Agent, env: Mapping[str, str], cancel: Cancel) -> None:
        self._model = Model(agent.model or "", agent.context_tokens or DEFAULT_CONTEXT)
        self._cancel, self._secrets = cancel, Secrets(env)
        self._address = agent.base_url or env.get(self.address_variable, "").strip() or self.makers_address
        if not is_http_address(self._address):
            problem = f"{self.address_variable} is no http or https address."
            raise NotReady(problem, f"export {self.address_variable}={self.makers_address}")
        host = urlsplit(self._address).hostname or ""
        is_makers = host == urlsplit(self.makers_address).hostname
        self.key_variable = next((name for name in self.key_variables if env.get(name, "").strip()), None)
        key = env[self.key_variable].strip() if self.key_variable else _NO_KEY
        if is_makers and not self.key_variable:
            raise self._bad_key(f"{self.key_variables[0]} is not set.")
        if not (key.isascii() and key.isprintable()):
            raise self._bad_key(f"{self.key_variable} holds a character that no key has.")
        try:
            # A proxy can't reach this machine's loopback.
            http_client = self.sdk.DefaultHttpxClient(trust_env=not is_loopback(host))
        except Exception as error:
            # The types depend on the SDK's HTTP library. A SOCKS proxy even gives an ImportError.
            problem = f"A proxy or certificate variable can't be used: {error}"
            raise NotReady(problem, "env | grep -i -e _proxy= -e ^ssl_cert") from None
        # `with_retries` does the waiting, since Ctrl-C can't end the SDK's own.
        self._client = self._connect(key, env, base_url=self._address, http_client=http_client, max_retries=0)
        # The makers refuse what their models can't read.
        self._counts = None if is_makers else TokenCounts(self._count, self._model.context)
        self._refused_parameters: set[str] = set()
        self._lasting_failure: NoReply | None = None

    def model(self, seconds: float) -> Model:
        return self._model

    def has_vision(self, seconds: float) -> bool:
        return self._counts is None or self._counts.has_vision(seconds)

    def send(self, request: Request, seconds: float) -> Reply:
        completion = self._complete(request, seconds)
        probe = self._counts.require_whole(request, completion.usage, seconds) if self._counts else None
        if completion.failure:
            raise completion.failure
        return Reply(completion.text, total_usage([completion.usage, probe]))

    def diagnose(self, seconds: float) -> str:
        """Only a request can tell: a server may list its models whatever the key, and omits aliases."""
        with suppress(TooLong):
            self._complete(Request("Say OK."), seconds, is_probe=True)
        return f"{self._model.name} at {self._address}"

    def _count(self, request: Request, seconds: float) -> Usage:
        """It has tries of its own, or a rate limit here would discard the answer that is being checked."""
        try:
            return with_retries(lambda _: self._complete(request, seconds, is_probe=True), self._cancel).usage
        except NoReply as failure:
            failure.final = True
            raise

    def _complete(self, request: Request, seconds: float, *, is_probe: bool = False) -> Completion:
        """A probe is sent only for its token count, so its reply is kept short."""
        content: object = request.prompt
        if request.image is not None:
            # By content: the APIs refuse an image whose declared type is wrong.
            media_type = _MEDIA_TYPES.get(request.image[:2], "image/png")
            image = self._image(media_type, base64.b64encode(request.image).decode())
            content = [image, {"type": "text", "text": request.prompt}]
        body = {"model": self._model.name, "messages": [{"role": "user", "content": content}]}
        limit = {"max_tokens": _PROBE_TOKENS} if is_probe else {}
        return self._post({**body, **self._options(request), **limit}, seconds)

    def _post(self, body: dict[str, object], seconds: float) -> Completion:
        # Bytes, because the SDKs' own types accept any shape.
        post = partial(self._client.post, self.chat_route, cast_to=bytes, options={"timeout": seconds})
        while not self._lasting_failure:
            sent = {name: value for name, value in body.items() if name not in self._refused_parameters}
            try:
                return self._read(self._cancel.call(partial(post, body=sent), seconds))
            except self.sdk.APIStatusError as error:
                status, text = error.status_code, error.response.text
                failure = self._explain(status, text, error.response.headers)
                named = {name for name, words in self.optional.items() if re.search(words, text, re.I)}
                is_about_request = status in (400, 422, 500, 501) and isinstance(failure, NoReply)
                if not (is_about_request and named & sent.keys()):
                    raise failure from None
                self._refused_parameters |= named
            except (TimeoutError, self.sdk.APITimeoutError):
                raise NoReply(f"{self._address} gave no answer within {seconds:g} s.") from None
            except self.sdk.APIError as error:
                raise NoReply(f"No server answers at {self._address} ({error.__cause__ or error}).") from None
        raise self._lasting_failure

    def _explain(self, status: int, text: str, headers: Mapping[str, str]) -> NoReply | TooLong:
        """A failure that no request can get past is kept, so that the run's other votes don't ask."""
        address = self._address
        said = _SHORTENED_KEY.sub(MASK, self._secrets.mask(plain(text))).strip()[:_QUOTED_LIMIT]
        if status == 401:
            # The server's own words are left out: they often repeat a part of the key.
            refusal = f"refused the key in {self.key_variable}" if self.key_variable else "needs a key"
            self._lasting_failure = self._bad_key(f"{address} {refusal} (401).")
        elif status == 404 and "image" not in said:
            # A router also answers 404 to an image for a text model, which leaves the model usable.
            problem = f"{address} has no model {self._model.name}, or is not the API's base URL (404): {said}"
            self._lasting_failure = NoReply(problem, final=True)
        if self._lasting_failure:
            return self._lasting_failure
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return TooLong(f"the server said: {said}")
        may_pass = (status in (408, 409, 429) or status >= 500) and not _NO_CREDIT.search(text)
        retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), may_pass)
        return NoReply(f"{address} answered {status}: {said}", final=not retry, wait=_wait(headers))

    def _bad_key(self, problem: str) -> NotReady:
        return NotReady(problem, f"export {self.key_variable or self.key_variables[0]}=YOUR_KEY")


def _wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks to be left alone."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def text_of(content: str | list[Part] | None) -> str:
    return content if isinstance(content, str) else "".join(part.text for part in content or ())
