"""A failure is confirmed before it is blamed on the code."""

import pytest
from support import by_model, command, scenario

YES = """cat > /dev/null; echo vote >> $OUT/votes
echo '[{"clause": "it prints a receipt", "verdict": "yes", "evidence": "price.txt"}]'"""


def failing(times, then="true"):
    """Sound until $OUT/armed exists. It then fails so many times."""
    return (
        "test -e $OUT/armed || exit 0; echo try >> $OUT/tries; "
        f"if test $(wc -l < $OUT/tries) -gt {times}; then {then}; else echo jammed; false; fi"
    )


def arm(box):
    box.promote()
    (box.out / "armed").touch()


@pytest.mark.parametrize(("times", "status", "tries"), [(1, 3, 2), (2, 3, 3), (3, 1, 3)])
def test_a_would_be_regression_is_judged_up_to_twice_more(box, times, status, tries):
    box.cases(pay=command(failing(times)))
    arm(box)
    ran = box.run("-j1")
    assert (ran.status, len(box.lines("tries"))) == (status, tries)
    assert ran.json["regressions"] == (["features/till#pay"] if status == 1 else [])
    assert ("eval.flaky" in ran.errors and "jammed" in ran.errors) == (status == 3)


def test_a_time_out_is_tried_once_more(box):
    box.cases(pay=command("test -e $OUT/armed || exit 0; echo try >> $OUT/tries; sleep 30", timeoutMs=1500))
    arm(box)
    assert (box.run().status, len(box.lines("tries"))) == (1, 2)


@pytest.mark.parametrize(("times", "status"), [(2, 0), (3, 1)])
def test_a_listed_flake_may_pass_on_a_retry_and_fails_when_every_try_does(box, times, status):
    box.settings(flaky=["*#pay"])
    box.cases(pay=command(failing(times)))
    (box.out / "armed").touch()
    ran = box.run("-j1")
    assert (ran.status, ran.errors, ran.cases["pay"].get("flaky", False)) == (status, "", status == 0)


def test_after_three_confirmed_regressions_only_listed_flakes_are_retried(box):
    broken = command("test -e $OUT/armed || exit 0; echo $RATCHET_SCENARIO >> $OUT/ran; false")
    box.settings(flaky=["*#z"])
    box.cases(**dict.fromkeys("abcde", broken), z=command(failing(1)))
    arm(box)
    ran = box.run("-j1")
    assert "".join(sorted(box.lines("ran"))) == "aaabbbcccde"
    assert (len(ran.json["regressions"]), ran.verdicts["z"]) == (5, "pass")


def test_known_failures_do_not_use_up_the_confirmations(box):
    box.cases(**dict.fromkeys("abc", command("sleep 0.1; false")), z=command(failing(1)))
    arm(box)
    assert box.run("-j4", "--allow-known-failures").json["regressions"] == []


def test_a_program_that_the_machine_has_lost_is_an_error_only_where_the_case_passed(box):
    box.program("franker", "true")
    box.cases(pay=command("franker --stamp"))
    box.promote()
    (box.bin / "franker").unlink()
    box.cases(pay=command("franker --stamp"), tip=command("franker --tip"))
    ran = box.run()
    assert (ran.verdicts, ran.json["regressions"]) == ({"pay": "unjudged", "tip": "fail"}, [])
    assert "can't find `franker`" in ran.errors


def test_a_capture_that_works_on_a_retry_gets_its_votes(box):
    box.settings(agent={"command": YES})
    box.cases(pay=by_model(capture=failing(1)))
    arm(box)
    ran = box.run()
    assert (ran.status, ran.verdicts, len(box.lines("votes"))) == (3, {"pay": "pass"}, 2)


def test_a_vote_is_never_repeated(box):
    box.settings(agent={"command": YES})
    box.cases(pay=by_model())
    box.promote()
    box.settings(agent={"command": YES.replace('"yes"', '"no"')})
    assert (box.run().status, len(box.lines("votes"))) == (1, 2)


def test_exclusive_cases_of_two_runs_take_turns(box):
    box.cases(
        pay=command("echo try >> $OUT/tries; mkdir $OUT/port && sleep 1 && rmdir $OUT/port", exclusive=True)
    )
    runs = [box.start("ratchet", "eval", "run") for _ in range(2)]
    assert ([box.finish(run).status for run in runs], len(box.lines("tries"))) == ([0, 0], 2)


def test_an_exclusive_case_can_start_a_run_that_has_one(box):
    inner = box.fixture / ".ratchet"
    box.write(inner / "features/f.feature", "Feature: F\n" + scenario("a"))
    box.write(inner / "evals/fixtures/shop/price.txt", "1")
    box.write(inner / "evals/specs/f.yaml", {"features/f#a": command("true", exclusive=True)})
    box.cases(pay=command("ratchet eval run", exclusive=True, timeoutMs=60_000))
    assert box.run().status == 0
