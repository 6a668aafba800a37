"""Shards into the run that one machine would have made."""

import msgspec

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import some
from ratchet_tasks.verdict.run import Base, Problem, Run, Shard


def merge(shards: list[tuple[str, Run]]) -> Run:
    """Takes each shard with the name of its file. The result still has the first shard's id."""
    _refuse_misfits(shards)
    shards = sorted(shards, key=lambda named: _shard_of(*named).index)
    runs = [run for _, run in shards]
    cut_short = [
        Problem(name, f"Shard {index}/{len(runs)} was interrupted. Run it again.")
        for index, (name, run) in enumerate(shards, 1)
        if run.interrupted
    ]
    verdicts = {case_id: outcome for run in runs for case_id, outcome in run.verdicts.items()}
    return msgspec.structs.replace(
        runs[0],
        shard=None,
        merged_from=sorted(run.run_id for run in runs),
        cases=sorted(
            {case.id: case for run in runs for case in run.cases}.values(), key=lambda case: case.id
        ),
        verdicts=dict(sorted(verdicts.items())),
        base=_merge_bases([run.base for run in runs if run.base]),
        interrupted=bool(cut_short),
        commit=next((run.commit for run in runs if run.commit), None),
        dirty=True if any(run.dirty for run in runs) else runs[0].dirty,
        duration_ms=max(run.duration_ms or 0 for run in runs),
        setups=[setup for run in runs for setup in run.setups],
        errors=[*{(e.subject, e.message): e for run in runs for e in run.errors}.values(), *cut_short],
        warnings=list(dict.fromkeys(warning for run in runs for warning in run.warnings)),
    )


def _merge_bases(bases: list[Base]) -> Base | None:
    """What the shards judged. The rest is worked out again when the merge is planned."""
    if not bases:
        return None
    return Base(
        cases=list({case.id: case for base in bases for case in base.cases}.values()),
        crossed=list(dict.fromkeys(name for base in bases for name in base.crossed)),
        cross={case_id: outcome for base in bases for case_id, outcome in base.cross.items()},
        old={case_id: outcome for base in bases for case_id, outcome in base.old.items()},
    )


def _shard_of(name: str, run: Run) -> Shard:
    if run.shard is None:
        raise Refusal(f"{name} is a whole run, not a shard. Make shards with `ratchet eval run --shard I/N`.")
    return run.shard


def _traits(name: str, run: Run) -> dict[str, object]:
    """What all shards must share. The refusal shows the values that are text."""
    shard = _shard_of(name, run)
    return {
        "numbers of shards": str(shard.total),
        # A shard that was killed at once has not asked git yet.
        "commits": run.commit[:12] if run.commit else None if run.interrupted else "no commit",
        "gates": ",".join(run.enabled()),
        "scopes": (run.scope,),
        "flags or baseline refs": (run.policy,),
        "`eval:` settings": (run.config_hash,),
        "invariants": (run.manifest_hash,),
        "suites, or were split by different baselines": (shard.suite_hash,),
    }


def _refuse_misfits(shards: list[tuple[str, Run]]) -> None:
    seen: dict[str, tuple[str, object]] = {}
    files: dict[int, list[str]] = {}
    for name, run in shards:
        files.setdefault(_shard_of(name, run).index, []).append(name)
        for trait, value in _traits(name, run).items():
            first, expected = seen.setdefault(trait, (name, value)) if value else (name, value)
            if value != expected:
                values = f" ({expected} and {value})" if isinstance(value, str) else ""
                advice = "Run every shard on one checkout, with the same flags."
                raise Refusal(f"{first} and {name} are shards of different {trait}{values}. {advice}")
    total = _shard_of(*shards[0]).total
    for index, names in files.items():
        if len(names) > 1:
            raise Refusal(f"Shard {index}/{total} is repeated: {some(names)}. Give each shard once.")
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in files]:
        raise Refusal(f"Missing shard {some(missing)}. Give the run file of every shard.")
