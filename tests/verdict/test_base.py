"""The table of docs/base.md, one test a row. Outcomes are given as own, cross and old."""

import msgspec
import pytest
from verdict.builders import baseline_of, case, run_of

from ratchet_tasks.verdict.outcome import Outcome, errored
from ratchet_tasks.verdict.report import build_report
from ratchet_tasks.verdict.run import (
    Base,
    Change,
    InvariantGate,
    InvariantOutcome,
    Policy,
    Run,
    Step,
)

TEST, OTHER, FILE = "unit/t.py#test_a", "unit/u.py#test_other", "unit/t.py#(load)"
FROZEN, KNOWN, ACCEPT = {"frozen": True}, {"allow_known_failures": True}, {"accept_changed_checks": True}
SAME = "as the own part"


def outcome(word):
    if word == "error":
        return errored("no disk")
    verdict, _, failure = word.partition(":")
    return Outcome(verdict, "because", "judged", failure=failure or ("test" if verdict == "fail" else None))


def verdicts(given):
    given = given if isinstance(given, dict) else {TEST: given} if given else {}
    return {case_id: outcome(word) for case_id, word in ({OTHER: "pass"} | given).items()}


def record(case_id):
    return case(case_id, kind="runner")[0]


def run_with(own, cross, old, flags=None, **keys):
    base = Base(old=verdicts(old), **keys)
    if cross != SAME:
        base.crossed, base.cross = ["unit"], verdicts(cross)
    cases = [(record(case_id), found) for case_id, found in verdicts(own).items()]
    base.cases = [record(case_id) for case_id in (base.old | base.cross).keys() - verdicts(own).keys()]
    return run_of(*cases, base=base, policy=Policy(baseline_ref="main", **flags or {}))


def report(*given, promoted=None, **keys):
    """Of the stored run, as `ratchet eval report` makes it."""
    stored = msgspec.json.decode(msgspec.json.encode(run_with(*given, **keys)), type=Run)
    return build_report(stored, promoted and baseline_of(case(TEST, promoted)))


@pytest.mark.parametrize("own", ["pass", "skipped", "error", None])
def test_a_failure_of_the_bases_check_stands_until_it_is_accepted(own):
    found = report(own, "fail", "pass", KNOWN)
    assert (found.status, found.regressions) == ("fail", [TEST])
    assert {c.id: c.verdict for c in found.cases} == {TEST: "fail", OTHER: "pass"}
    accepted = report(own, "fail", "pass", FROZEN | ACCEPT)
    assert accepted.status == ("incomplete" if own == "error" else "pass")
    assert (
        [e.id for e in found.changed_expectations] == [e.id for e in accepted.changed_expectations] == [TEST]
    )


@pytest.mark.parametrize("cross", [SAME, "pass", "fail"])
def test_no_flag_excuses_the_branchs_own_regression(cross):
    found = report("fail", cross, "pass", KNOWN | ACCEPT, promoted="fail")
    assert (found.status, found.regressions, found.changed_expectations) == ("fail", [TEST], [])


@pytest.mark.parametrize("cross", ["skipped", {FILE: "skipped"}])
def test_code_that_makes_the_runner_skip_is_an_error(cross):
    assert report(cross, SAME, "pass", ACCEPT).status == "incomplete"
    assert report("pass", cross, "pass").status == "incomplete"
    assert report("pass", cross, "pass", ACCEPT).status == "pass"
    assert report(cross, SAME, cross, FROZEN).status == "pass"


def test_the_tests_of_a_file_that_no_longer_loads_are_regressions():
    assert report("pass", {FILE: "fail:load"}, "pass").regressions == [TEST]
    own = report({FILE: "fail:load"}, SAME, "pass", ACCEPT)
    assert (own.regressions, own.changed_expectations) == ([TEST], [])


@pytest.mark.parametrize("old", ["error", "fail:load", "fail:setup", "fail:hang", {FILE: "fail:load"}])
def test_a_base_that_cannot_be_judged_excuses_nothing(old):
    assert report("fail", SAME, old, KNOWN).status == "fail"
    assert report("pass", "fail", old).status == "incomplete"
    assert report("pass", "pass", old, FROZEN).status == "pass"


def test_a_runner_that_broke_down_is_an_error_where_its_verdict_is_needed():
    broken = {"unit/*#*": "error"}
    assert report("pass", "fail", broken).status == "incomplete"
    assert "can't be judged on main: no disk" in report("pass", "pass", broken).warnings[0]
    unrun = report("pass", broken, "pass")
    assert ([error.subject for error in unrun.errors], unrun.removed_cases) == (["unit/*#*"], [])
    assert report(broken, SAME, "pass").removed_cases == []
    assert report("pass", "error", "pass").status == "incomplete"


@pytest.mark.parametrize(
    ("old", "promoted", "keys", "known"),
    [
        ("fail", None, {}, True),
        ("error", "fail", {}, True),
        ("fail", "pass", {}, False),
        ("skipped", None, {}, False),
        (None, None, {}, False),
        ("fail", None, {"fixture_only": ["unit"]}, False),
        ("fail", "fail", {"fixture_only": ["unit"]}, True),
        (None, None, {"same_code": True}, False),
        (None, "fail", {"same_code": True}, True),
    ],
)
def test_which_failures_are_known(old, promoted, keys, known):
    assert report("fail", SAME, old, KNOWN, promoted=promoted, **keys).status == ("pass" if known else "fail")
    assert report("fail", SAME, old, promoted=promoted, **keys).status == "fail"


def test_a_command_that_could_not_import_on_the_base_is_not_known():
    run = run_with("fail", SAME, "fail", KNOWN)
    run.base.old[TEST] = Outcome("fail", "ModuleNotFoundError: No module named 'gone'", "judged")
    assert build_report(run, None).status == "fail"


def test_what_the_baseline_had_passing_is_a_regression_even_if_the_base_fails():
    found = report("fail", SAME, "fail", promoted="pass")
    assert found.regressions == [TEST] and "failed on main too" in found.warnings[0]


def test_mending_a_test_that_fails_on_the_base_is_green():
    found = report("pass", "fail", "fail", FROZEN)
    assert (found.status, found.diff.fixed_cases) == ("pass", [TEST])


@pytest.mark.parametrize(("own", "cross"), [(None, "pass"), ("skipped", "pass")])
def test_a_removed_case_is_listed_and_frozen_refuses_it(own, cross):
    found = [report(own, cross, "pass", flags) for flags in ({}, FROZEN, FROZEN | ACCEPT)]
    assert [r.status for r in found] == ["pass", "incomplete", "pass"]
    assert [r.removed_cases for r in found] == [[TEST]] * 3


@pytest.mark.parametrize(
    ("new", "verdict", "status"),
    [
        ("unit/v.py#test_a", "pass", "pass"),
        ("unit/t.py#test_a[2.0]", "pass", "pass"),
        ("unit/v.py#test_a", "skipped", "incomplete"),
        ("unit/t.py#test_b", "pass", "incomplete"),
    ],
)
def test_a_moved_test_is_not_removed(new, verdict, status):
    assert report({new: verdict}, "pass", "pass", FROZEN).status == status


@pytest.mark.parametrize("cross", [None, SAME])
def test_a_test_that_the_code_makes_vanish_is_an_error_and_a_parameter_is_not(cross):
    assert [report(None, cross, "pass", flags).status for flags in ({}, ACCEPT)] == ["incomplete", "pass"]
    now = {f"{TEST}[1]": "pass"}
    found = report(now, cross or now, now | {f"{TEST}[2]": "pass"})
    assert (found.status, found.removed_cases) == ("pass", [f"{TEST}[2]"])


def test_one_new_test_takes_the_place_of_one():
    old = {"unit/t.py#test_a[1]": "pass", "unit/t.py#test_a[2]": "pass"}
    assert len(report({"unit/t.py#test_a[3]": "pass"}, old, old).removed_cases) == 1


def test_a_retitled_scenario_of_a_runner_is_known_by_its_steps():
    run = run_with({"unit/t.py#new title": "pass"}, "pass", "pass", FROZEN)
    run.cases[-1].steps = run.base.cases[0].steps = [Step("When", "I pay")]
    assert build_report(run, None).status == "pass"


def test_an_expectation_names_its_own_file_first_and_no_other_test_file():
    changes = [Change("file", name, "", ["unit"]) for name in ("conftest.py", "t.py", "u.py")]
    found = report("pass", "fail", "pass", changes=[*changes, Change("file", "a.test.js", "", ["web"])])
    assert found.changed_expectations[0].changes == ["t.py", "conftest.py"]


def test_frozen_refuses_only_the_changes_that_need_approval():
    for needs, status in ((False, "pass"), (True, "incomplete")):
        changes = [Change("binding", "unit", "", needs_approval=needs)]
        assert report("pass", "pass", "pass", FROZEN, changes=changes).status == status
        assert report("pass", "pass", "pass", changes=changes).status == "pass"


@pytest.mark.parametrize(
    ("own", "old_form", "kind"), [("pass", "fail", "snapshot"), ("fail", None, "monotonic")]
)
def test_an_invariant_in_the_bases_form_fails_until_it_is_accepted(own, old_form, kind):
    for flags, status in (({}, "fail"), (ACCEPT, "pass")):
        old = [InvariantOutcome("i", kind, old_form, "m", "differs")] if old_form else []
        run = run_with("pass", SAME, "pass", flags, invariants=old)
        run.invariant_gate = InvariantGate(
            [InvariantOutcome("i", kind, own, "m", "")], ["i"] * (own == "fail")
        )
        assert build_report(run, None).status == status
