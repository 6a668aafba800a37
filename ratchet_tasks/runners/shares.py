"""Splitting one suite over several starts, by how long its tests took last time."""

import math
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from ratchet_tasks.runners.results import LOAD, Durations, Results, Test, group_of
from ratchet_tasks.verdict.partition import Item, partition

# A group that is more than this part of a share is divided among the shares by its parameters.
_SLICES_PER_SHARE = 8


class Share(NamedTuple):
    """One start's part of a split suite. `number` counts from 1."""

    number: int
    total: int


def checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def bucket(text: str, count: int) -> int:
    """From 0, and the same on every machine. The low bits of a CRC alone follow patterns in the text."""
    return (checksum(text) * 2654435761 % (1 << 32)) * count >> 32


class Division:
    """Which tests belong to a share. Every possible test has one owner, whether or not it ran before.

    All shares of a suite must be given the same `durations`.
    """

    def __init__(self, share: Share, durations: Durations) -> None:
        self._own, self._total = share.number - 1, share.total
        self._owners: dict[str, dict[str, list[int]]] = {file: {} for file in durations}
        seconds = sum(spent for groups in durations.values() for spent, _ in groups.values())
        most = max(seconds, 0.001) / share.total / _SLICES_PER_SHARE
        work = [list(_slices(file, groups, most)) for file, groups in durations.items()]
        for key, owner in sorted(partition(work, share.total).items()):
            file, group, _ = key.split("\0")
            self._owners[file].setdefault(group, []).append(owner)
        self._sharing = {
            file: sorted({owner for owners in groups.values() for owner in owners})
            for file, groups in self._owners.items()
        }

    def has_file(self, file: str) -> bool:
        return self._own in self._owners_of_file(file)

    def has_test(self, file: str, name: str) -> bool:
        owners = self._owners_of_group(file, group_of(name))
        return self._own == owners[bucket(name, len(owners)) if len(owners) > 1 else 0]

    def is_divided(self, file: str, group: str) -> bool:
        return len(set(self._owners_of_group(file, group))) > 1

    def groups_of_others(self) -> dict[str, list[str]]:
        """In each file that this share has a part of, the groups that it need not even collect."""
        return {
            file: [group for group, owners in self._owners[file].items() if self._own not in owners]
            for file, sharing in self._sharing.items()
            if len(sharing) > 1 and self._own in sharing
        }

    def _owners_of_file(self, file: str) -> list[int]:
        return self._sharing.get(file) or [bucket(file, self._total)]

    def _owners_of_group(self, file: str, group: str) -> list[int]:
        groups = self._owners.get(file, {})
        # Only its owner collects a known function, so what has since come to be inside it goes there too.
        while group and group not in groups:
            group = group.rpartition("::")[0]
        return groups[group] if group else self._owners_of_file(file)[:1]


def _slices(file: str, groups: dict[str, tuple[float, int]], most: float) -> Iterator[Item]:
    loading, tests = groups.get("", (0, 0))[0], sum(count for group, (_, count) in groups.items() if group)
    if not tests:
        yield loading, f"{file}\0\0"
    for group, (seconds, count) in groups.items():
        if group:
            seconds += loading * count / tests
            # Names fall evenly into slices only where there are several to each.
            pieces = max(min(math.ceil(seconds / most), count // 4), 1)
            yield from ((seconds / pieces, f"{file}\0{group}\0{n}") for n in range(pieces))


def join_shares(shares: list[Results]) -> Results:
    """The results of all shares as one. After an error, only a start of the whole suite can be trusted."""
    joined = Results(error=next((share.error for share in shares if share.error), None))
    loads: dict[str, Test] = {}
    for share in shares:
        joined.tests += (test for test in share.tests if test.name != LOAD)
        loads |= {test.file: test for test in share.tests if test.name == LOAD}
        joined.finished += share.finished
        joined.parallel |= share.parallel
        joined.stopped |= share.stopped
        for group, names in share.divided.items():
            if joined.divided.setdefault(group, names) != names:
                joined.error = joined.error or f"Two starts collected different tests for {group}."
        for file, groups in share.durations.items():
            sums = joined.durations.setdefault(file, {})
            for group, (seconds, count) in groups.items():
                before = sums.get(group, (0.0, 0))
                sums[group] = (before[0] + seconds, before[1] + count)
    joined.tests += loads.values()
    return joined
