"""A runner's tests as cases in every command."""

import pytest
from support import command

PAY, TIP = "unit/tests/test_till.py#test_pay", "unit/tests/test_tips.py#test_tip"


@pytest.fixture
def till(box):
    box.write("till.py", "PRICE = 3\n")
    box.write("conftest.py", "import os\nos.system('echo start >> $OUT/starts')\n")
    box.write("tests/test_till.py", "import till\ndef test_pay():\n    assert till.PRICE == 3\n")
    box.write("tests/test_tips.py", "import pytest\n@pytest.mark.holdout\ndef test_tip():\n    pass\n")
    runner(box)
    return box


def runner(box, **keys):
    box.spec({"runners": {"unit": {"type": "pytest"} | keys}}, file="unit.yaml")


def by_id(ran):
    return {case["id"]: case["verdict"] for case in ran.json["cases"]}


def test_set_lists_the_tests_last_seen(till):
    assert "has not run here yet" in till.eval("set", "--json").json["warnings"][0]
    till.run()
    assert [case["id"] for case in till.eval("set", "--json").json["cases"]] == [PAY, TIP]
    assert [case["id"] for case in till.eval("set", "--json", "--holdout").json["cases"]] == [TIP]
    assert (till.eval("check").status, len(till.lines("starts"))) == (0, 1)


def test_scopes_choose_among_tests_and_retire_no_others(till):
    till.cases(pay=command("true"))
    till.promote()
    for flags, ids in {
        "--no-holdout": ["features/till#pay", PAY],
        "--path till.feature": ["features/till#pay"],
    }.items():
        ran = till.run(*flags.split())
        assert (ran.status, list(by_id(ran)), ran.json["diff"]["retiredCases"]) == (0, ids, [])
    assert "would drop 2 cases" in till.eval("baseline", "latest").refusal


def test_a_glob_that_matches_no_test_is_an_error(till):
    ran = till.run("--case", PAY, "--case", "unit/*#test_typo")
    assert (ran.status, "No case matches 'unit/*#test_typo'" in ran.errors) == (3, True)
    assert "No case matches" in till.run("--case", "other/*").refusal


def test_a_skip_by_the_runner_is_an_error_and_one_by_the_config_is_not(till):
    till.promote()
    till.settings(skip=["*#test_tip"])
    assert (till.run().status, till.report().cases["test_tip"]["skip"]["source"]) == (0, "config")
    till.write("tests/test_till.py", "import pytest\ndef test_pay():\n    pytest.skip('later')\n")
    assert f"{PAY}: It passed in the baseline, and its runner skips it now." in till.run().errors


def test_the_known_tests_of_a_file_that_does_not_load_fail_and_can_be_run_again(till):
    till.promote()
    till.write("till.py", "PRICE = (\n")
    ran = till.run()
    assert (ran.json["regressions"], by_id(ran)["unit/tests/test_till.py#(load)"]) == ([PAY], "fail")
    till.write("till.py", "PRICE = 3\n")
    assert by_id(till.run("--failed")) == {PAY: "pass"}


def test_a_runner_that_stops_midway_retires_nothing_and_cannot_be_promoted(till):
    till.promote()
    till.write("tests/test_tips.py", "import os\ndef test_tip():\n    os._exit(0)\n")
    ran = till.run()
    assert (ran.status, by_id(ran)) == (3, {"unit/*#*": "unjudged", PAY: "pass"})
    assert (ran.json["diff"]["retiredCases"], "incomplete" in till.eval("baseline", "latest").refusal) == (
        [],
        True,
    )


def test_a_failed_setup_is_the_machines_fault_only_if_it_once_worked(till):
    runner(till, setup="test ! -e $OUT/down; test ! -e $OUT/down && touch built")
    till.promote()
    (till.out / "down").touch()
    assert till.run("--fresh").status == 3
    runner(till, setup="false")
    assert till.run().json["regressions"] == [PAY, TIP]


@pytest.mark.parametrize(
    ("keys", "status"), [({"type": "pytests"}, 3), ({"dir": "../up"}, 3), ({"type": "junit"}, 3)]
)
def test_an_invalid_runner_is_an_error(till, keys, status):
    till.cases(pay=command("true"))
    runner(till, **keys)
    assert (till.run().status, till.eval("check").status) == (status, 1)


@pytest.mark.parametrize(("listed", "status"), [([], 3), (["*#test_pay"], 0)])
def test_a_test_that_passes_in_another_whole_start_is_flaky(till, listed, status):
    till.settings(flaky=listed)
    till.promote()
    till.write("till.py", "import os\nPRICE = 4 if os.system('mkdir $OUT/once') == 0 else 3\n")
    ran = till.run()
    assert (ran.status, ran.cases["test_pay"]["flaky"], ran.json["regressions"]) == (status, True, [])


def test_a_test_that_fails_only_after_another_is_a_regression(till):
    till.promote()
    till.write("tests/test_first.py", "import till\ndef test_sale():\n    till.PRICE = 2\n")
    assert till.run().json["regressions"] == [PAY]


def test_a_hermetic_runner_is_not_started_on_an_unchanged_tree(till):
    runner(till, hermetic=True)
    first = till.run().json["runId"]
    assert (till.run().cases["test_pay"]["reusedFrom"], len(till.lines("starts"))) == (first, 1)
    till.write("till.py", "PRICE = 4\n")
    assert till.run().status == till.run().status == 1


def test_shards_divide_the_files_and_merge_into_the_whole(till):
    for number in range(6):
        till.write(f"tests/test_{number}.py", "def test_it():\n    pass\n")
    till.cases(pay={"kind": "tests", "tests": [PAY, TIP]})
    shards = [by_id(till.run("--shard", f"{index}/2")) for index in (1, 2)]
    merged = till.eval("merge", "--json", *till.run_files())
    assert all(shards) and shards[0].keys().isdisjoint(shards[1])
    assert (merged.status, by_id(merged)) == (0, by_id(till.run()))


def test_a_scenario_starts_only_the_tests_that_it_names(till):
    till.cases(pay={"kind": "tests", "tests": [PAY]}, tip={"kind": "tests", "tests": ["unit/*#test_skipped"]})
    till.write("tests/test_tips.py", "import pytest\n@pytest.mark.skip\ndef test_skipped():\n    pass\n")
    assert by_id(till.run("--case", "features/till#pay")) == {"features/till#pay": "pass"}
    assert "test_skipped is no sure pass" in till.run().errors


def test_doit_takes_a_runner_and_its_tests_as_targets(till):
    till.write("dodo.py", "from ratchet_tasks import task_eval\n")
    till.write("till.py", "PRICE = 4\n")
    assert "runner:unit" in till.call("doit", "list", "--all").stdout
    targets = ("runner:unit", f"case:{TIP}", "case:unit/*#test_typo")
    assert [till.call("doit", target).status for target in targets] == [1, 0, 3]


def test_a_shell_opens_in_a_runners_copy(till):
    opened = till.finish(till.start("ratchet", "eval", "shell", PAY, stdin=-1), typed="cat till.py\n")
    assert (opened.status, opened.stdout) == (0, "PRICE = 3\n")


@pytest.fixture
def slow(till):
    for name in "ab":
        till.write(
            f"tests/test_{name}.py",
            f"import time, till\ndef test_{name}():\n    time.sleep(1.6)\n    till.seen = True\n",
        )
    till.promote()
    (till.out / "starts").unlink()
    return till


def starts(box, *flags):
    """The exit status, and how often the runner started."""
    ran = box.run("-j2", *flags)
    count = len(box.lines("starts"))
    (box.out / "starts").unlink()
    return ran.status, count


def test_a_slow_suite_is_split_unless_frozen_and_loses_no_new_file(slow):
    assert starts(slow, "--frozen") == (0, 1)
    slow.write("tests/test_new.py", "def test_new():\n    pass\n")
    assert (starts(slow), slow.report().json["scorecard"]["pass"]) == ((0, 2), 5)


@pytest.mark.parametrize("line", ["assert till.seen", "hasattr(till, 'seen') or pytest.skip()"])
def test_a_suite_that_fails_or_skips_only_when_split_passes_and_is_split_no_more(slow, line):
    slow.write(
        "tests/test_b.py", f"import pytest, time, till\ndef test_b():\n    time.sleep(1.6)\n    {line}\n"
    )
    assert (starts(slow), starts(slow)) == ((0, 3), (0, 1))
