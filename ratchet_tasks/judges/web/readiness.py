"""Telling when the application is up, and that it isn't somebody else's."""

import socket
import time
from urllib.parse import urlsplit

from ratchet_tasks.suite.bindings import PORT_VARIABLE, Readiness
from ratchet_tasks.system import http
from ratchet_tasks.system.errors import Unavailable, describe
from ratchet_tasks.system.process import Process
from ratchet_tasks.system.text import duration
from ratchet_tasks.workspace.workspace import Workspace

_POLL_SECONDS = 0.03
_STALE_SECONDS = 2


class ReadinessCheck:
    """The polling of a web binding's `readiness`."""

    def __init__(self, readiness: Readiness, port: int, workspace: Workspace) -> None:
        self._readiness, self._port, self._workspace = readiness, port, workspace
        self._cancel = workspace.host.cancel
        self._url = readiness.address(port)

    def refuse_stale_server(self) -> None:
        if self._url and self._is_served():
            raise Unavailable(
                f"{self._url} answered before `start` ran, so something else is serving it. "
                f"Stop that server, or use ${PORT_VARIABLE}."
            )

    def wait(self, server: Process) -> str | None:
        """What went wrong, if the application didn't come up. A `start` that exits 0 may have daemonized."""
        limit, last = self._readiness.timeout_ms, None
        deadline = time.monotonic() + limit / 1000
        while (left := deadline - time.monotonic()) > 0:
            answer = self._why_not_ready(left)
            if server.code:
                return f"`start` failed: {server.result(server.code).status}"
            if answer is None:
                return None
            # The last request may only have run out of time, so the answer before it tells more.
            last = answer if last is None or time.monotonic() < deadline else last
            self._cancel.sleep(_POLL_SECONDS)
        ended = "; `start` had exited 0" if server.code == 0 else ""
        return f"the application was not ready within {duration(limit)} (last probe: {last}{ended})"

    def _is_served(self) -> bool:
        host, seconds = urlsplit(self._url).hostname or "", _STALE_SECONDS
        if not http.is_loopback(host):
            # A connection to a remote host may reach only a proxy, so it takes a real answer.
            return self._why_not_ready(min(seconds, self._readiness.timeout_ms / 1000)) is None
        # A server that hangs, or speaks no HTTP, holds the port all the same.
        try:
            socket.create_connection((host, self._readiness.port(self._port)), seconds).close()
        except OSError:
            return False
        return True

    def _why_not_ready(self, seconds: float) -> str | None:
        if command := self._readiness.command:
            done = self._workspace.run(command, timeout_ms=round(seconds * 1000))
            return None if done.ok else ": ".join(filter(None, [done.status, done.stderr.tail(1, 300)]))
        try:
            status, _ = http.request(self._url, self._cancel, seconds)
        except TimeoutError:
            return "no answer"
        except OSError as error:
            return describe(error)
        return None if status < 400 else f"HTTP {status}"
