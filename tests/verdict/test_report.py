import msgspec
import pytest
from verdict.builders import BASELINE_ID, RUN_ID, baseline_of, case, full, ids, manual, run_of, unbound

from ratchet_tasks.verdict.baseline import Unreadable
from ratchet_tasks.verdict.outcome import Clause, Skip, Usage, Vote
from ratchet_tasks.verdict.report import Scorecard, build_report, score
from ratchet_tasks.verdict.run import InvariantGate, InvariantOutcome, Policy, SetupRecord, Shard, Step

HOLDS = InvariantOutcome("tidy", "snapshot", "pass", "golden", "the same")
KNOWN = Policy(allow_known_failures=True)


def failing(run, reference=None):
    contributors = build_report(run, reference).contributors
    assert all(c.status == ("fail" if c.failing else "pass") for c in contributors)
    return {c.id: c.failing for c in contributors if c.failing}


def test_the_scorecard_counts_a_missing_verdict_as_unjudged():
    verdicts = ["pass"] * 4 + ["fail"] * 3 + ["skipped"] * 2
    cases = [case(f"c{index}", verdict) for index, verdict in enumerate(verdicts)]
    assert score(run_of(*cases)) == Scorecard(9, 4, 3, 0, 2, True)
    run = run_of(*cases, case("lost"))
    del run.verdicts[full("lost")]
    assert score(run) == Scorecard(10, 4, 3, 1, 2, False)
    assert build_report(run, None).cases[-1].reason == "The run holds no verdict for this case."


@pytest.mark.parametrize(
    ("verdict", "error", "overall", "status"),
    [
        ("pass", None, "pass", "pass"),
        ("pass", "flaky", "pass", "incomplete"),
        ("fail", None, "fail", "fail"),
        ("fail", "odd", "fail", "fail"),
    ],
)
def test_status(verdict, error, overall, status):
    report = build_report(run_of(case("a", verdict, error=error)), None)
    assert (report.overall, report.status) == (overall, status)


def test_each_kind_fails_its_own_contributor():
    run = run_of(case("a", "fail"), case("b", "fail", "llm-judge"), case("c", "fail", "web"), case("d"))
    assert failing(run, baseline_of(case("b"))) == {
        "deterministic": ids("a", "c"),
        "llm-judge": ids("b"),
        "regression": ids("b"),
    }


def test_a_recorded_fail_without_a_contributor_stands_under_manual():
    cases = [manual("a", "fail", None), manual("b", "fail", "llm-judge"), manual("c", "fail")]
    assert failing(run_of(*cases, gate=["deterministic"])) == {
        "deterministic": ids("c"),
        "manual": ids("a", "b"),
    }


def test_disabled_run_level_gates_do_not_contribute():
    run = run_of(case("a", "fail"), gate=["deterministic"], invariant_gate=InvariantGate([], ["tidy"]))
    assert failing(run, baseline_of(case("a"))) == {"deterministic": ids("a")}


@pytest.mark.parametrize(
    ("gate", "names"),
    [
        (None, None),
        (InvariantGate([HOLDS], []), None),
        (InvariantGate([], ["tidy"]), ["tidy"]),
        (InvariantGate([], [], "line 3 is broken"), ["invariants.yaml"]),
    ],
)
def test_the_stored_invariant_gate_is_read_back(gate, names):
    run = run_of(case("a"), invariant_gate=gate)
    report = build_report(run, None)
    assert failing(run).get("invariants") == names
    assert (report.invariants_evaluated, report.invariants, report.invariant_load_error) == (
        (True, gate.outcomes, gate.load_error) if gate else (False, [], None)
    )


def test_only_a_judged_failure_that_the_baseline_has_too_is_known():
    before = baseline_of(*(case(slug, "fail") for slug in ("old", "fixed", "seen")), case("broke"))
    cases = [case("old", "fail"), case("fixed"), manual("seen", "fail"), case("broke", "fail")]
    run = run_of(*cases, case("new", "fail"), policy=KNOWN)
    assert failing(run, before) == {"deterministic": ids("seen", "broke", "new"), "regression": ids("broke")}
    assert [c.id for c in build_report(run, before).cases if c.known] == ids("old")


@pytest.mark.parametrize(
    ("policy", "reference"), [(None, baseline_of(case("a", "fail"))), (KNOWN, None), (KNOWN, Unreadable("x"))]
)
def test_a_failure_is_known_only_by_the_flag_and_a_baseline(policy, reference):
    assert failing(run_of(case("a", "fail"), policy=policy), reference) == {"deterministic": ids("a")}


@pytest.mark.parametrize(
    ("run", "reference", "warnings"),
    [
        (run_of(case("a"), warnings=["stored"], policy=KNOWN), None, ["stored"]),
        (run_of(case("a"), gate=["deterministic"]), Unreadable("torn"), ["torn"]),
        (run_of(case("a")), Unreadable("torn"), []),
        (
            run_of(case("a", exit_code=2), case("b", "fail", exit_code=2), case("c", exit_code=0)),
            None,
            ["Case 'features/till#a' passed on its output, although its check exited 2."],
        ),
        (
            run_of(case("a", "skipped"), warnings=["stored"], policy=Policy(baseline_ref="main")),
            baseline_of(case("a")),
            ["stored", "Case 'features/till#a' was 'pass' in the baseline and is now skipped."],
        ),
        (
            run_of(case("a"), policy=Policy(baseline_ref="main")),
            None,
            ["main has no baseline, so no regression can be found."],
        ),
    ],
)
def test_warnings(run, reference, warnings):
    assert build_report(run, reference).warnings == warnings


def test_reused_votes_cost_nothing():
    votes = [Vote(True, [], usage=Usage(10, 2))]
    run = run_of(case("a", votes=votes * 2), case("b", votes=votes, reused_from=BASELINE_ID))
    assert build_report(run, None).usage == Usage(20, 4)


def test_every_detail_of_a_case_reaches_the_report():
    clauses = [Clause("adds up", False, "41")]
    detail = {"rubric": ["adds up"], "clauses": clauses, "votes": [Vote(False, clauses)], "flaky": True}
    detail |= {"skip": Skip("tag", "t"), "artifacts": {"trace": "t.zip"}, "logs": {"stdout": "o.log"}}
    detail |= {"duration_ms": 7, "reused_from": BASELINE_ID, "steps": [Step("Then", "adds up")]}
    detail |= {"gherkin": "Feature: Till", "command": "pay", "exit_code": 2, "seats": 3}
    detail |= {"replaced": case("a")[1], "failure": "load"}
    (reported,) = build_report(run_of(manual("a", "fail", "web", **detail)), None).cases
    assert msgspec.structs.asdict(reported) == detail | {
        "id": full("a"),
        "scenario": "a",
        "verdict": "fail",
        "source": "features/till.feature",
        "reason": "because a",
        "feature": "Till",
        "line": 3,
        "kind": "web",
        "manual": True,
        "known": False,
        "history": (),
    }
    assert reported.location == ".ratchet/features/till.feature:3"


def test_every_detail_of_a_run_reaches_the_report():
    detail = {"setups": [SetupRecord("shop", "built")], "interrupted": True, "shard": Shard(1, 2, "h")}
    detail |= {"commit": "abc", "dirty": False, "duration_ms": 9}
    run = run_of(case("a", "fail"), unbound("b"), case("c"), **detail)
    report = build_report(run, baseline_of(case("a")))
    assert {key: getattr(report, key) for key in detail} == detail
    assert (report.run_id, report.created_at, report.scope) == (RUN_ID, run.created_at, run.scope)
    assert (report.regressions, report.unjudged_cases, report.scorecard) == (ids("a"), ids("b"), score(run))
    assert report.diff.baseline_run_id == BASELINE_ID
    assert msgspec.to_builtins(report.failing) == [
        {"id": full("a"), "scenario": "a", "evidence": "because a", "source": "features/till.feature"}
    ]
