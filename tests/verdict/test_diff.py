import pytest
from verdict.builders import BASELINE_ID, baseline_of, case, ids, manual, run_of, unbound

from ratchet_tasks.verdict.diff import Diff, compare
from ratchet_tasks.verdict.outcome import Outcome
from ratchet_tasks.verdict.run import Shard
from ratchet_tasks.verdict.scope import Scope

VERDICTS = ("pass", "fail", "unjudged", "skipped")


def test_every_move_between_two_verdicts():
    pairs = [(f"{old}-{new}", old, new) for old in VERDICTS for new in VERDICTS]
    before = baseline_of(*(case(slug, old) for slug, old, _ in pairs))
    assert compare(run_of(*(case(slug, new) for slug, _, new in pairs)), before) == Diff(
        BASELINE_ID,
        regressions=ids("pass-fail"),
        skipped_regressions=ids("pass-skipped"),
        fixed_cases=ids("fail-pass"),
    )


def test_new_and_retired_cases():
    diff = compare(run_of(case("a", "fail"), case("b", "fail")), baseline_of(case("z"), case("y"), case("b")))
    assert diff == Diff(BASELINE_ID, ids("b"), new_cases=ids("a"), retired_cases=ids("y", "z"))


def test_an_id_that_an_old_run_holds_twice_is_not_new():
    assert compare(run_of(case("a"), case("a")), baseline_of(case("a"))) == Diff(BASELINE_ID)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (case("a"), case("a", scenario_hash="s2"), True),
        (case("a"), case("a", binding_hash="b2"), True),
        (case("a"), unbound("a"), True),
        (case("a"), case("a", "skipped", None, scenario_hash="s2"), True),
        (case("a"), case("a", "skipped", None), False),
        (case("a", "skipped", None), case("a"), False),
        (case("a"), manual("a", "pass", None, replaced=Outcome("skipped", "", "judged")), False),
        (case("a", scenario_hash=None, binding_hash=None), case("a"), False),
        (case("a"), case("a", scenario_hash=None, binding_hash=None), False),
    ],
)
def test_changed_cases(old, new, changed):
    assert compare(run_of(new), baseline_of(old)).changed_cases == ids("a") * changed


def test_a_narrowed_run_retires_only_what_is_in_its_scope():
    before = baseline_of(case("a", tags=["@fast"]), case("gone", tags=["@fast"]), case("slow"))
    run = run_of(case("a"), scope=Scope("store", tags="@fast"))
    assert compare(run, before).retired_cases == ids("gone")


def test_a_case_that_moved_into_the_scope_can_still_regress():
    run = run_of(case("a", "fail", tags=["@fast"]), scope=Scope("store", tags="@fast"))
    assert compare(run, baseline_of(case("a"))) == Diff(BASELINE_ID, ids("a"))


def test_a_shard_retires_nothing():
    run = run_of(case("a", "fail"), shard=Shard(1, 2, "h"))
    assert compare(run, baseline_of(case("a"), case("b"))) == Diff(BASELINE_ID, ids("a"))
