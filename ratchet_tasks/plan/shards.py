"""Which cases fall to one shard."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.baseline import SHORTEST_SECONDS
from ratchet_tasks.verdict.partition import partition
from ratchet_tasks.verdict.run import Shard


def take_shard(
    planned: list[Planned], typed: str, seconds: dict[str, float], runners: Sequence[str | None] = ()
) -> tuple[list[Planned], Shard]:
    """`seconds` are the baseline's durations. A case without one counts as a typical case.

    `runners` are the fingerprints of the runners, whose files each shard divides by itself.
    """
    numbers = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", typed)
    index, total = (int(numbers[1]), int(numbers[2])) if numbers else (0, 0)
    if not 1 <= index <= total:
        raise Refusal(f"--shard: '{typed}' is not I/N with I from 1 to N, as in 2/8.")
    typical = sorted(seconds.values())[len(seconds) // 2] if seconds else SHORTEST_SECONDS
    groups = defaultdict(list)
    for item in planned:
        if item.binding and not item.preset:
            setup = (item.binding.fixture, item.binding.setup, *item.binding.setup_include)
            groups[setup].append((seconds.get(item.case.id, typical), item.case.id))
    placed = partition(groups.values(), total)
    shards = [placed.get(item.case.id, position % total) for position, item in enumerate(planned)]
    suite = [(i.case.id, i.case.scenario_hash, i.binding_hash, i.preset is None) for i in planned]
    own = [item for item, shard in zip(planned, shards, strict=True) if shard == index - 1]
    return own, Shard(index, total, fingerprint(suite, shards, *runners)[:16])
