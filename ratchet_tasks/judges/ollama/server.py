"""Ollama's HTTP API. Its own client can't send `truncate` and `shift`, which keep a prompt whole."""

import base64
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system import http
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import describe
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.text import plain

T = TypeVar("T")
DEFAULT_MODEL = "gemma4:12b"
DEFAULT_CONTEXT = 16_384
OLDEST_VERSION = (0, 12, 6)
_BODY_LIMIT = 32 * MIB


class TooLong(Exception):
    """The prompt, or the prompt and its reply, don't fit the model's context."""


class NotReady(NoReply):
    """`remedy` is a command to type."""

    def __init__(self, problem: str, remedy: str, *, final: bool = True) -> None:
        super().__init__(f"{problem} Run: {remedy}", final=final)
        self.problem, self.remedy = problem, remedy


class Model(NamedTuple):
    name: str
    digest: str | None
    context: int
    sees: bool


class _Version(msgspec.Struct):
    version: str


class _Shown(msgspec.Struct):
    capabilities: list[str] = []
    model_info: dict[str, Any] | None = None
    remote_host: str = ""


class _Tag(msgspec.Struct):
    name: str
    digest: str = ""
    remote_host: str = ""


class _Tags(msgspec.Struct):
    models: list[_Tag] | None = None


class _Message(msgspec.Struct):
    content: str = ""


class Chat(msgspec.Struct):
    message: _Message
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int | None = None
    eval_count: int | None = None


def server_address(env: Mapping[str, str]) -> str:
    """OLLAMA_HOST as Ollama reads it: without a scheme, the port is 11434."""
    typed = env.get("OLLAMA_HOST", "").strip().strip("\"'").rstrip("/")
    if "://" in typed:
        return typed
    if typed.count(":") > 1 and not typed.startswith("["):
        typed = f"[{typed}]"
    host, slash, path = typed.partition("/")
    host = f"127.0.0.1{host}" if host[:1] in ("", ":") else host
    port = "" if re.search(r":\d+$", host) else ":11434"
    return f"http://{host}{port}{slash}{path}"


def _require_consent(agent: Agent, name: str) -> None:
    if not agent.cloud:
        problem = f"{name} runs in Ollama's cloud. Give the agent `cloud: true`, or name a local model."
        raise NotReady(problem, f"ollama pull {DEFAULT_MODEL}")


class Server:
    def __init__(self, env: Mapping[str, str], cancel: Cancel, seconds: float) -> None:
        self.address = server_address(env)
        self._cancel = cancel
        self._seconds = seconds

    def model(self, agent: Agent) -> Model:
        name = agent.model or DEFAULT_MODEL
        if name.lower().endswith((":cloud", "-cloud")):
            _require_consent(agent, name)
        self._require_version()
        shown = self._call("show", {"model": name}, _Shown)
        tags = self._call("tags", None, _Tags).models or []
        tag = next(
            (tag for tag in tags if tag.name.lower() in (name.lower(), f"{name.lower()}:latest")), None
        )
        if shown.remote_host or (tag and tag.remote_host):
            _require_consent(agent, name)
        info = shown.model_info or {}
        trained = [value for key, value in info.items() if re.fullmatch(r"[^.]+\.context_length", key)]
        context = min([agent.context_tokens or DEFAULT_CONTEXT, *(n for n in trained if type(n) is int)])
        return Model(name, tag.digest if tag else None, context, "vision" in shown.capabilities)

    def chat(
        self, model: Model, prompt: str, image: bytes | None, schema: object, options: dict[str, float]
    ) -> Chat:
        message: dict[str, object] = {"role": "user", "content": prompt}
        if image is not None:
            message["images"] = [base64.b64encode(image).decode()]
        body = {"model": model.name, "messages": [message], "format": schema, "stream": False, "think": False}
        whole = {"truncate": False, "shift": False, "options": {"num_ctx": model.context, **options}}
        chat = self._call("chat", body | whole, Chat)
        if chat.done_reason == "length" and 0 < (chat.eval_count or 0) < options["num_predict"]:
            # Ollama takes a prompt that barely fits, and ends the reply where the context does.
            raise TooLong("it leaves no room for the reply")
        if not chat.done or chat.done_reason != "stop":
            raise NoReply(f"The reply of {model.name} was cut off ({chat.done_reason or 'not done'}).")
        return chat

    def _require_version(self) -> None:
        try:
            typed = self._call("version", None, _Version).version
        except NoReply as failure:
            if isinstance(failure, NotReady):
                raise
            # A gateway in front of Ollama may not pass this route on.
            return
        version = tuple(int(number) for number in re.findall(r"\d+", typed)[:3])
        if (0, 0, 0) < version < OLDEST_VERSION:
            problem = f"Ollama {typed} cuts a long prompt without saying so. Upgrade it."
            raise NotReady(problem, "curl -fsSL https://ollama.com/install.sh | sh")

    def _call(self, route: str, body: Mapping[str, object] | None, shape: type[T]) -> T:
        sent = None if body is None else msgspec.json.encode(body)
        try:
            if urlsplit(self.address).scheme not in ("http", "https"):
                raise ValueError("not an http or https address")
            url = f"{self.address}/api/{route}"
            status, data = http.request(url, self._cancel, self._seconds, json=sent, limit=_BODY_LIMIT)
        except TimeoutError:
            raise NoReply(f"Ollama at {self.address} gave no answer within {self._seconds:g} s.") from None
        except (OSError, ValueError) as error:
            problem = f"No Ollama server answers at {self.address} ({describe(error)})."
            raise NotReady(problem, "ollama serve", final=isinstance(error, ValueError)) from None
        said = plain(data[:500].decode(errors="replace"))
        if status == 404 and body:
            raise NotReady(f"Ollama has no model {body['model']}.", f"ollama pull {body['model']}")
        if status == 400 and route == "chat" and re.search(r"context|too long|exceed|length", said, re.I):
            raise TooLong(f"Ollama said: {said}")
        if status != 200:
            raise NoReply(
                f"Ollama answered {status}: {said}", final=status < 500 and status not in (408, 429)
            )
        try:
            return msgspec.json.decode(data, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise NoReply(f"Ollama's answer to /api/{route} is malformed: {error}") from None
