"""Pure: what happens to each case, given its skips, its binding and the gate."""

import re
from collections import defaultdict
from typing import NamedTuple, get_args

from ratchet_tasks.plan.flags import Options
from ratchet_tasks.suite.bindings import Binding, LlmJudge
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.config import Config, JudgeMode
from ratchet_tasks.suite.specs import Entry, Specs
from ratchet_tasks.suite.suite import orphan_warning
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import nearest, star_match, suggest
from ratchet_tasks.verdict.baseline import SHORTEST_SECONDS
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.outcome import Outcome, Skip, errored, unjudged
from ratchet_tasks.verdict.partition import partition
from ratchet_tasks.verdict.run import CONTRIBUTOR_OF_KIND, CONTRIBUTORS, Contributor, Orphan, Shard

SKIP_TAG = "@skip"
UNBOUND = "No eval-spec binding for this case"


class Planned(NamedTuple):
    """A case with its outcome already `settled` needs no judge."""

    case: Case
    entry: Entry | None = None
    binding: Binding | None = None
    settled: Outcome | None = None

    @property
    def rubric(self) -> list[str]:
        explicit = self.binding.rubric if isinstance(self.binding, LlmJudge) else []
        return explicit or self.case.then_clauses

    @property
    def binding_hash(self) -> str | None:
        return self.entry.binding_hash if self.entry and self.binding else None


def resolve_gate(config: Config, options: Options) -> list[Contributor]:
    enabled = _under_judge_mode(set(CONTRIBUTORS), config.judge)
    enabled = {name for name in CONTRIBUTORS if config.gate.get(name, name in enabled)}
    if options.gate is not None:
        enabled = _contributors("--gate", options.gate)
    if options.only is not None:
        enabled &= _contributors("--only", options.only)
    enabled = _under_judge_mode(enabled, options.judge)
    if options.no_llm_judge:
        enabled.discard("llm-judge")
    if options.no_invariants:
        enabled.discard("invariants")
    if not enabled:
        raise Refusal("No contributor is enabled, so nothing would be checked. See eval.gate and the flags.")
    return [name for name in CONTRIBUTORS if name in enabled]


def _contributors(flag: str, typed: str) -> set[Contributor]:
    names = [name.strip() for name in typed.split(",") if name.strip()]
    for name in names:
        if name not in CONTRIBUTORS:
            valid = ", ".join(CONTRIBUTORS)
            raise Refusal(
                f"{flag}: unknown contributor '{name}'. Valid ids: {valid}.{suggest(name, CONTRIBUTORS)}"
            )
    return {name for name in CONTRIBUTORS if name in names}


def _under_judge_mode(enabled: set[Contributor], mode: str | None) -> set[Contributor]:
    match mode:
        case None:
            return enabled
        case "auto":
            return enabled | {"deterministic", "llm-judge"}
        case "deterministic":
            return enabled - {"llm-judge"}
        case "llm-judge":
            return enabled - {"deterministic"}
    raise Refusal(f"--judge: '{mode}' is not one of {', '.join(get_args(JudgeMode))}.")


def plan_case(case: Case, specs: Specs, skips: list[str] | None, gate: list[Contributor]) -> Planned:
    """`skips` is None when skipped cases are to be judged too."""
    if skips is not None and (skipped := _skipped(case, skips)):
        return Planned(case, settled=skipped)
    entry = specs.lookup(case.id)
    if entry is None:
        return Planned(case, settled=unjudged(UNBOUND))
    if entry.binding is None:
        return Planned(case, entry, settled=errored(entry.fault or ""))
    planned = Planned(case, entry, entry.binding)
    if isinstance(entry.binding, LlmJudge) and not planned.rubric:
        fault = f"invalid binding '{entry.key}': {case.id} has no Then step. Add one, or a `rubric`."
        return Planned(case, entry, settled=errored(f"{entry.where}: {fault}"))
    if (contributor := CONTRIBUTOR_OF_KIND[entry.binding.kind]) not in gate:
        return planned._replace(settled=unjudged(f"Not judged: the '{contributor}' contributor is disabled."))
    return planned


def _skipped(case: Case, patterns: list[str]) -> Outcome | None:
    if SKIP_TAG in case.tags:
        reason, skip = f"Skipped: tagged {SKIP_TAG} in {case.source}.", Skip("tag", case.source)
    elif pattern := next((pattern for pattern in patterns if star_match(pattern, case.id)), None):
        reason, skip = f"Skipped: matches the eval.skip pattern '{pattern}'.", Skip("config", pattern)
    else:
        return None
    return Outcome("skipped", reason, "judged", skip=skip)


def warnings_of(specs: Specs, planned: list[Planned], orphans: list[Entry]) -> list[str]:
    unfit = [item.settled.error for item in planned if item.settled and item.settled.error]
    return list(dict.fromkeys([*specs.warnings(), *unfit, *map(orphan_warning, orphans)]))


def suspect_typos(orphans: list[Entry], planned: list[Planned]) -> list[Orphan]:
    """Pair each binding that matches no case with the unbound cases that share its file or its slug."""
    by_file, by_slug = defaultdict(list), defaultdict(list)
    for item in planned:
        if item.entry is None and item.settled and item.settled.verdict == "unjudged":
            file, slug = split_id(item.case.id)
            by_file[file].append(item.case.id)
            by_slug[slug].append(item.case.id)
    by_pattern = {i.case.id: split_id(i.case.id) for i in planned if i.entry and i.entry.is_pattern}
    found = []
    for entry in orphans:
        file, slug = split_id(entry.key)
        suspects = [*by_file.get(file, ()), *by_slug.get(slug, ())]
        if not entry.is_pattern:
            # A pattern takes the case that a misspelt id was meant for, and judges it by another check.
            suspects += [
                case_id
                for case_id, (own_file, own_slug) in by_pattern.items()
                if (own_file == file or own_slug == slug) and nearest(slug, [own_slug], cutoff=0.75)
            ]
        elif not suspects:
            # A pattern has no slug to give a misspelt file away.
            stem, whole_name, _ = entry.key.partition("*")[0].partition("#")
            starts = {name: name if whole_name else name[: len(stem)] for name in by_file}
            close = nearest(stem, starts.values(), cutoff=0.85)
            suspects = [
                case_id for name, start in starts.items() if start == close for case_id in by_file[name]
            ]
        found.append(Orphan(entry.key, entry.where, sorted(set(suspects))))
    return found


def take_shard(planned: list[Planned], typed: str, seconds: dict[str, float]) -> tuple[list[Planned], Shard]:
    """`seconds` are the baseline's durations. A case without one counts as a typical case."""
    numbers = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", typed)
    index, total = (int(numbers[1]), int(numbers[2])) if numbers else (0, 0)
    if not 1 <= index <= total:
        raise Refusal(f"--shard: '{typed}' is not I/N with I from 1 to N, as in 2/8.")
    typical = sorted(seconds.values())[len(seconds) // 2] if seconds else SHORTEST_SECONDS
    groups = defaultdict(list)
    for item in planned:
        if item.binding and not item.settled:
            setup = (item.binding.fixture, item.binding.setup, *item.binding.setup_include)
            groups[setup].append((seconds.get(item.case.id, typical), item.case.id))
    placed = partition(groups.values(), total)
    shards = [placed.get(item.case.id, position % total) for position, item in enumerate(planned)]
    suite = [(i.case.id, i.case.scenario_hash, i.binding_hash, i.settled is None) for i in planned]
    own = [item for item, shard in zip(planned, shards, strict=True) if shard == index - 1]
    return own, Shard(index, total, fingerprint(suite, shards)[:16])
