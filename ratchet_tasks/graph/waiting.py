"""The tasks whose dependencies are done, and which wait for a core, a model's seat or the machine."""

import heapq
from collections import Counter

from ratchet_tasks.executors.executor import Capacity
from ratchet_tasks.judges.job import Need


class WaitingTasks:
    """A queue that admits the earliest task whose need is free. `needs` has every task, in order."""

    def __init__(self, needs: dict[str, Need], capacity: Capacity) -> None:
        same = {Need.MACHINE: Need.CORE} if capacity.many_machines else {}
        self._tasks = {name: (rank, same.get(need, need)) for rank, (name, need) in enumerate(needs.items())}
        self._limits = {Need.CORE: capacity.cores, Need.SEAT: capacity.seats}
        self._queues: dict[Need, list[tuple[int, str]]] = {need: [] for need in Need}
        self._running = dict.fromkeys(Need, 0)
        wanted = Counter(need for _, need in self._tasks.values())
        self.threads = max(sum(min(limit, wanted[need]) for need, limit in self._limits.items()), 1)

    def add(self, name: str) -> None:
        rank, need = self._tasks[name]
        heapq.heappush(self._queues[need], (rank, name))

    def admit(self) -> str | None:
        """The task that may start now, or None."""
        heads = [(queue[0][0], need) for need, queue in self._queues.items() if queue and self._is_free(need)]
        if not heads:
            return None
        _, need = min(heads)
        self._running[need] += 1
        return heapq.heappop(self._queues[need])[1]

    def finish(self, name: str) -> None:
        self._running[self._tasks[name][1]] -= 1

    def _is_free(self, need: Need) -> bool:
        if need is Need.MACHINE:
            return not any(self._running.values())
        return not self._running[Need.MACHINE] and (
            need is Need.NOTHING or self._running[need] < self._limits[need]
        )
