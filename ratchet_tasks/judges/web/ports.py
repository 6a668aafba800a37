"""Giving each web case a port to itself."""

import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ratchet_tasks.suite.bindings import PORT_VARIABLE, Web
from ratchet_tasks.system.locks import Pause, locked, machine_lock, shared_or_exclusive

_handed_out: set[int] = set()
_lock = threading.Lock()


@contextmanager
def own_port(binding: Web, pause: Pause) -> Iterator[int]:
    """Yields the value of RATCHET_PORT. A case with a port of its own first waits until that is free."""
    readiness = binding.readiness
    with ExitStack() as stack:
        free = stack.enter_context(_free_port())
        if PORT_VARIABLE not in (readiness.url or f"{binding.start} {readiness.command}"):
            stack.enter_context(
                shared_or_exclusive(machine_lock("web"), alone=not readiness.url, pause=pause)
            )
            if readiness.url:
                stack.enter_context(locked(machine_lock(f"port-{readiness.port(free)}"), pause=pause))
        yield free


def listening_ports(pid: int) -> set[int]:
    """Those of the process and its descendants."""
    import psutil

    family, ports = [], set()
    with suppress(psutil.Error):
        family = [(process := psutil.Process(pid)), *process.children(recursive=True)]
    for member in family:
        with suppress(psutil.Error):
            sockets = member.net_connections("tcp")
            ports |= {s.laddr.port for s in sockets if s.laddr and s.status == psutil.CONN_LISTEN}
    return ports


@contextmanager
def _free_port() -> Iterator[int]:
    with _lock:
        while True:
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
            if port not in _handed_out:
                break
        _handed_out.add(port)
    try:
        yield port
    finally:
        _handed_out.discard(port)
