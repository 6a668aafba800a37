"""Asking an agent in a working copy, and asking again when that can help."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

from ratchet_tasks.agents.adapters import ADAPTERS, ANY_COMMAND, Call, NoReply, Reply
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.text import plain
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workspace import CopyWorkspace

T = TypeVar("T")
REPLY_LIMIT = 32 * MIB
SET_ASIDE = ".inert"
_BACK_OFF_SECONDS = (1, 3)
_MOST_WAITS = 8
_LONGEST_WAIT_SECONDS = 120
_CAUSE_LIMIT = 2000
# A shell's "can't execute" and "not found".
_CANNOT_START = (126, 127)


def with_retries(attempt: Callable[[int], T], cancel: Cancel) -> T:
    """`attempt` gets its number, from 0. A wait that the provider names uses up none of the three tries."""
    back_off, waits = list(_BACK_OFF_SECONDS), 0
    while True:
        try:
            return attempt(len(_BACK_OFF_SECONDS) - len(back_off))
        except NoReply as failure:
            if failure.final or not (back_off if failure.wait is None else waits < _MOST_WAITS):
                raise
            if failure.wait is None:
                seconds: float = back_off.pop(0)
            elif failure.wait <= _LONGEST_WAIT_SECONDS:
                seconds, waits = failure.wait, waits + 1
            else:
                raise NoReply(f"{failure} It asks for a wait of {failure.wait:.0f} s.", final=True) from None
        cancel.sleep(seconds)


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    """An absolute path: from a working copy, a relative one would lead to a program of the fixture."""
    found = (shutil.which(program, path=env.get("PATH")) for program in ADAPTERS[name].programs)
    return next((os.path.abspath(path) for path in found if path), None)


def ask(
    agent: Agent,
    prompt: str,
    workspace: CopyWorkspace,
    *,
    edits: bool = False,
    schema: Mapping[str, object] | None = None,
) -> Reply:
    """Secrets are masked both ways. An agent that can is held to `schema`. Raises NoReply."""
    host = workspace.host
    call = Call(workspace.folder, workspace.side_dir, workspace.env, agent.model, edits, schema)
    adapter = ADAPTERS[agent.name] if agent.name else ANY_COMMAND
    command: str | list[str] = agent.command or ""
    if agent.name:
        program = find_program(agent.name, workspace.env)
        if program is None:
            raise NoReply(f"{adapter.programs[0]} is not on PATH. Install it: {adapter.install}", final=True)
        command = [program, *adapter.arguments(call)]
    prompt = adapter.quote(call, host.secrets.mask(prompt).encode(errors="replace").decode())
    with _set_aside(workspace.copy, adapter.settings):
        done = workspace.run(command, env=adapter.env, stdin=prompt.encode())
    who = agent.name or "the agent command"
    if max(done.stdout.size, done.stderr.size) > REPLY_LIMIT:
        raise NoReply(f"{who} printed more than the limit of {REPLY_LIMIT // MIB} MiB.", final=True)
    try:
        if done.overrun:
            raise NoReply("")
        reply = adapter.read(call, done)
    except NoReply as failure:
        cause = host.secrets.mask(plain(str(failure)))[:_CAUSE_LIMIT]
        detail = f"{cause} ({done.status})" if cause else done.summary()
        final = failure.final or done.code in _CANNOT_START
        raise NoReply(f"{who} gave no reply: {detail}", final=final) from None
    text = host.secrets.mask(reply.text)
    if not (edits or text.strip()):
        # A wrapper that lost its connection often exits 0 with no output. That says nothing of the code.
        raise NoReply(f"{who} gave no reply: its answer is empty. {done.summary()}")
    return Reply(text, reply.usage, reply.model and plain(reply.model))


@contextmanager
def _set_aside(copy: WorkingCopy, names: tuple[str, ...]) -> Iterator[None]:
    """Renamed, the fixture's hooks and instructions can still be read, but are not obeyed."""
    # macOS opens a file under any letter case.
    wanted = {name.lower().encode() for name in names}
    nodes = [n for n in copy.tree.nodes if n.path.rpartition(b"/")[2].lower() in wanted] if wanted else []
    paths = [f"{copy.folder}/{os.fsdecode(node.path)}" for node in nodes]
    for path in reversed(paths):
        os.rename(path, path + SET_ASIDE)
    try:
        yield
    finally:
        for path in paths:
            with suppress(OSError):
                os.rename(path + SET_ASIDE, path)
