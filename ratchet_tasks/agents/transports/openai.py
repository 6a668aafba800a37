"""OpenAI's Chat Completions API, which most other providers and local servers offer too."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import openai

from ratchet_tasks.agents.adapters import NoReply
from ratchet_tasks.agents.transports.protocol import Request, TooLong, decode
from ratchet_tasks.agents.transports.sdk import Completion, Part, SdkTransport, text_of
from ratchet_tasks.verdict.outcome import Usage


class _Message(msgspec.Struct):
    """What the model said. Some providers give a reasoning model's reply in parts."""

    content: str | list[Part] | None = None


class _Choice(msgspec.Struct):
    """A reply, and why it ended."""

    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    """Token counts. Those of the prompt include the cached ones."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Answer(msgspec.Struct):
    """The answer to a chat request."""

    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


class OpenAI(SdkTransport):
    """The transport of `name: openai`."""

    sdk = openai
    makers_address = "https://api.openai.com/v1"
    address_variable = "OPENAI_BASE_URL"
    key_variables = ("OPENAI_API_KEY",)
    chat_route = "/chat/completions"
    optional = {
        "response_format": r"response.?format|schema|grammar|structured.output",
        "temperature": "temperature",
        "max_tokens": "max_tokens",
    }

    def _connect(self, key: str, env: Mapping[str, str], **settings: Any) -> openai.OpenAI:
        organization, project = env.get("OPENAI_ORG_ID"), env.get("OPENAI_PROJECT_ID")
        return openai.OpenAI(api_key=key, organization=organization, project=project, **settings)

    def _image(self, media_type: str, data: str) -> object:
        return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}

    def _options(self, request: Request) -> dict[str, object]:
        """The reply gets no limit, because a reasoning model's thoughts would count towards it."""
        options: dict[str, object] = {"temperature": request.temperature}
        if request.schema:
            schema = {"name": "answers", "strict": True, "schema": request.schema}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        return options

    def _read(self, data: bytes) -> Completion:
        answer = decode(data, _Answer, f"The answer of {self._address}")
        choice, counted = answer.choices[0], answer.usage or _Usage()
        failure: Exception | None = None
        if choice.finish_reason == "length":
            failure = TooLong("the reply was cut off")
        elif choice.finish_reason in ("content_filter", "error"):
            failure = NoReply(f"The reply of {self._model.name} was cut off ({choice.finish_reason}).")
        usage = Usage(counted.prompt_tokens, counted.completion_tokens)
        return Completion(text_of(choice.message.content), usage, failure)
