"""Asking a model that has no tools over HTTP. An SDK is imported only when its model is asked."""

import shlex
import sys
import threading
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from ratchet_tasks.agents.transports.protocol import NotReady, Transport
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.workspace.host import Host

_shared: WeakKeyDictionary[Host, dict[Agent, Transport]] = WeakKeyDictionary()
_opening = threading.Lock()


def open_transport(agent: Agent, env: Mapping[str, str], cancel: Cancel) -> Transport:
    """Raises NotReady when the SDK or the key is missing."""
    try:
        if agent.name == "openai":
            from ratchet_tasks.agents.transports.openai import OpenAI

            return OpenAI(agent, env, cancel)
        if agent.name == "anthropic":
            from ratchet_tasks.agents.transports.anthropic import Anthropic

            return Anthropic(agent, env, cancel)
    except ImportError:
        install = f"{shlex.quote(sys.executable)} -m pip install --upgrade {agent.name}"
        raise NotReady(f"ratchet's `{agent.name}` extra is not installed.", install) from None
    from ratchet_tasks.agents.transports.ollama import Ollama

    return Ollama(agent, env, cancel)


def shared_transport(agent: Agent, host: Host) -> Transport:
    """One for all of a run's votes, which then share its connections and what it learns of the server."""
    with _opening:
        opened = _shared.setdefault(host, {})
        if agent not in opened:
            opened[agent] = open_transport(agent, host.env, host.cancel)
        return opened[agent]
