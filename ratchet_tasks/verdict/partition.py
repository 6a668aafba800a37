"""Splitting work among shards, the same way on every machine."""

import heapq
from collections.abc import Iterable

_SLACK = 1.02
Item = tuple[float, str]


def partition(groups: Iterable[list[Item]], shards: int) -> dict[str, int]:
    """The shard (from 0) of each `(seconds, name)`. A group stays whole unless that overfills a shard."""
    pending = [_entry(group) for group in groups]
    heapq.heapify(pending)
    weights = [seconds for *_, group in pending for seconds, _ in group]
    capacity = max(sum(sorted(weights)) / shards, max(weights, default=0)) * _SLACK
    loads = [(0.0, shard) for shard in range(shards)]
    placed: dict[str, int] = {}
    while pending:
        negative_weight, group = heapq.heappop(pending)
        load, shard = loads[0]
        if len(group) > 1 and load - negative_weight > capacity:
            heapq.heappush(pending, _entry(group[0::2]))
            heapq.heappush(pending, _entry(group[1::2]))
            continue
        heapq.heapreplace(loads, (load - negative_weight, shard))
        placed |= {name: shard for _, name in group}
    return placed


def _entry(group: list[Item]) -> tuple[float, list[Item]]:
    ordered = sorted(group, reverse=True)
    return -sum(seconds for seconds, _ in ordered), ordered
