"""The baseline: the part of a promoted run that later runs are compared with."""

import math

from ratchet_tasks.verdict.case_id import is_all_tests_id, runner_of
from ratchet_tasks.verdict.outcome import Outcome, Verdict
from ratchet_tasks.verdict.run import FORMAT_VERSION, CaseRecord, Run
from ratchet_tasks.verdict.shape import Shape

SHORTEST_SECONDS = 0.05
_NOISE_SECONDS = 0.2
_NOISE_RATIO = 1.5


class BaselineCase(Shape):
    """What a baseline keeps of one case."""

    id: str
    verdict: Verdict
    kind: str | None = None
    manual: bool = False
    tags: list[str] | None = None
    clauses: int = 0
    exit_code: int | None = None
    seconds: float | None = None
    scenario_hash: str | None = None
    binding_hash: str | None = None
    setup_hash: str | None = None
    # Kept only for an id that may pass to another scenario, such as `#scenario-2`.
    title: str | None = None
    checks_hash: str | None = None
    examples_hash: str | None = None


class Baseline(Shape):
    """The content of `baseline-cases.json`."""

    format_version: int
    run_id: str
    cases: list[BaselineCase]
    config_hash: str | None = None
    manifest_hash: str | None = None
    clean_invariants: list[str] = []


class Unreadable(Shape):
    """A baseline was promoted, but can't be read."""

    message: str


Reference = Baseline | Unreadable | None


def condense(run: Run, previous: Baseline | None = None) -> Baseline:
    """Durations stay those of `previous` where they barely moved, to keep a promotion's diff small."""
    earlier = {case.id: case.seconds for case in previous.cases} if previous else {}
    cases = [condense_case(case, run.outcome(case.id), earlier.get(case.id)) for case in run.cases]
    keep_titles(cases, run.cases)
    for case in cases if run.format_version == 0 else ():
        if case.verdict == "pass" and not case.manual:
            # The TypeScript tool passed no check that exited otherwise.
            case.exit_code = 0
    cases.sort(key=lambda case: case.id)
    commands = (item for item in run.invariant_outcomes() if item.kind == "deterministic")
    clean = sorted(item.id for item in commands if item.status == "pass" and not item.exit_code)
    return Baseline(FORMAT_VERSION, run.run_id, cases, run.config_hash, run.manifest_hash, clean)


def keep_titles(cases: list[BaselineCase], records: list[CaseRecord]) -> None:
    """Gives each case whose id may pass to another scenario its title."""
    titles = {record.id: record.scenario for record in records}
    for case in cases:
        stem, _, ordinal = case.id.rpartition("-")
        if (
            case.id.endswith("#scenario")
            or f"{case.id}-2" in titles
            or (ordinal.isdigit() and stem in titles)
        ):
            case.title = titles.get(case.id) or None


def in_scope(baseline: Baseline, run: Run) -> list[BaselineCase]:
    """The baseline's cases that the run has, or would have if they still existed."""
    present = {case.id for case in run.cases}
    covers = run.scope.matcher()
    # Of a runner that didn't report all of its tests, none is known to be gone.
    unfinished = tuple(f"{runner_of(case_id)}/" for case_id in present if is_all_tests_id(case_id))

    def is_missed(case: BaselineCase) -> bool:
        return run.shard is None and covers(case.id, case.tags) and not case.id.startswith(unfinished)

    return [case for case in baseline.cases if case.id in present or is_missed(case)]


def condense_case(case: CaseRecord, outcome: Outcome, earlier_seconds: float | None = None) -> BaselineCase:
    return BaselineCase(
        id=case.id,
        verdict=outcome.verdict,
        kind=case.binding_kind,
        manual=outcome.source == "manual",
        tags=case.tags,
        clauses=_count_clauses(case, outcome) if case.clause_count is None else case.clause_count,
        exit_code=outcome.exit_code,
        seconds=_coarse(outcome.duration_ms, earlier_seconds),
        scenario_hash=case.scenario_hash,
        binding_hash=case.binding_hash,
        setup_hash=outcome.setup_hash,
        checks_hash=case.checks_hash,
        examples_hash=case.examples_hash,
    )


def _count_clauses(case: CaseRecord, outcome: Outcome) -> int:
    """For a run of the TypeScript tool, which reads English keywords only."""
    if case.binding_kind == "llm-judge" and outcome.rubric:
        return len(outcome.rubric)
    total, under_then = 0, False
    for step in case.steps:
        under_then = step.keyword == "Then" or (under_then and step.keyword not in ("Given", "When"))
        total += under_then
    return total


def _coarse(milliseconds: int | None, earlier: float | None) -> float | None:
    if milliseconds is None:
        return earlier
    seconds = max(milliseconds / 1000, SHORTEST_SECONDS)
    if earlier is not None:
        low, high = sorted((seconds, earlier))
        if high - low < _NOISE_SECONDS or high < low * _NOISE_RATIO:
            return earlier
    ten_steps_a_decade = 10 ** (round(math.log10(seconds) * 10) / 10)
    return float(f"{ten_steps_a_decade:.2g}")
