"""Telling a test that has a new id from one that is gone."""

from collections import defaultdict
from collections.abc import Iterable

from ratchet_tasks.verdict.case_id import runner_of, split_id
from ratchet_tasks.verdict.run import CaseRecord

Trait = tuple[str, ...]


def pair_tests(gone: Iterable[CaseRecord], new: Iterable[CaseRecord]) -> dict[str, str]:
    """For each test that is gone, the new one that takes its place, if any. None takes two places."""
    having: dict[Trait, list[str]] = defaultdict(list)
    for case in new:
        for trait in _traits(case):
            having[trait].append(case.id)
    pairs: dict[str, str] = {}
    taken: set[str] = set()
    for case in gone:
        for candidates in (having[trait] for trait in _traits(case)):
            while candidates and case.id not in pairs:
                if (candidate := candidates.pop()) not in taken:
                    pairs[case.id] = candidate
                    taken.add(candidate)
    return pairs


def function_of(case_id: str) -> str:
    """A test's id without its parameters."""
    file, name = split_id(case_id)
    return f"{file}#{name.partition('[')[0]}"


def _traits(case: CaseRecord) -> list[Trait]:
    """What a test keeps when it moves to another file, when a parameter changes, or when it is retitled."""
    if runner_of(case.id) is None:
        return []
    traits: list[Trait] = [("name", split_id(case.id)[1]), ("function", function_of(case.id))]
    if case.steps:
        traits.append(("steps", *(step.text for step in case.steps)))
    return traits
