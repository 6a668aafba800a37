"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any

import anthropic
import msgspec

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.transports.protocol import Request, TooLong, decode
from ratchet_tasks.agents.transports.sdk import Completion, Part, SdkTransport, text_of
from ratchet_tasks.verdict.outcome import Usage

_MOST_REPLY_TOKENS = 16_000


class _Usage(msgspec.Struct):
    """Token counts. Those of the prompt come in three parts."""

    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _Answer(msgspec.Struct):
    """The answer to a message."""

    content: list[Part] | None
    stop_reason: str | None = None
    usage: _Usage | None = None


class Anthropic(SdkTransport):
    """The transport of `name: anthropic`. It sends no temperature, which the API has dropped."""

    sdk = anthropic
    makers_address = "https://api.anthropic.com"
    address_variable = "ANTHROPIC_BASE_URL"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    chat_route = "/v1/messages"
    optional = {"output_config": r"output.?(config|format)|schema|grammar|structured.output"}

    def _connect(self, key: str, env: Mapping[str, str], **settings: Any) -> anthropic.Anthropic:
        if self.key_variable == "ANTHROPIC_AUTH_TOKEN":
            return anthropic.Anthropic(auth_token=key, **settings)
        return anthropic.Anthropic(api_key=key, **settings)

    def _image(self, media_type: str, data: str) -> object:
        return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}

    def _options(self, request: Request) -> dict[str, object]:
        """A limit on the reply is required, and must leave room for a model that thinks first."""
        options: dict[str, object] = {"max_tokens": min(self._model.context // 2, _MOST_REPLY_TOKENS)}
        if request.schema:
            schema = anthropic.transform_schema(dict(request.schema))
            options["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return options

    def _read(self, data: bytes) -> Completion:
        answer = decode(data, _Answer, f"The answer of {self._address}")
        failure: Exception | None = None
        if answer.stop_reason == "model_context_window_exceeded":
            failure = TooLong("it leaves no room for the reply")
        elif answer.stop_reason not in ("end_turn", "stop_sequence"):
            failure = NoReply(f"The reply of {self._model.name} was cut off ({answer.stop_reason}).")
        counted = answer.usage or _Usage()
        parts = (counted.input_tokens, counted.cache_creation_input_tokens, counted.cache_read_input_tokens)
        usage = Usage(sum(filter(None, parts)) or None, counted.output_tokens)
        return Completion(text_of(answer.content), usage, failure)
