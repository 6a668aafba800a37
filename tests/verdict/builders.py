"""Runs and baselines as values, for tests of the pure rules. A case's id is `features/till#<slug>`."""

from msgspec.structs import replace

from ratchet_tasks.verdict.baseline import condense
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import CaseRecord, Run
from ratchet_tasks.verdict.scope import Scope

RUN_ID, BASELINE_ID = "20300102T030405006Z-00000b", "20300101T030405006Z-00000a"


def full(slug):
    return slug if "#" in slug else f"features/till#{slug}"


def ids(*slugs):
    return list(map(full, slugs))


def case(slug, verdict="pass", kind="deterministic", **keys):
    """A case and its outcome. Each keyword goes to the one that has it."""
    own = {key: keys.pop(key) for key in list(keys) if key not in Outcome.__struct_fields__}
    record = CaseRecord(full(slug), "Till", slug, "features/till.feature", [], kind, 3, [], 1, "s1")
    record.binding_hash = kind and "b1"
    return replace(record, **own), replace(Outcome(verdict, f"because {slug}", "judged"), **keys)


def unbound(slug, **keys):
    return case(slug, "unjudged", None, **keys)


def manual(slug, verdict, kind="deterministic", **keys):
    return case(slug, verdict, kind, source="manual", **keys)


def run_of(*cases, **keys):
    records, verdicts = [record for record, _ in cases], {record.id: outcome for record, outcome in cases}
    run = Run(RUN_ID, "2030-01-02T03:04:05.006Z", Scope("store"), records, verdicts, 1)
    return replace(run, **{"config_hash": "c1", "manifest_hash": "m1"} | keys)


def baseline_of(*cases, **keys):
    return condense(run_of(*cases, run_id=BASELINE_ID, **keys))
