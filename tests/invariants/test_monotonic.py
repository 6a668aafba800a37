import pytest
from support import by_model, command, scenario

MEASURES = ("scenario-count", "bound-count", "pass-count", "clause-count")
PASSING = command("true")


@pytest.fixture
def fallen(box, evaluate):
    """The measures that don't hold, as the report gives them."""
    box.manifest(*({"id": name, "active": True, "kind": "monotonic", "measure": name} for name in MEASURES))
    box.cases(a=PASSING, b=PASSING)
    return lambda *flags: [o["measure"] for o in evaluate(*flags).values() if o["status"] != "pass"]


def test_before_any_promotion_each_passes_and_says_so(fallen, evaluate):
    assert [(o["status"], o["measure"]) for o in evaluate().values()] == [
        ("pass", f"{name}: 2 (no baseline)") for name in MEASURES
    ]


def test_an_equal_or_larger_suite_holds(box, fallen):
    box.promote()
    assert fallen() == []
    box.cases(a=PASSING, b=PASSING, c=PASSING)
    assert fallen() == []


def test_a_deleted_scenario_lowers_every_measure(box, fallen):
    box.promote()
    box.cases(a=PASSING)
    assert fallen() == [f"{name}: 1 (baseline 2)" for name in MEASURES]
    assert box.report().status == 1


def test_a_removed_binding_lowers_the_bound_and_pass_counts(box, fallen):
    box.promote()
    box.cases(a=PASSING, b=None)
    assert fallen() == ["bound-count: 1 (baseline 2)", "pass-count: 1 (baseline 2)"]


def test_a_failing_case_lowers_the_pass_count(box, fallen):
    box.promote()
    box.cases(a=command("false"), b=PASSING)
    assert fallen() == ["pass-count: 1 (baseline 2)"]


def test_a_newly_skipped_case_is_neither_bound_nor_passing(box, fallen):
    box.promote()
    box.feature(scenario("a"), scenario("b", "@skip"))
    assert fallen() == ["bound-count: 1 (baseline 2)", "pass-count: 1 (baseline 2)"]


def test_a_dropped_then_clause_lowers_the_clause_count(box, fallen):
    box.feature(scenario("a") + "    And it opens the drawer\n", scenario("b"))
    box.promote()
    box.feature(scenario("a"), scenario("b"))
    assert fallen() == ["clause-count: 2 (baseline 3)"]


def test_a_narrowed_run_is_compared_within_its_scope(box, fallen):
    box.feature(scenario("c"), file="other")
    box.spec({"features/other#c": PASSING}, "other.yaml")
    box.promote()
    assert fallen("--path", "other.feature") == []
    box.cases(a=PASSING)
    assert fallen("--path", "till.feature") == [f"{name}: 1 (baseline 2)" for name in MEASURES]


def test_a_judges_outage_loses_no_pass(box, fallen):
    box.cases(a=PASSING, b=by_model())
    box.env["RATCHET_EVAL_AGENT_CMD"] = """echo '[{"verdict": "yes", "evidence": "price.txt says 42"}]'"""
    box.promote()
    box.env["RATCHET_EVAL_AGENT_CMD"] = "exit 127"
    assert (fallen(), box.report().status) == ([], 3)


def test_an_unreadable_baseline_is_unevaluable(box, fallen, evaluate):
    box.write(".ratchet/evals/baseline.json", "{")
    assert [outcome["status"] for outcome in evaluate().values()] == ["unevaluable"] * 4


def test_an_unknown_measure_is_unevaluable(evaluate):
    outcome = evaluate(typo={"kind": "monotonic", "measure": "scenario-cuont"})["typo"]
    assert outcome["status"] == "unevaluable"
    assert outcome["evidence"].endswith("Did you mean 'scenario-count'?")
