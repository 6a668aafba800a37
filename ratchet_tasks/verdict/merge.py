"""Shards into the run that one machine would have made."""

from collections import Counter

import msgspec

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import some
from ratchet_tasks.verdict.run import Run, Shard


def merge(shards: list[tuple[str, Run]]) -> Run:
    """Takes each shard with the name of its file. The result still has the first shard's id."""
    _refuse_misfits(shards)
    runs = [run for _, run in shards]
    verdicts = {case_id: outcome for run in runs for case_id, outcome in run.verdicts.items()}
    return msgspec.structs.replace(
        runs[0],
        shard=None,
        merged_from=sorted(run.run_id for run in runs),
        cases=sorted((case for run in runs for case in run.cases), key=lambda case: case.id),
        verdicts=dict(sorted(verdicts.items())),
        interrupted=any(run.interrupted for run in runs),
        dirty=True if any(run.dirty for run in runs) else runs[0].dirty,
        duration_ms=max(run.duration_ms or 0 for run in runs),
        setups=[setup for run in runs for setup in run.setups],
        errors=list({(e.subject, e.message): e for run in runs for e in run.errors}.values()),
        warnings=list(dict.fromkeys(warning for run in runs for warning in run.warnings)),
    )


def _shard_of(name: str, run: Run) -> Shard:
    if run.shard is None:
        raise Refusal(f"{name} is a whole run, not a shard. Make shards with `ratchet eval run --shard I/N`.")
    return run.shard


def _traits(name: str, run: Run) -> dict[str, object]:
    shard = _shard_of(name, run)
    return {
        "numbers of shards": shard.total,
        "commits": run.commit,
        "gates": run.gate,
        "scopes": run.scope,
        "flags or baseline refs": run.policy,
        "suites": (shard.suite_hash, run.config_hash, run.manifest_hash),
    }


def _refuse_misfits(shards: list[tuple[str, Run]]) -> None:
    first_name, first = shards[0]
    expected = _traits(first_name, first)
    for name, run in shards[1:]:
        for trait, value in _traits(name, run).items():
            if value != expected[trait]:
                raise Refusal(f"{name} and {first_name} are shards of different {trait}. Run them alike.")
    total = _shard_of(first_name, first).total
    seen = Counter(_shard_of(name, run).index for name, run in shards)
    for index, times in seen.items():
        if times > 1:
            names = [name for name, run in shards if _shard_of(name, run).index == index]
            raise Refusal(f"Shard {index}/{total} is repeated: {some(names)}. Give each shard once.")
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in seen]:
        raise Refusal(f"Missing shard {some(missing)}. Give the run file of every shard.")
