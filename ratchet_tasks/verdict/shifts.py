"""Ids that have passed to another scenario, as ordinals do when one is inserted, removed or moved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ratchet_tasks.verdict.baseline import BaselineCase
from ratchet_tasks.verdict.case_id import runner_of, split_id
from ratchet_tasks.verdict.run import CaseRecord


class _Seen(NamedTuple):
    """What stands under an id: a mark that identifies the scenario, and the binding's fingerprint."""

    mark: str | None
    binding: str | None


def shifted_ids(cases: list[CaseRecord], before: Mapping[str, BaselineCase]) -> list[str]:
    """The ids that kept their binding, while their scenario was exchanged for one with another binding."""
    cases = [case for case in cases if runner_of(case.id) is None]
    if all(old.scenario_hash == case.scenario_hash for case in cases if (old := before.get(case.id))):
        return []
    by_text = _shifted(
        {old.id: _Seen(old.scenario_hash, old.binding_hash) for old in before.values()},
        {case.id: _Seen(case.scenario_hash, case.binding_hash) for case in cases},
    )
    # An edit of the Background changes every scenario's fingerprint, but no title.
    by_title = _shifted(
        {old.id: _Seen(old.title, old.binding_hash) for old in before.values() if old.title},
        {case.id: _Seen(case.scenario, case.binding_hash) for case in cases},
    )
    return sorted({*by_text, *by_title})


def _shifted(old: dict[str, _Seen], new: dict[str, _Seen]) -> Iterator[str]:
    """An edited scenario is not among them: neither its old mark nor its new one is under another id."""
    changed = [i for i in new if i in old and old[i].mark != new[i].mark]
    if not changed:
        return
    was_bound = _bindings_by_mark(old, [*changed, *old.keys() - new.keys()])
    is_bound = _bindings_by_mark(new, [*changed, *new.keys() - old.keys()])
    for case_id in changed:
        file, binding = split_id(case_id)[0], new[case_id].binding
        elsewhere = was_bound[file, new[case_id].mark], is_bound[file, old[case_id].mark]
        if binding and binding == old[case_id].binding and any(b and binding not in b for b in elsewhere):
            yield case_id


def _bindings_by_mark(
    seen: dict[str, _Seen], ids: Iterable[str]
) -> dict[tuple[str, str | None], set[str | None]]:
    bindings = defaultdict(set)
    for case_id in ids:
        if seen[case_id].mark:
            bindings[split_id(case_id)[0], seen[case_id].mark].add(seen[case_id].binding)
    return bindings
