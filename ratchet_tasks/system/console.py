"""Printing that survives a closed pipe or terminal, and doit's swapping of `sys.stdout`."""

import os
import select
from collections.abc import Callable

from ratchet_tasks.system.errors import Refusal, Unavailable, describe
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import plain

OUT, ERR = 1, 2
REFUSED = 2


def show(fd: int, text: str | bytes) -> None:
    data = memoryview(text if isinstance(text, bytes) else text.encode(errors="replace"))
    while data:
        try:
            data = data[os.write(fd, data) :]
        except BlockingIOError:
            select.select([], [fd], [])
        except OSError:
            return


def is_terminal(fd: int) -> bool:
    return os.isatty(fd) and os.environ.get("TERM") != "dumb"


def wants_colour(fd: int) -> bool:
    return is_terminal(fd) and not os.environ.get("NO_COLOR")


def complain(message: str, secrets: Secrets | None = None) -> None:
    """Without `secrets`, those of the environment are masked."""
    show(ERR, f"ratchet: {(secrets or Secrets(os.environ)).mask(plain(message))}\n")


def exit_status_of(command: Callable[[], int], secrets: Callable[[], Secrets] | None = None) -> int:
    """The one place where an expected fault becomes a message and a status."""
    try:
        return command()
    except (Refusal, Unavailable, OSError) as error:
        complain(describe(error), secrets() if secrets else None)
        return REFUSED
    except KeyboardInterrupt:
        return 130
