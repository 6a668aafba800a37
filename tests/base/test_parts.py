"""Which parts a run judges, how often, and what it keeps."""

from base.projects import SPEC, edit, gate
from base.till import NOTE, PRICED, A, B, cover_up, live, open_till, ran
from judges.jurors import NO, YES, calls, juror
from support import command, scenario

SUITE = ".ratchet/features/till.feature"
NOTES_EACH_TEST = """\
import os

def pytest_runtest_call(item):
    with open(os.environ["OUT"] + "/ran", "a") as file:
        print(item.name, file=file)
"""


def test_the_base_is_judged_once_and_afresh_for_a_failure(box):
    open_till(box, b=live(NOTE))
    box.write("README", "edited")
    assert (gate(box).status, ran(box)) == (0, ["a 42 42", "a 42 42", "b 42 42", "b 42 42"])
    assert (gate(box).status, ran(box)) == (0, ["a 42 42", "b 42 42"])

    cover_up(box)
    run = gate(box)
    assert ran(box) == ["a 42 42", *["a 43 42"] * 3, "a 43 43", "b 43 42", "b 43 43"]
    (expectation,) = run.json["changedExpectations"]
    assert (run.status, expectation["id"], expectation["changes"]) == (1, A, ["tests/expected"])
    assert "-42" in run.json["changedChecks"][0]["diff"]
    assert box.report().json["changedExpectations"] == [expectation] and ran(box) == []
    assert list(box.temp.iterdir()) == []


def test_a_run_on_a_clean_commit_serves_as_the_base(box):
    open_till(box)
    box.run()
    box.write("README", "edited")
    ran(box)
    assert (gate(box).status, ran(box)) == (0, ["a 42 42"])
    assert (gate(box, "--fresh").status, ran(box)) == (0, ["a 42 42"] * 2)


def test_only_the_failing_tests_are_started_on_a_cached_base(box, shop_of):
    shop = shop_of("pytest")
    box.write("conftest.py", NOTES_EACH_TEST)
    shop.plant_bug(box)
    box.commit()
    box.run()
    box.write("README", "edited")
    ran(box)
    run = gate(box, "--allow-known-failures")
    assert (run.status, run.cases["test_tip"]["known"]) == (0, True)
    assert ran(box) == ["test_split[1]", "test_split[8]", "test_tip", "test_tip"]


def test_tests_that_a_makefile_leaves_out_are_an_error(box, shop_of):
    shop = shop_of("junit")
    rule = "test:\n\tpython -m pytest $(FILES) --junitxml=$(RATCHET_JUNIT)\n"
    box.write("Makefile", f"FILES = tests/*.py verify/*.py\n{rule}")
    box.write("tests/test_ok.py", "def test_ok(): ...\n")
    box.write(SPEC, {"runners": {"unit": shop.runner | {"run": "make test"}}})
    box.commit()
    shop.plant_bug(box)
    edit("Makefile", "verify/*.py", "")(box)
    run = gate(box)
    assert (run.status, [error["subject"] for error in run.json["errors"]]) == (3, [shop.caught])


def test_a_kept_failure_excuses_nothing_once_the_base_passes(box):
    open_till(box, a=live("test -e $OUT/mended && cmp src/price tests/expected"))
    assert box.run().status == 1
    (box.out / "mended").touch()
    box.write("src/price", "43")
    assert gate(box, "--allow-known-failures").json["regressions"] == [A]


def test_a_time_out_on_the_base_is_no_known_failure(box):
    open_till(box, a=live("sleep 30", timeoutMs=100))
    box.write("README", "edited")
    assert gate(box, "--allow-known-failures").status == 1


def test_checks_that_collide_with_their_twin_are_not_flaky(box):
    takes = "mkdir $OUT/port || { touch $OUT/met; exit 1; }"
    open_till(box, a=live(f"{takes}; until test -e $OUT/met; do sleep 0.02; done; rmdir $OUT/port"))
    box.write("tests/new", "")
    run = gate(box, "-j", "2")
    assert run.status == 0 and "exclusive: true" in run.json["warnings"][0]


def test_a_model_is_asked_about_the_base_only_for_a_failure(box):
    agent = juror(f"if cmp -s src/price tests/expected; then {YES}; else {NO}; fi")
    open_till(
        box, a={"kind": "llm-judge", "include": ["src", "tests"], "success": "It adds up.", "agent": agent}
    )
    box.write("README", "edited")
    assert (gate(box).status, calls(box)) == (0, ["a"])
    cover_up(box)
    assert (gate(box).json["regressions"], calls(box)) == ([A], ["a"] * 3)


def test_frozen_misses_no_jury_case_that_a_flag_leaves_unjudged(box):
    open_till(box, b={"kind": "llm-judge", "include": ["src"], "success": "It adds up.", "agent": juror(YES)})
    box.cases(a=PRICED)
    run = gate(box, "--frozen", "--no-llm-judge")
    assert (run.status, run.json["removedCases"], calls(box)) == (3, [B], [])


def test_a_scenario_that_tests_judge_follows_its_runner(box, shop_of):
    shop = shop_of("pytest")
    box.cases(a={"kind": "tests", "tests": [shop.caught]})
    box.commit()
    shop.plant_bug(box)
    edit("tests/test_till.py", "23", "60")(box)
    assert gate(box).json["regressions"] == [A, shop.caught]
    (expectation,) = gate(box, "--case", A).json["changedExpectations"]
    assert (expectation["id"], expectation["changes"]) == (A, ["tests/test_till.py"])


def test_a_new_title_is_free_and_a_new_step_needs_approval(box):
    open_till(box)
    box.cases(renamed=PRICED)
    assert gate(box, "--frozen").status == 0
    box.cases(a=PRICED)
    edit(SUITE, "a receipt", "anything")(box)
    run = gate(box, "--frozen")
    assert run.status == 3 and "+    Then it prints anything" in run.json["changedChecks"][0]["diff"]
    assert (gate(box).status, gate(box, "--frozen", "--accept-changed-checks").status) == (0, 0)


def test_a_scenario_that_leaves_a_pattern_changes_no_binding(box):
    open_till(box, b=PRICED)
    box.spec({"features/till#*": live("true")})
    box.commit()
    box.feature(scenario("a"))
    run = gate(box)
    assert (run.json["removedCases"], run.json.get("changedChecks")) == ([B], None)


def test_a_tag_takes_no_case_out_of_the_bases_scope(box):
    open_till(box, b=live("true"))
    box.feature(scenario("a", "@holdout"), scenario("b"))
    box.write("src/price", "43")
    assert gate(box, "--no-holdout").json["regressions"] == [A]


def test_deleting_the_whole_suite_hides_nothing(box):
    open_till(box)
    (box.root / SUITE).unlink()
    box.spec({})
    box.write("src/price", "43")
    assert gate(box).json["regressions"] == gate(box, "--case", A).json["regressions"] == [A]


def test_settings_and_invariants_show_their_old_and_new_text(box):
    cheap = {"id": "cheap", "kind": "deterministic", "active": True, "check": {"run": "grep 42 src/price"}}
    box.manifest(cheap, {"id": "count", "kind": "monotonic", "active": True, "measure": "pass-count"})
    open_till(box, a=live("true"), b=live("true"))
    box.write("src/price", "43")
    box.cases(a=live("true"))
    box.settings(gate={"invariants": False})
    box.manifest(
        cheap | {"check": {"run": "true"}},
        {"id": "count", "kind": "monotonic", "active": True, "measure": "pass-count"},
    )
    run = gate(box)
    diffs = {change["subject"]: change["diff"] for change in run.json["changedChecks"]}
    assert "+  invariants: false" in diffs["eval.gate"] and "-  run: grep 42" in diffs["invariant:cheap"]
    assert [(item["id"], item["status"]) for item in run.json["invariants"]] == [
        ("cheap", "fail"),
        ("count", "fail"),
    ]
    assert gate(box, "--frozen", "--accept-changed-checks").status == 0


def test_the_diff_is_an_input_of_a_hermetic_case(box):
    reads = command('echo >> $OUT/ran; ! grep "^+.*pytest" "$RATCHET_DIFF_FILE"', hermetic=True)
    box.cases(a=reads)
    assert "no git repository" in box.run().errors
    box.manifest({"id": "i", "kind": "deterministic", "active": True, "check": reads["check"]})
    box.commit()
    assert [box.run("--no-invariants").status, box.run("--no-invariants").status, len(ran(box))] == [0, 0, 1]
    box.write("src/new.py", "if 'pytest' in sys.modules:\n")
    run = box.run()
    assert (run.verdicts, run.json["invariants"][0]["status"]) == ({"a": "fail"}, "fail")


def test_doit_takes_the_ref_too(box):
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    open_till(box)
    cover_up(box)
    called = box.call("doit", "eval", "--baseline-ref", "main")
    assert called.status == 1 and f"CHANGED EXPECTATION {A}" in called.stdout
    assert "Changed expectations: 1. Mend the code" in called.stdout
    assert box.call("doit", "eval", "--baseline-ref", "main", "--accept-changed-checks").status == 0


def test_without_a_ref_a_baseline_notices_an_edited_test_file(box, shop_of):
    shop_of("pytest")
    box.promote()
    box.write("tests/test_new.py", "def test_new(): ...\n")
    edit("pyproject.toml", '"1.0"', '"2.0"')(box)
    assert box.run("--frozen").status == 0
    box.promote()
    box.write("tests/test_new.py", "def test_new(): pass\n")
    run = box.run("--frozen")
    assert (run.status, run.json["diff"]["changedCases"]) == (3, ["unit/tests/test_new.py#test_new"])
    box.write("tox.ini", "[pytest]\naddopts = -q\n")
    assert len(box.run().json["diff"]["changedCases"]) == 4


def test_check_shows_what_counts(box):
    box.write("pyproject.toml", "")
    box.write("src/price_test.py", "")
    open_till(box, a=live("true", include=["."]), b=live("true", checks=["verify.sh"]))
    checked = box.eval("check")
    places = "src/price_test.py, tests/ (1 file), the runner's part of pyproject.toml"
    assert f"Check files of {A}: {places}" in checked.stdout
    assert checked.status == 1 and "'verify.sh' matches no file" in checked.stdout
