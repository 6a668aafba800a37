"""Pure: what happens to each case, given its skips, its binding and the gate."""

from collections import defaultdict
from typing import NamedTuple

from ratchet_tasks.suite.bindings import Binding, LlmJudge, Runner
from ratchet_tasks.suite.case import SKIP_TAG, Case
from ratchet_tasks.suite.specs import Entry, Specs
from ratchet_tasks.suite.suite import orphan_warning
from ratchet_tasks.system.text import nearest, star_match
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.outcome import Outcome, Skip, errored, unjudged
from ratchet_tasks.verdict.run import CONTRIBUTOR_OF_KIND, CaseRecord, Contributor, Orphan

UNBOUND = "No eval-spec binding for this case"


class Planned(NamedTuple):
    """A case with its binding. One that needs no judge, such as a skipped one, has a `preset` outcome."""

    case: Case
    entry: Entry | None = None
    binding: Binding | Runner | None = None
    preset: Outcome | None = None

    @property
    def name(self) -> str:
        return self.case.id

    @property
    def rubric(self) -> list[str]:
        explicit = self.binding.rubric if isinstance(self.binding, LlmJudge) else []
        return explicit or self.case.then_clauses

    @property
    def binding_hash(self) -> str | None:
        return self.entry.binding_hash if self.entry and self.binding else None

    def record(self) -> CaseRecord:
        case = self.case
        return CaseRecord(
            id=case.id,
            feature=case.feature,
            scenario=case.scenario,
            source=case.source,
            steps=case.steps,
            binding_kind=self.binding.kind if self.binding else None,
            line=case.line,
            tags=case.tags,
            clause_count=len(self.rubric),
            scenario_hash=case.scenario_hash,
            examples_hash=case.examples_hash,
            binding_hash=self.binding_hash,
            # Kept only when it has more lines than the two titles and the steps.
            gherkin=case.gherkin if case.gherkin.count("\n") > len(case.steps) + 1 else None,
        )


def plan_case(case: Case, specs: Specs, skips: list[str] | None, gate: list[Contributor]) -> Planned:
    """`skips` is None when skipped cases are to be judged too."""
    if skips is not None and (skipped := _skipped(case, skips)):
        return Planned(case, preset=skipped)
    entry = specs.lookup(case.id)
    if entry is None:
        return Planned(case, preset=unjudged(UNBOUND))
    if entry.binding is None:
        return Planned(case, entry, preset=errored(entry.fault or ""))
    planned = Planned(case, entry, entry.binding)
    if isinstance(entry.binding, LlmJudge) and not planned.rubric:
        fault = f"invalid binding '{entry.key}': {case.id} has no Then step. Add one, or a `rubric`."
        return Planned(case, entry, preset=errored(f"{entry.where}: {fault}"))
    if (contributor := CONTRIBUTOR_OF_KIND[entry.binding.kind]) not in gate:
        return planned._replace(preset=unjudged(f"Not judged: the '{contributor}' contributor is disabled."))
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
    unfit = [item.preset.error for item in planned if item.preset and item.preset.error]
    return list(dict.fromkeys([*specs.warnings(), *unfit, *map(orphan_warning, orphans)]))


def suspect_typos(orphans: list[Entry], planned: list[Planned]) -> list[Orphan]:
    """Pair each binding that matches no case with the unbound cases that share its file or its slug."""
    by_file, by_slug = defaultdict(list), defaultdict(list)
    for item in planned:
        if item.entry is None and item.preset and item.preset.verdict == "unjudged":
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
