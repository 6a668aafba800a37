import pytest
from verdict.builders import baseline_of, case, full, ids, manual, run_of, unbound

from ratchet_tasks.verdict.baseline import Unreadable
from ratchet_tasks.verdict.outcome import Skip
from ratchet_tasks.verdict.report import build_report
from ratchet_tasks.verdict.run import InvariantGate, InvariantOutcome, Orphan, Policy, Problem, Shard

GOOD = case("good")
HOLDS = InvariantOutcome("count", "monotonic", "pass", "scenario-count", "it holds")
FROZEN = Policy(frozen=True)
APPROVE = "If that is intended, promote a run that has the change."
NOTHING = "No case was judged, so nothing was checked."


def errors(run, reference=None):
    return [(error.subject, error.message) for error in build_report(run, reference).errors]


def test_errors_of_the_run_and_of_its_cases():
    run = run_of(GOOD, case("a", "unjudged", error="no reply"), errors=[Problem("till.yaml", "broken")])
    assert errors(run) == [("till.yaml", "broken"), (full("a"), "no reply")]


def test_cases_that_were_never_bound_or_not_asked_are_no_error():
    run = run_of(GOOD, unbound("new"), unbound("red"), unbound("seen"), case("off", "unjudged", "llm-judge"))
    before = baseline_of(GOOD, case("red", "fail"), manual("seen", "pass", None), case("off"))
    assert errors(run, before) == []


def test_require_complete_names_each_unjudged_case_once():
    cases = [GOOD, unbound("a"), case("b", "unjudged", error="no reply"), case("c", "skipped")]
    assert errors(run_of(*cases, policy=Policy(require_complete=True))) == [
        (full("b"), "no reply"),
        (full("a"), "--require-complete: because a"),
    ]


def test_a_lost_binding():
    run = run_of(case("a-new"), manual("b", "unjudged", None), unbound("c"), case("d", "skipped", None))
    assert errors(run, baseline_of(case("b"), case("c"), case("d"))) == [
        (full("c"), f"It was bound and passed in the baseline, and has no binding now. {APPROVE}")
    ]


@pytest.mark.parametrize(
    ("before", "verdict", "now", "is_error"),
    [
        (0, "pass", 1, True),
        (0, "pass", 0, False),
        (1, "pass", 1, False),
        (None, "pass", 1, False),
        (0, "fail", 1, False),
    ],
)
def test_a_pass_that_starts_to_exit_non_zero(before, verdict, now, is_error):
    message = f"Its pass condition holds, but it exits 1; in the baseline, 0. {APPROVE}"
    found = errors(run_of(case("a", verdict, exit_code=now)), baseline_of(case("a", exit_code=before)))
    assert found == [(full("a"), message)] * is_error


@pytest.mark.parametrize(
    ("keys", "is_error"),
    [({}, True), ({"gate": ["deterministic"]}, False), ({"gate": ["deterministic"], "policy": FROZEN}, True)],
)
def test_an_unreadable_baseline_is_an_error_where_it_is_needed(keys, is_error):
    assert errors(run_of(GOOD, **keys), Unreadable("torn")) == [("baseline", "torn")] * is_error


def test_an_interruption():
    assert errors(run_of(case("a", "unjudged"), interrupted=True)) == [
        ("run", "The run was interrupted, or is still going on.")
    ]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (run_of(unbound("a")), f"{NOTHING} `ratchet eval bind` prints starter bindings."),
        (run_of(case("a", "skipped", None, skip=Skip("tag", "till"))), NOTHING),
        (run_of(case("a", "unjudged"), gate=["llm-judge"]), NOTHING),
        (run_of(case("a", "unjudged", "llm-judge"), gate=["deterministic"]), NOTHING),
        (run_of(case("a", "unjudged"), gate=["invariants"], invariant_gate=InvariantGate([HOLDS], [])), None),
        (run_of(unbound("a"), shard=Shard(1, 2, "h")), None),
        (run_of(unbound("a"), case("b", "fail")), None),
        (run_of(unbound("a"), case("b", reused_from="earlier")), None),
    ],
)
def test_a_run_that_judged_nothing(run, message):
    assert errors(run) == ([("run", message)] if message else [])


def orphan(slug, *suspects):
    return [Orphan(full(slug), "till.yaml:4", ids(*suspects))]


GONE = (
    "It passed in the baseline and its scenario is gone, but its binding remains (till.yaml:4). "
    "Rename or remove the binding."
)


@pytest.mark.parametrize(
    ("keys", "is_error"),
    [
        ({"gate": ["regression"]}, True),
        ({"gate": ["invariants"], "invariant_gate": InvariantGate([], [])}, True),
        ({"gate": ["invariants"], "invariant_gate": InvariantGate([HOLDS], [])}, False),
        ({"gate": ["invariants"], "invariant_gate": InvariantGate([], [], "torn")}, False),
        ({"gate": ["invariants"], "shard": Shard(1, 2, "same")}, False),
        ({"gate": []}, False),
    ],
)
def test_a_gate_that_checks_nothing(keys, is_error):
    idle = "Nothing was checked: the gate judges no case, and there is no active invariant in it."
    assert errors(run_of(unbound("a"), **keys)) == [("run", idle)] * is_error


def test_a_rename():
    run = run_of(GOOD, unbound("new"), orphans=orphan("old", "new"))
    assert errors(run, baseline_of(case("old"))) == [
        (full("old"), f"{GONE} It may be meant for: features/till#new.")
    ]


@pytest.mark.parametrize(("verdict", "is_error"), [("pass", True), ("fail", False)])
def test_a_binding_that_outlives_its_scenario(verdict, is_error):
    found = errors(run_of(GOOD, orphans=orphan("old")), baseline_of(case("old", verdict)))
    assert found == [(full("old"), GONE)] * is_error


def test_a_typo_names_at_most_three_suspects():
    run = run_of(GOOD, *map(unbound, "abcd"), orphans=orphan("x", *"abcd"))
    nearby = ", ".join(ids(*"abc"))
    assert errors(run) == [
        (
            full("x"),
            "till.yaml:4: the binding 'features/till#x' matches no case. Correct its id or remove it. "
            f"It may be meant for: {nearby} and 1 more.",
        )
    ]


def test_a_typo_is_no_error_when_its_suspects_are_recorded_or_elsewhere():
    assert errors(run_of(GOOD, manual("a", "pass", None), orphans=orphan("x", "a", "other-shard"))) == []


def test_frozen_needs_a_baseline_with_fingerprints():
    run = run_of(GOOD, policy=FROZEN)
    assert errors(run, baseline_of(GOOD)) == []
    assert errors(run) == [
        ("baseline", "--frozen needs a baseline. Promote one with `ratchet eval baseline`.")
    ]
    assert errors(run, baseline_of(GOOD, config_hash=None)) == [
        ("baseline", "--frozen: the baseline's run is too old to have fingerprints. Promote a new run.")
    ]


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_frozen_guards_each_case_that_passed(verdict):
    before = baseline_of(*(case(slug, verdict) for slug in ("skipped", "gone", "edited")))
    run = run_of(case("skipped", "skipped", None), case("edited", binding_hash="b2"), GOOD, policy=FROZEN)
    changes = {
        "skipped": "is now skipped",
        "gone": "is now gone, or out of scope",
        "edited": "its scenario, binding or check files have changed",
    }
    assert errors(run, before) == [
        (full(slug), f"--frozen: it passed in the baseline, and {change}. {APPROVE}")
        for slug, change in changes.items()
        if verdict == "pass"
    ]


def test_a_recorded_verdict_clears_the_frozen_error_of_its_case():
    assert errors(run_of(manual("a", "pass", binding_hash="b2"), policy=FROZEN), baseline_of(case("a"))) == []


@pytest.mark.parametrize(
    ("key", "subject", "what"),
    [
        ("config_hash", ".ratchet/config.yaml", "`eval:`"),
        ("manifest_hash", ".ratchet/evals/invariants.yaml", "an invariant or its golden file"),
    ],
)
def test_frozen_guards_the_config_and_the_manifest(key, subject, what):
    before = baseline_of(GOOD, **{key: "other"})
    assert errors(run_of(GOOD), before) == []
    assert errors(run_of(GOOD, policy=FROZEN), before) == [
        (subject, f"--frozen: {what} differs from the baseline's. {APPROVE}")
    ]


@pytest.mark.parametrize(
    ("kind", "status", "before", "now", "is_error"),
    [
        ("deterministic", "pass", None, 2, True),
        ("deterministic", "pass", None, None, False),
        ("deterministic", "pass", 1, 2, False),
        ("deterministic", "fail", None, 2, False),
        ("snapshot", "pass", None, 2, False),
    ],
)
def test_an_invariant_that_starts_to_exit_non_zero(kind, status, before, now, is_error):
    old = InvariantOutcome("lint", kind, status, "check", "seen", exit_code=before)
    new = InvariantOutcome("lint", "deterministic", "pass", "check", "seen", exit_code=now)
    baseline = baseline_of(GOOD, invariant_gate=InvariantGate([old], []))
    message = f"Its pass condition holds, but it exits 2; in the baseline, 0. {APPROVE}"
    found = errors(run_of(GOOD, invariant_gate=InvariantGate([new], [])), baseline)
    assert found == [("invariant:lint", message)] * is_error
