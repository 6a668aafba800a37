"""The machinery that a session works with: a bench here, and perhaps a cluster to judge on."""

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ratchet_tasks.judges.bench import Bench
from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.run.agenda import Agenda
from ratchet_tasks.setups.sources import Sources
from ratchet_tasks.suite.bindings import LlmJudge
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Refusal, Unavailable, describe
from ratchet_tasks.workspace.host import Host

if TYPE_CHECKING:
    from ratchet_tasks.executors.cluster.client import Cluster
    from ratchet_tasks.executors.cluster.connection import Connection


class Stage:
    def __init__(self, agenda: Agenda, cancel: Cancel, *, local: bool = False) -> None:
        self._agenda, self._cancel = agenda, cancel
        self._stack = ExitStack()
        self._open: list[Planned] = [item for item in agenda.planned if not item.settled]
        self._parts: tuple[Bench, Bench | Cluster, Sources] | None = None
        self._fault = "The run has not started."
        self._connection: Connection | None = None
        address = agenda.options.scheduler or agenda.suite.config.scheduler
        if address and self._open and not local:
            self._connection = _connect(address, cancel)
            self._stack.callback(self._connection.close)

    @property
    def threads(self) -> int:
        """How many tasks doit should have going. A case that waits for a model needs no core."""
        if self._connection:
            # Twice the workers' threads, so that none waits for the client between two cases.
            in_flight = 2 * max(sum(self._connection.threads.values()), 1)
            return self._agenda.jobs if self._agenda.options.jobs else in_flight
        juries = sum(isinstance(item.binding, LlmJudge) for item in self._open)
        return self._agenda.jobs + min(juries, self._agenda.suite.config.agent_jobs)

    def open(self) -> None:
        """A failure is kept, and raised to each task that needs the machinery."""
        try:
            self._parts = self._assemble()
        except (OSError, Unavailable) as error:
            self._fault = f"No working copy can be made: {describe(error)}"

    def close(self) -> None:
        self._stack.close()

    def bench(self) -> Bench:
        return self._assembled()[0]

    def place(self) -> "Bench | Cluster":
        """Where cases are judged."""
        return self._assembled()[1]

    def sources(self) -> Sources:
        return self._assembled()[2]

    def _assembled(self) -> "tuple[Bench, Bench | Cluster, Sources]":
        if self._parts is None:
            raise Unavailable(self._fault)
        return self._parts

    def _assemble(self) -> "tuple[Bench, Bench | Cluster, Sources]":
        agenda, config = self._agenda, self._agenda.suite.config
        host = Host(
            agenda.project.spellings(),
            agenda.suite.cache,
            os.environ,
            agenda.project.secrets,
            self._cancel,
            agenda.jobs,
        )
        bench = Bench(host, jobs=agenda.jobs, agent_jobs=config.agent_jobs, fresh=agenda.options.fresh)
        self._stack.callback(bench.setups.cache.tidy, {setup.slot for setup in agenda.setups.values()})
        self._stack.callback(bench.close)
        bindings = [item.binding for item in self._open if item.binding]
        takes_turns = any(binding.exclusive for binding in bindings) or any(
            item.entry and item.entry.is_pattern for item in self._open
        )
        host.turn_file = f"{host.scratch.folder}/turn" if takes_turns else None
        sources = Sources(agenda.project, agenda.includes, bindings, host)
        if self._connection is None:
            return bench, bench, sources
        from ratchet_tasks.executors.cluster.client import Cluster
        from ratchet_tasks.executors.cluster.messages import RunSettings

        passed = {name: os.fsencode(os.environ[name]) for name in config.pass_env if name in os.environ}
        live = list(map(os.fsencode, host.live_paths))
        lease = self._connection.patience
        settings = RunSettings(
            os.urandom(8).hex(), passed, live, config.agent_jobs, agenda.options.fresh, lease
        )
        cluster = Cluster(self._connection, host, settings)
        self._stack.callback(cluster.close)
        return bench, cluster, sources


def _connect(address: str, cancel: Cancel) -> "Connection":
    try:
        from ratchet_tasks.executors.cluster.connection import Connection
    except ModuleNotFoundError as missing:
        advice = "Install ratchet with its `dask` extra, or: pip install distributed"
        raise Refusal(f"A scheduler needs Dask, and {missing.name} is not installed. {advice}") from None
    return Connection(address, cancel)
