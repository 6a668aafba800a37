"""Splitting work among shards, the same way on every machine."""

import heapq
from collections.abc import Iterable

_SLACK_PERCENT = 3
Item = tuple[float, str]
# Whole milliseconds, since versions of Python sum floats differently.
_Work = tuple[int, str]


def partition(groups: Iterable[list[Item]], shards: int) -> dict[str, int]:
    """The shard (from 0) of each `(seconds, name)`. A group stays whole unless that costs balance."""
    work = [[(max(round(seconds * 1000), 1), name) for seconds, name in group] for group in groups]
    apart = _split([[item] for group in work for item in group], shards, 0)
    capacity = _heaviest(apart) * (100 + _SLACK_PERCENT) // 100
    together = _split(work, shards, capacity)
    best = together if _heaviest(together) <= capacity else apart
    return {name: index for index, shard in enumerate(best) for _, name in shard}


def _load(items: list[_Work]) -> int:
    return sum(weight for weight, _ in items)


def _heaviest(shards: list[list[_Work]]) -> int:
    return max(map(_load, shards))


def _split(groups: list[list[_Work]], count: int, capacity: int) -> list[list[_Work]]:
    """The heaviest group goes to the lightest shard, and what exceeds `capacity` there is a new group."""
    pending = sorted((-_load(group), sorted(group, reverse=True)) for group in groups if group)
    shards: list[list[_Work]] = [[] for _ in range(count)]
    loads = [(0, index) for index in range(count)]
    while pending:
        (first, *others), (load, index) = heapq.heappop(pending)[1], loads[0]
        shards[index].append(first)
        load, rest = load + first[0], []
        for item in others:
            if load + item[0] <= capacity:
                shards[index].append(item)
                load += item[0]
            else:
                rest.append(item)
        heapq.heapreplace(loads, (load, index))
        if rest:
            heapq.heappush(pending, (-_load(rest), rest))
    _level(shards, capacity)
    return shards


def _level(shards: list[list[_Work]], capacity: int) -> None:
    """Relieve the heaviest shard by moves and swaps, until it fits or none helps."""
    loads = list(map(_load, shards))
    while (most := max(loads)) > capacity:
        heavy = loads.index(most)
        for light in sorted(range(len(shards)), key=loads.__getitem__):
            if trade := _best_trade(shards[heavy], shards[light], most - loads[light]):
                break
        else:
            return
        for item, source, target in zip(trade, (heavy, light), (light, heavy), strict=False):
            shards[source].remove(item)
            shards[target].append(item)
            loads[source] -= item[0]
            loads[target] += item[0]


def _best_trade(heavy: list[_Work], light: list[_Work], gap: int) -> list[_Work] | None:
    """An item to give, and perhaps one to take back, that come nearest to halving the gap."""
    # One item of each weight will do, and the baseline's coarse durations have few values.
    gives, takes = dict(heavy).items(), dict(light).items()
    trades = [[give] for give in gives] + [[give, take] for give in gives for take in takes]
    left = [(abs(gap - 2 * (trade[0][0] - _load(trade[1:]))), len(trade), trade) for trade in trades]
    new_gap, _, best = min(left, default=(gap, 0, None))
    return best if new_gap < gap else None
