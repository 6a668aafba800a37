import pytest
from verdict.builders import RUN_ID, baseline_of, case, full, manual, run_of, unbound

from ratchet_tasks.verdict.baseline import Baseline, BaselineCase, condense
from ratchet_tasks.verdict.measures import measure
from ratchet_tasks.verdict.run import Step
from ratchet_tasks.verdict.scope import Scope


def test_a_baseline_is_sorted_and_holds_what_a_diff_needs():
    judged = case("b", tags=["@x"], clause_count=4, exit_code=2, duration_ms=1000, setup_hash="u1")
    assert condense(run_of(judged, manual("a", "fail", None))) == Baseline(
        1,
        RUN_ID,
        [
            BaselineCase(full("a"), "fail", None, True, [], 1, None, None, "s1"),
            BaselineCase(full("b"), "pass", "deterministic", False, ["@x"], 4, 2, 1.0, "s1", "b1", "u1"),
        ],
        "c1",
        "m1",
    )


@pytest.mark.parametrize(("version", "codes"), [(0, [0, None, None]), (1, [None, None, None])])
def test_only_a_judged_pass_of_the_typescript_tool_is_known_to_have_exited_0(version, codes):
    baseline = baseline_of(case("a"), case("b", "fail"), manual("c", "pass"), format_version=version)
    assert [entry.exit_code for entry in baseline.cases] == codes


@pytest.mark.parametrize(
    ("kind", "rubric", "keywords", "clauses"),
    [
        ("deterministic", ["exit-zero"], "Given And When Then And But When And Then", 4),
        ("deterministic", [], "And Then Given And", 1),
        ("llm-judge", ["x", "y", "z"], "Then", 3),
        ("llm-judge", [], "Then And", 2),
    ],
)
def test_clauses_of_a_run_that_did_not_count_them(kind, rubric, keywords, clauses):
    steps = [Step(keyword, "text") for keyword in keywords.split()]
    baseline = baseline_of(case("a", "pass", kind, rubric=rubric, steps=steps, clause_count=None))
    assert baseline.cases[0].clauses == clauses


@pytest.mark.parametrize(
    ("before", "now", "seconds"),
    [
        (None, 0, 0.05),
        (None, 1234, 1.3),
        (None, 57_000, 63),
        (1000, None, 1.0),
        (50, 240, 0.05),
        (50, 260, 0.25),
        (1000, 1490, 1.0),
        (1000, 1500, 1.6),
        (10_000, 7000, 10),
        (10_000, 5000, 5.0),
    ],
)
def test_a_duration_moves_only_when_it_clearly_changed(before, now, seconds):
    previous = baseline_of(case("a", duration_ms=before))
    assert condense(run_of(case("a", duration_ms=now)), previous).cases[0].seconds == seconds


@pytest.mark.parametrize(
    ("name", "values"),
    [("scenario-count", (4, 2)), ("bound-count", (3, 2)), ("pass-count", (2, 1)), ("clause-count", (8, 2))],
)
def test_measures(name, values):
    run = run_of(case("a", clause_count=5), case("b"), case("c", "fail"), unbound("d"))
    assert measure(name, run, baseline_of(case("a"), case("b", "fail"))) == values
    assert measure(name, run, None) == (values[0], 0)


def test_a_measure_compares_within_the_scope():
    run = run_of(case("a"), scope=Scope("store", cases=["*#a*"]))
    assert measure("scenario-count", run, baseline_of(case("a"), case("ab"), case("c"))) == (1, 2)


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        (case("a"), case("a", "unjudged"), 0),
        (manual("a", "pass", None), unbound("a"), 0),
        (case("a"), unbound("a"), 1),
        (case("a"), case("a", "skipped", None), 1),
        (case("a"), case("a", "fail"), 1),
    ],
)
def test_an_outage_loses_no_pass_and_a_removed_binding_does(old, new, lost):
    assert measure("pass-count", run_of(new), baseline_of(old)) == (0, lost)


def test_an_outage_excuses_no_other_measure():
    assert measure("bound-count", run_of(case("a", "unjudged")), baseline_of(case("a"))) == (1, 1)
