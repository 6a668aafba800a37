"""Who judges an `llm-judge` case, and how many of them must agree."""

from typing import Annotated, Literal

import msgspec

from ratchet_tasks.suite.written import BadValue, Positive, Text, Written
from ratchet_tasks.verdict.quorum import Quorum
from ratchet_tasks.verdict.shape import FrozenShape

AgentName = Literal["claude", "codex", "gemini", "cursor", "ollama"]
OVERRIDE_VARIABLE = "RATCHET_EVAL_AGENT_CMD"


class Agent(Written, frozen=True, kw_only=True):
    """A named agent with its model, or any command that reads a prompt on stdin."""

    name: AgentName | None = None
    model: Text | None = None
    command: Text | None = None
    context_tokens: Positive | None = None
    cloud: bool = False

    def validate(self) -> None:
        if (self.name is None) == (self.command is None):
            raise BadValue("an agent has either a `name` or a `command`.")
        if self.name != "ollama" and (self.context_tokens or self.cloud):
            raise BadValue("`contextTokens` and `cloud` are for `name: ollama` only.")


class Panel(Written, frozen=True, kw_only=True):
    """The agents that take the votes in turn."""

    families: Annotated[list[AgentName | Agent], msgspec.Meta(min_length=1)]


class Jury(Written, frozen=True, kw_only=True):
    """How many votes are cast, and how many must agree."""

    votes: Annotated[int, msgspec.Meta(ge=1, le=99)] | None = None
    quorum: Quorum | None = None
    panel: Panel | None = None


class Seating(FrozenShape, frozen=True):
    """A jury with every default filled in: an agent for each vote."""

    seats: list[Agent]
    quorum: Quorum


def as_agent(choice: AgentName | Agent | None, override: str | None) -> Agent:
    if override:
        return Agent(command=override)
    return choice if isinstance(choice, Agent) else Agent(name=choice or "claude")
