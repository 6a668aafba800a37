"""Asking an agent in a working copy, and asking again when that can help."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

from ratchet_tasks.agents.adapters import ADAPTERS, Call, NoReply, Printed, Reply, read_stdout
from ratchet_tasks.suite.jury import Agent
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.text import plain
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workshop import Workshop

T = TypeVar("T")
REPLY_LIMIT = 32 * MIB
SET_ASIDE = ".inert"
_BACK_OFF_SECONDS = (1, 3)


def with_retries(attempt: Callable[[int], T], cancel: Cancel) -> T:
    for number, seconds in enumerate(_BACK_OFF_SECONDS):
        try:
            return attempt(number)
        except NoReply as failure:
            if failure.final:
                raise
        cancel.sleep(seconds)
    return attempt(len(_BACK_OFF_SECONDS))


def find_program(name: str, env: Mapping[str, str]) -> str | None:
    found = (shutil.which(program, path=env.get("PATH")) for program in ADAPTERS[name].programs)
    return next(filter(None, found), None)


def ask(
    agent: Agent,
    prompt: str,
    copy: WorkingCopy,
    shop: Workshop,
    env: Mapping[str, str],
    timeout_ms: int,
    *,
    edits: bool = False,
) -> Reply:
    """The reply with secrets masked. Raises NoReply."""
    call = Call(copy.folder, copy.yard, agent.model, edits)
    adapter = ADAPTERS[agent.name] if agent.name else None
    command: str | list[str] = agent.command or ""
    if agent.name and adapter:
        program = find_program(agent.name, env)
        if program is None:
            raise NoReply(f"{adapter.programs[0]} is not on PATH. Install it: {adapter.install}", final=True)
        command = [program, *adapter.arguments(call)]
    with _set_aside(copy, adapter.settings if adapter else ()):
        done = shop.runner.run(
            command, copy.folder, env, timeout_ms, stdin=shop.secrets.mask(prompt).encode()
        )
    who = agent.name or "the agent command"
    if max(done.stdout.size, done.stderr.size) > REPLY_LIMIT:
        raise NoReply(f"{who} printed more than the limit of {REPLY_LIMIT // MIB} MiB.", final=True)
    try:
        if done.overrun:
            raise NoReply("")
        printed = Printed(done.code, done.stdout.text(), done.stderr.text())
        reply = (adapter.read if adapter else read_stdout)(call, printed)
    except NoReply as failure:
        cause = shop.secrets.mask(plain(str(failure)))[:2000]
        detail = f"{cause} ({done.status})" if cause else done.summary()
        raise NoReply(f"{who} gave no reply: {detail}", final=failure.final) from None
    return reply._replace(text=shop.secrets.mask(reply.text))


@contextmanager
def _set_aside(copy: WorkingCopy, names: tuple[str, ...]) -> Iterator[None]:
    """Renamed, the fixture's hooks and instructions can still be read, but are not obeyed."""
    wanted = set(map(os.fsencode, names))
    nodes = [node for node in copy.tree.nodes if node.path.rpartition(b"/")[2] in wanted] if wanted else []
    paths = [f"{copy.folder}/{os.fsdecode(node.path)}" for node in nodes]
    for path in reversed(paths):
        os.rename(path, path + SET_ASIDE)
    try:
        yield
    finally:
        for path in paths:
            with suppress(OSError):
                os.rename(path + SET_ASIDE, path)
