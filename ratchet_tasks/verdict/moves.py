"""Telling a test that has a new id from one that is gone."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ratchet_tasks.verdict.case_id import file_of, runner_of, split_id
from ratchet_tasks.verdict.run import CaseRecord

Trait = tuple[str, ...]
_ONE_LINE_REPLACED = re.compile(r"(?m)^(?:@@| ).*\n-(.*)\n\+(.*)\n(?= )")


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


def pair_renamed(gone: Iterable[str], new: Iterable[str], diffs: Iterable[str]) -> dict[str, str]:
    """The same for tests whose name was edited in its line, with the lines around it left as they were."""
    edits = [edit for diff in diffs for edit in _ONE_LINE_REPLACED.findall(diff)]
    in_file = defaultdict(list)
    for case_id in new if edits else ():
        in_file[file_of(case_id)].append((case_id, _names(case_id)))

    def is_edited(before: str, after: str) -> bool:
        return before == after or any(
            before in old and old.replace(before, after, 1) == new for old, new in edits
        )

    return {
        case_id: candidate
        for case_id, names in ((case_id, _names(case_id)) for case_id in gone if runner_of(case_id))
        for candidate, new_names in in_file[file_of(case_id)]
        if len(names) == len(new_names) and all(map(is_edited, names, new_names))
    }


def _names(case_id: str) -> list[str]:
    """Of its classes or suites, itself and its parameters."""
    return re.split(r"::| > |[/[]", split_id(case_id)[1])


def function_of(case_id: str) -> str:
    """A test's id without its parameters."""
    file, name = split_id(case_id)
    return f"{file}#{name.partition('[')[0]}"


def _traits(case: CaseRecord) -> list[Trait]:
    """What a test keeps when it moves to another file or class, gets new parameters, or is retitled."""
    if runner_of(case.id) is None:
        return []
    traits: list[Trait] = [("name", split_id(case.id)[1]), ("function", function_of(case.id))]
    traits.append(("name in file", file_of(case.id), re.split("::| > ", split_id(case.id)[1])[-1]))
    if case.steps:
        traits.append(("steps", *(step.text for step in case.steps)))
    return traits
