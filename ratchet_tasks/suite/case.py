"""A case: one Scenario, with all that a judge needs to know of it."""

import re
import unicodedata

import msgspec

from ratchet_tasks.verdict.run import Step


class Case(msgspec.Struct, array_like=True, frozen=True):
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
