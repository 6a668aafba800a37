"""Ollama's HTTP API. Its own client can't send `truncate` and `shift`, which keep a prompt whole."""

import base64
import re
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from ratchet_tasks.agents.adapters import NoReply, Reply
from ratchet_tasks.agents.transports.protocol import (
    DEFAULT_CONTEXT,
    Model,
    NotReady,
    Request,
    TooLong,
    decode,
)
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system import http
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import describe
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain
from ratchet_tasks.verdict.outcome import Usage

T = TypeVar("T")
DEFAULT_MODEL = "gemma4:12b"
OLDEST_VERSION = (0, 12, 6)
_BODY_LIMIT = 32 * MIB


class _Version(msgspec.Struct):
    """The answer of /api/version."""

    version: str


class _Shown(msgspec.Struct):
    """The answer of /api/show."""

    capabilities: list[str] = []
    model_info: dict[str, Any] | None = None
    remote_host: str = ""


class _Tag(msgspec.Struct):
    """An installed model."""

    name: str
    digest: str = ""
    remote_host: str = ""


class _Tags(msgspec.Struct):
    """The answer of /api/tags."""

    models: list[_Tag] | None = None


class _Message(msgspec.Struct):
    """What the model said."""

    content: str = ""


class _Chat(msgspec.Struct):
    """The answer of /api/chat."""

    message: _Message
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int | None = None
    eval_count: int | None = None


def server_address(env: Mapping[str, str]) -> str:
    """OLLAMA_HOST as Ollama reads it: without a scheme, the port is 11434."""
    typed = env.get("OLLAMA_HOST", "").strip().strip("\"'").rstrip("/")
    if typed == "ollama.com":
        return "https://ollama.com"
    if "://" in typed:
        return typed
    if typed.count(":") > 1 and not typed.startswith("["):
        typed = f"[{typed}]"
    host, slash, path = typed.partition("/")
    host = f"127.0.0.1{host}" if host[:1] in ("", ":") else host
    port = "" if re.search(r":\d+$", host) else ":11434"
    return f"http://{host}{port}{slash}{path}"


class Ollama:
    """The transport of `name: ollama`."""

    def __init__(self, agent: Agent, env: Mapping[str, str], cancel: Cancel) -> None:
        self.address = server_address(env)
        self._agent, self._name = agent, agent.model or DEFAULT_MODEL
        self._cancel, self._secrets = cancel, Secrets(env)
        self._is_cloud = re.match(r"https://ollama\.com(?![^:/])", self.address, re.I) is not None
        self._key = env.get("OLLAMA_API_KEY", "").strip() if self._is_cloud else ""
        self._model: Model | None = None
        self._capabilities: list[str] = []

    def model(self, seconds: float) -> Model:
        self._model = self._model or self._look_up(seconds)
        return self._model

    def has_vision(self, seconds: float) -> bool:
        self.model(seconds)
        return "vision" in self._capabilities

    def diagnose(self, seconds: float) -> str:
        vision = "with" if self.has_vision(seconds) else "no"
        return f"{self._name} at {self.address} ({self.model(seconds).context} tokens, {vision} vision)"

    def send(self, request: Request, seconds: float) -> Reply:
        message: dict[str, object] = {"role": "user", "content": request.prompt}
        if request.image is not None:
            message["images"] = [base64.b64encode(request.image).decode()]
        options = {
            "num_ctx": self.model(seconds).context,
            "num_predict": request.reply_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        body = {"model": self._name, "messages": [message], "format": request.schema, "options": options}
        switches = dict.fromkeys(("stream", "think", "truncate", "shift"), False)
        chat = self._call("chat", {**body, **switches}, _Chat, seconds)
        if chat.done_reason == "length" and 0 < (chat.eval_count or 0) < request.reply_tokens:
            # Ollama takes a prompt that barely fits, and ends the reply where the context does.
            raise TooLong("it leaves no room for the reply")
        if not chat.done or chat.done_reason != "stop":
            raise NoReply(f"The reply of {self._name} was cut off ({chat.done_reason or 'not done'}).")
        return Reply(chat.message.content, Usage(chat.prompt_eval_count, chat.eval_count))

    def _look_up(self, seconds: float) -> Model:
        name = self._name.lower()
        if self._is_cloud or name.endswith((":cloud", "-cloud")):
            self._require_consent()
        self._require_version(seconds)
        shown = self._call("show", {"model": self._name}, _Shown, seconds)
        tags = self._call("tags", None, _Tags, seconds).models or []
        tag = next((tag for tag in tags if tag.name.lower() in (name, f"{name}:latest")), None)
        if shown.remote_host or (tag and tag.remote_host):
            self._require_consent()
        self._capabilities, info = shown.capabilities, shown.model_info or {}
        trained = [value for key, value in info.items() if re.fullmatch(r"[^.]+\.context_length", key)]
        context = min(
            [self._agent.context_tokens or DEFAULT_CONTEXT, *(n for n in trained if type(n) is int)]
        )
        return Model(self._name, context, tag.digest if tag else None)

    def _require_consent(self) -> None:
        if not self._agent.cloud:
            problem = (
                f"{self._name} runs in Ollama's cloud. Give the agent `cloud: true`, or name a local model."
            )
            raise NotReady(problem, f"ollama pull {DEFAULT_MODEL}")

    def _require_version(self, seconds: float) -> None:
        try:
            typed = self._call("version", None, _Version, seconds).version
        except NoReply as failure:
            if isinstance(failure, NotReady):
                raise
            # A gateway in front of Ollama may not pass this route on.
            return
        version = tuple(int(number) for number in re.findall(r"\d+", typed)[:3])
        if (0, 0, 0) < version < OLDEST_VERSION:
            problem = f"Ollama {typed} cuts a long prompt without saying so. Upgrade it."
            raise NotReady(problem, "curl -fsSL https://ollama.com/install.sh | sh")

    def _call(self, route: str, body: Mapping[str, object] | None, shape: type[T], seconds: float) -> T:
        sent = None if body is None else msgspec.json.encode(body)
        try:
            if urlsplit(self.address).scheme not in ("http", "https"):
                raise ValueError("not an http or https address")
            url = f"{self.address}/api/{route}"
            status, data = http.request(
                url, self._cancel, seconds, json=sent, limit=_BODY_LIMIT, token=self._key
            )
        except TimeoutError:
            raise NoReply(f"Ollama at {self.address} gave no answer within {seconds:g} s.") from None
        except (OSError, ValueError) as error:
            problem = f"No Ollama server answers at {self.address} ({describe(error)})."
            raise NotReady(problem, "ollama serve", final=isinstance(error, ValueError)) from None
        if status == 200:
            return decode(data, shape, f"Ollama's answer to /api/{route}")
        said = self._secrets.mask(plain(data.decode(errors="replace")))[:500]
        if status == 404 and body:
            raise NotReady(f"Ollama has no model {body['model']}.", f"ollama pull {body['model']}")
        if status == 400 and route == "chat" and re.search(r"context|too long|exceed|length", said, re.I):
            raise TooLong(f"Ollama said: {said}")
        raise NoReply(f"Ollama answered {status}: {said}", final=status < 500 and status not in (408, 429))
