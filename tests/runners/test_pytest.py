from importlib.util import find_spec

import pytest
from msgspec.structs import replace
from runners.starting import only
from support import require

from ratchet_tasks.runners.results import LOAD
from ratchet_tasks.runners.selection import Selection

WAITS_FOR_THE_STOP = """
import time, ratchet_pytest
while not ratchet_pytest._channel.should_stop(): time.sleep(0.01)
"""
NOTING = """
import os, pytest

def note(word):
    with open(os.environ["OUT"] + "/ran", "a") as file:
        print(word, file=file)

def test_a(): note("a")
@pytest.mark.slow
def test_b(): note("b"); assert False
@pytest.mark.holdout
def test_c(): note("c"); assert False
def test_d(): note("d")
"""


@pytest.fixture(autouse=True)
def without_other_plugins(box):
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def test_every_way_that_a_test_can_end(project):
    project.write("pytest.ini", "[pytest]\naddopts = -x --lf --lfnf=none --sw --doctest-modules\n")
    project.write("test_broken.py", "import absent_module\n")
    project.write("test_optional.py", "import pytest\npytest.importorskip('absent_module')\n")
    project.write(
        "tests/test_all.py",
        '''
        """
        >>> 1 + 1
        3
        """
        import unittest, pytest

        @pytest.fixture
        def no_start(): raise OSError("no start")
        @pytest.fixture
        def no_end():
            yield
            raise OSError("no end")

        def test_fails():
            print("its own output")
            assert 2 * 3 == 5
        @pytest.mark.slow
        def test_passes(): print("another's output")
        def test_setup(no_start): pass
        def test_teardown(no_end): pass
        def test_skips(): pytest.skip("not today")
        @pytest.mark.xfail(reason="a known bug")
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass

        class Old(unittest.TestCase):
            def test_sub(self):
                for n in range(3):
                    with self.subTest(n=n):
                        self.assertNotEqual(n, 1)
            def test_sub_skips(self):
                with self.subTest():
                    self.skipTest("one part")
        ''',
    )
    started = project.start("pytest")
    assert started.error is None
    assert {
        i.removeprefix("tests/test_all.py#"): t.failure or t.verdict
        for i, t in zip(started.ids, started.results.tests, strict=True)
    } == {
        "test_broken.py#(load)": "load",
        "test_optional.py#(load)": "skipped",
        "test_all": "test",
        "test_fails": "test",
        "test_passes": "pass",
        "test_setup": "setup",
        "test_teardown": "test",
        "test_skips": "skipped",
        "test_xfail": "skipped",
        "test_xpass": "pass",
        "test_strict": "test",
        "Old::test_sub": "test",
        "Old::test_sub_skips": "pass",
    }
    tests = started.tests
    failure = tests["test_fails"].message
    assert failure.startswith("assert (2 * 3) == 5\n") and failure.endswith("its own output")
    assert "\ntests/test_all.py:16: AssertionError" in failure and "another's" not in failure
    assert started.results.tests[0].message.startswith("ModuleNotFoundError: No module named 'absent_module'")
    assert (tests["test_passes"].tags, tests["test_fails"].line) == (["@slow"], 14)
    assert (tests["test_skips"].message, tests["test_xfail"].message) == (
        "not today",
        "expected to fail: a known bug",
    )
    assert "(n=1)" in tests["Old::test_sub"].message


def test_names_are_the_same_in_every_copy_and_hold_no_secret(project):
    project.box.env["API_TOKEN"] = "hunter2hunter2"
    project.write(
        "shop/test_ids.py",
        """
        import os, pytest
        @pytest.mark.parametrize("x", [__file__, repr(object()), repr(int.__add__.__get__(7)), "0xdeadbeef",
                                       os.environ["API_TOKEN"], "a#b*<c>"])
        def test(x): pass
        @pytest.mark.parametrize("x", [object(), object()], ids=repr)
        def test_twins(x): pass
        """,
    )
    started = project.start("pytest", dir="shop")
    assert started.ids[0] == "shop/test_ids.py#test[shop/test_ids.py]"
    assert list(started.tests)[3:] == [
        "test[0xdeadbeef]",
        "test[***]",
        "test[a#b*<c>]",
        "test_twins[<object object at 0x...>]",
        "test_twins[<object object at 0x...>] (2)",
    ]
    again = project.start("pytest", only(ids=[f"unit/{started.ids[-1]}"]), dir="shop")
    assert (again.ids, again.error) == (started.ids[-1:], None)


@pytest.mark.parametrize(
    "selection, ran",
    [
        (only(cases=["unit/*#test_d", "*_a"]), "ad"),
        (only(tags="@slow"), "b"),
        (only(holdout=False), "abd"),
        (only(ids=["unit/test_x.py#test_gone"]), ""),
        (Selection(likely=[("test_x.py", "test_d"), ("test_x.py", "test_b")]), "db"),
        (Selection(fail_fast=True, known=["unit/test_x.py#test_b"]), "abc"),
    ],
    ids=["globs", "tags", "holdout", "nothing", "named", "fail-fast"],
)
def test_only_the_selected_tests_run(project, selection, ran):
    project.write("test_x.py", NOTING)
    started = project.start("pytest", selection)
    assert project.box.lines("ran") == [name[-1] for name in started.tests] == list(ran)
    assert (started.error, started.results.stopped) == (None, selection.fail_fast)


def test_a_shard_without_tests_still_notices_a_wrong_command(project):
    assert "not found: absent" in project.start("pytest", Selection(shard=(1, 2)), run="pytest absent").error


def test_fail_fast_stops_collecting_and_still_ends_in_good_order(project):
    project.write("conftest.py", "import os\ndef pytest_unconfigure(): os.system('echo end >> $OUT/ran')")
    project.write("test_a.py", "import absent_module")
    project.write("test_b.py", WAITS_FOR_THE_STOP)
    project.write("test_c.py", "import os\nos.system('echo collected >> $OUT/ran')")
    started = project.start("pytest", Selection(fail_fast=True))
    assert (started.results.stopped, started.error, project.box.lines("ran")) == (True, None, ["end"])


@pytest.mark.parametrize("handler", ["raise", "raise ImportError"])
def test_a_stop_interrupts_a_file_that_is_being_collected_and_blames_nothing(project, handler):
    project.write("conftest.py", "import os\ndef pytest_unconfigure(): os.system('echo end >> $OUT/ran')")
    project.write(
        "test_a.py",
        f"""
        import os, time
        try:
            open(os.environ["OUT"] + "/collecting", "w").close()
            time.sleep(600)
        except BaseException:
            {handler}
        """,
    )
    told = (project.box.out / "collecting").exists
    started = project.start("pytest", Selection(fail_fast=True), should_stop=told)
    assert (started.results.stopped, started.ids, project.box.lines("ran")) == (True, [], ["end"])


def test_only_the_functions_of_named_tests_are_collected(project):
    project.write(
        "conftest.py", "import os\ndef pytest_itemcollected(item): os.system(f'echo {item.name} >> $OUT/ran')"
    )
    project.write("test_x.py", "def test_a(): pass\ndef test_b(): pass\ndef test_new(): pass\n")
    durations = {"test_x.py": {"test_a": (1, 1), "test_b": (1, 1)}}
    started = project.start("pytest", replace(only(ids=["unit/test_x.py#test_b"]), durations=durations))
    assert (started.verdicts, project.box.lines("ran")) == ({"test_b": "pass"}, ["test_b", "test_new"])


def test_a_skipped_test_is_reported_and_not_run(project):
    project.write("test_x.py", NOTING)
    started = project.start("pytest", Selection(skip=["unit/*_b", "unit/*_c"]))
    assert (project.box.lines("ran"), started.verdicts["test_b"], started.error) == (
        ["a", "d"],
        "skipped",
        None,
    )


def test_ten_thousand_selected_tests_and_no_look_at_other_files(project):
    project.write("test_other.py", "import os; os._exit(1)")
    project.write("test_x.py", "import pytest\n@pytest.mark.parametrize('n', range(3))\ndef test(n): pass")
    started = project.start("pytest", only(ids=[f"unit/test_x.py#test[{n}]" for n in range(1, 10_001)]))
    assert (list(started.tests), started.error) == (["test[1]", "test[2]"], None)


@pytest.mark.parametrize(
    "file, text, error, kept",
    [
        (
            "test_z.py",
            "import os\ndef test_y(): os._exit(0)\ndef test_z(): pass",
            "stopped midway, in unit/test_z.py#test_y. It left 2 tests",
            1,
        ),
        ("test_z.py", "import os\nos._exit(0)", "stopped midway, in test_z.py", 0),
        (
            "test_z.py",
            "import pytest\ndef test_y(): pytest.exit('bye', 0)\ndef test_z(): pass",
            "ended early. It left 1 test",
            2,
        ),
        ("pytest.ini", "[pytest]\naddopts = --collect-only", "ended early", 0),
        ("pytest.ini", "[pytest]\naddopts = --setup-only", "skipped every test", 1),
        ("pytest.ini", "[pytest]\naddopts = --no-such-flag", "unrecognized arguments", 0),
        ("test_a.py", "", "ran no test", 0),
        (
            "conftest.py",
            "def pytest_sessionfinish(session): session.exitstatus = 1",
            "failed, although no test did",
            1,
        ),
        ("conftest.py", "import absent_module", "conftest.py could not be loaded", 1),
        ("sub/conftest.py", "import absent_module", "sub could not be loaded", 2),
    ],
    ids=[
        "exit",
        "exit-in-load",
        "pytest-exit",
        "collect-only",
        "setup-only",
        "usage",
        "empty",
        "status",
        "conftest",
        "inner-conftest",
    ],
)
def test_an_unclean_end_is_an_error_that_keeps_finished_verdicts(project, file, text, error, kept):
    project.write("test_a.py", "def test_a(): pass")
    project.write(file, text)
    started = project.start("pytest")
    assert error in started.error and len(started.ids) == kept


@pytest.mark.parametrize(
    "run, error",
    [
        ("bash -c pytest", "pass on the arguments"),
        ("no-such-pytest", "did not start. It needs pytest"),
        ("PYTHONPATH=src pytest -m 'not slow'\n", None),
        ('pytest -m "not slow" "$@" | cat', None),
    ],
    ids=["dropped", "missing", "own-path", "placed"],
)
def test_the_users_command(project, run, error):
    project.write("test_a.py", "import pytest\ndef test_a(): pass\n@pytest.mark.slow\ndef test_b(): pass")
    started = project.start("pytest", run=run)
    assert (
        error in started.error if error else (started.error, started.verdicts) == (None, {"test_a": "pass"})
    )


@pytest.mark.parametrize(
    "text, name, is_error",
    [
        ("def test_z(): sleep(60)", "test_z", False),
        ("def test_y(): sleep(60)\ndef test_z(): pass", "test_y", True),
        ("sleep(60)", LOAD, True),
    ],
    ids=["last", "midway", "loading"],
)
def test_a_hang_fails_what_was_at_work(project, text, name, is_error):
    project.write("test_a.py", "def test_a(): pass")
    project.write("test_z.py", f"from time import sleep\n{text}")
    started = project.start("pytest", timeout_ms=4000)
    assert (started.tests[name].failure, bool(started.error)) == ("hang", is_error)
    assert started.verdicts.get("test_a") == (None if name == LOAD else "pass")


def test_a_command_may_start_pytest_twice(project):
    project.write("test_a.py", "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)")
    project.write("test_x.py", NOTING)
    run = 'pytest test_a.py "$@"; pytest test_x.py "$@"'
    started = project.start("pytest", only(cases=["*_a", "*_d"]), run=run)
    assert (started.ids, started.error) == (
        ["test_a.py#test_a", "test_x.py#test_a", "test_x.py#test_d"],
        None,
    )
    assert "started again" in project.start("pytest", run=run).error


def test_a_flood_of_failures_keeps_each_ones_own_message(project):
    project.write(
        "test_a.py",
        "import pytest\n@pytest.mark.parametrize('n', range(202))\ndef test(n): raise OSError(n, 'x' * 999)",
    )
    tests = project.start("pytest", run="pytest --tb=native").results.tests
    assert tests[-1].message.startswith("OSError: [Errno 201]") and len(tests[-1].message) < 400 < len(
        tests[0].message
    )


def test_a_test_may_read_its_arguments_start_pytest_and_replace_the_clock(project):
    project.write("inner/check.py", "def test_inner(): assert False")
    project.write(
        "test_a.py",
        """
        import os, subprocess, sys, time, pytest
        def test_arguments(): assert sys.argv[1:] == []
        def test_process(): assert subprocess.call(["pytest", "inner/check.py"]) == 1
        def test_here(): assert pytest.main(["inner/check.py"]) == 1
        def test_patches(): os.write = os.access = time.perf_counter = None
        """,
    )
    started = project.start("pytest", Selection(fail_fast=True))
    assert (list(started.verdicts.values()), started.error) == (["pass"] * 4, None)


def test_xdist_selects_too_and_a_crashed_worker_fails_its_test(project):
    project.write("pytest.ini", "[pytest]\naddopts = -p xdist.plugin -n 2 -x\n")
    project.write("test_x.py", NOTING + "def test_e(): os._exit(1)\n")
    project.write("test_broken.py", "import absent_module\n")
    started = project.start("pytest", only(holdout=False))
    assert started.verdicts == {
        "test_a": "pass",
        "test_b": "fail",
        "test_d": "pass",
        "test_e": "fail",
        LOAD: "fail",
    }
    assert (sorted(project.box.lines("ran")), started.results.parallel, started.error) == (
        list("abd"),
        True,
        None,
    )


def test_pytest_bdd_gives_steps_and_tags(project):
    require(find_spec("pytest_bdd"), "pytest-bdd")
    project.write(
        "sum.feature",
        """
        Feature: Sums
          @quick
          Scenario Outline: adds
            Given the number <n>
            Examples:
              | n |
              | 1 |
        """,
    )
    project.write("test_sum.py", "from pytest_bdd import scenarios\nscenarios('sum.feature')\n")
    (test,) = project.start("pytest", run="pytest -p pytest_bdd.plugin").results.tests
    assert (test.name, test.verdict, test.tags, test.feature) == ("test_adds[1]", "fail", ["@quick"], "Sums")
    assert [(step.keyword, step.text) for step in test.steps] == [("Given", "the number 1")]
