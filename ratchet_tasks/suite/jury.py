"""Who judges an `llm-judge` case, and how many of them must agree."""

from typing import Annotated, Literal

import msgspec

from ratchet_tasks.suite.written import BadValue, Positive, Text, Written
from ratchet_tasks.verdict.quorum import Quorum
from ratchet_tasks.verdict.shape import FrozenShape

AgentName = Literal["claude", "codex", "gemini", "cursor", "ollama", "openai", "anthropic"]
_SDK_NAMES = ("openai", "anthropic")
OVERRIDE_VARIABLE = "RATCHET_EVAL_AGENT_CMD"


class Agent(Written, frozen=True, kw_only=True):
    """A named agent with its model, or any command that reads a prompt on stdin."""

    name: AgentName | None = None
    model: Text | None = None
    command: Text | None = None
    context_tokens: Positive | None = None
    cloud: bool = False
    base_url: Text | None = None

    @property
    def is_api(self) -> bool:
        """Whether it is a model behind an HTTP API, which has no tools."""
        return self.name in ("ollama", *_SDK_NAMES)

    def validate(self) -> None:
        if (self.name is None) == (self.command is None):
            raise BadValue("an agent has either a `name` or a `command`.")
        if self.context_tokens and not self.is_api:
            raise BadValue("`contextTokens` is for `ollama`, `openai` and `anthropic` only.")
        if self.cloud and self.name != "ollama":
            raise BadValue("`cloud` is for `name: ollama` only.")
        if self.base_url and self.name not in _SDK_NAMES:
            raise BadValue("`baseUrl` is for `openai` and `anthropic` only.", "baseUrl")
        if self.base_url and not is_http_address(self.base_url):
            raise BadValue("`baseUrl` must look like https://host/v1 or http://localhost:8080.", "baseUrl")
        if not self.model:
            refuse_bare_name(self.name)


class Panel(Written, frozen=True, kw_only=True):
    """The agents that take the votes in turn."""

    families: Annotated[list[AgentName | Agent], msgspec.Meta(min_length=1)]

    def validate(self) -> None:
        for position, family in enumerate(self.families):
            refuse_bare_name(family, "families", position)


class Jury(Written, frozen=True, kw_only=True):
    """How many votes are cast, and how many must agree."""

    votes: Annotated[int, msgspec.Meta(ge=1, le=99)] | None = None
    quorum: Quorum | None = None
    panel: Panel | None = None


class Seating(FrozenShape, frozen=True):
    """A jury with every default filled in: an agent for each vote."""

    seats: list[Agent]
    quorum: Quorum


def refuse_bare_name(choice: AgentName | Agent | None, *path: str | int) -> None:
    if choice in _SDK_NAMES:
        raise BadValue(f"{choice} has no default model. Write {{name: {choice}, model: NAME}}.", *path)


def is_http_address(text: str) -> bool:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(text)
        is_one_word = text.isprintable() and " " not in text
        return is_one_word and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def as_agent(choice: AgentName | Agent | None, override: str | None) -> Agent:
    if override:
        return Agent(command=override)
    return choice if isinstance(choice, Agent) else Agent(name=choice or "claude")
