"""A case: one Scenario, with all that a judge needs to know of it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

import msgspec

from ratchet_tasks.system.text import nearest
from ratchet_tasks.verdict.case_id import split_id
from ratchet_tasks.verdict.run import Step

SKIP_TAG = "@skip"


class Case(msgspec.Struct, array_like=True, frozen=True):
    """One scenario. `gherkin` is its text as a judge sees it.

    `examples_hash` tells which of several `Examples:` blocks have `@skip`, which `scenario_hash` doesn't.
    """

    id: str
    feature: str
    scenario: str
    source: str
    line: int
    tags: list[str]
    steps: list[Step]
    then_clauses: list[str]
    gherkin: str
    scenario_hash: str
    examples_hash: str | None = None

    def masked(self, mask: Callable[[str], str]) -> "Case":
        """The case with secrets masked in its stored fields, whose words are all in `gherkin`."""
        if mask(self.gherkin) == self.gherkin:
            return self
        steps = [Step(step.keyword, mask(step.text)) for step in self.steps]
        return msgspec.structs.replace(
            self, feature=mask(self.feature), scenario=mask(self.scenario), steps=steps
        )


def id_prefix(source: str) -> str:
    """What the ids of a feature file's cases start with."""
    return f"{source.rpartition('.')[0]}#"


def slugify(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)
    return re.sub(r"[^a-z0-9]+", "-", composed.lower()).strip("-") or "scenario"


def number_slugs(slugs: list[str], reserved: set[str]) -> list[str]:
    """A repeated slug takes the next ordinal that is free, in document order."""
    taken, ordinals, numbered = set(reserved), dict.fromkeys(slugs, 1), []
    for slug in slugs:
        unique = slug
        while unique in taken:
            ordinals[slug] += 1
            unique = f"{slug}-{ordinals[slug]}"
        taken.add(unique)
        numbered.append(unique)
    return numbered


class IdGuesser:
    """An index for "Did you mean". It compares files, then slugs: whole ids are too slow for thousands."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._slugs_in: dict[str, list[str]] = defaultdict(list)
        self._files_with: dict[str, list[str]] = defaultdict(list)
        for case_id in ids:
            file, slug = split_id(case_id)
            self._slugs_in[file].append(slug)
            self._files_with[slug].append(file)
        self._nearest_file = cache(lambda file: nearest(file, self._slugs_in))

    def suggest(self, typed: str) -> str:
        """A sentence to append to a message, or nothing when no id is close."""
        file, _, slug = typed.rpartition("#")
        if file not in self._slugs_in and slug in self._files_with:
            return f" Did you mean '{nearest(file, self._files_with[slug], cutoff=0)}#{slug}'?"
        near_file = self._nearest_file(file or slug)
        if near_file is None:
            return ""
        near_slug = slug if slug == "*" else nearest(slug, self._slugs_in[near_file], cutoff=0)
        return f" Did you mean '{near_file}#{near_slug}'?"
