from importlib.util import find_spec

import pytest
from runners.starting import only
from support import require

from ratchet_tasks.runners.results import LOAD
from ratchet_tasks.runners.selection import Selection

SUMS = """
@shop
Feature: Sums
  Background:
    Given a till
  Scenario: adds (really?)
    Then 1 and 1 make 2
  @holdout
  Scenario: adds (really?)
    Then 1 and 1 make 3
  Scenario: unwritten
    Then nobody wrote this
  Rule: rows
    Scenario Outline: <a> more
      Then <a> and 1 make 3
      Examples: small
        | a |
        | 2 |
        | 3 |
"""
ROWS = ["2 more -- @1.1 small", "3 more -- @1.2 small"]


@pytest.fixture(autouse=True)
def sums(project):
    require(find_spec("behave"), "behave")
    project.write("features/sums.feature", SUMS)
    project.write(
        "features/steps/steps.py",
        """
        import os, time
        from behave import step

        @step("a till")
        def till(context): pass
        @step("it hangs")
        def hangs(context): time.sleep(60)
        @step("{a:d} and {b:d} make {c:d}")
        def adds(context, a, b, c):
            print("adding", a)
            with open(os.environ["OUT"] + "/ran", "a") as file:
                print(a, b, c, file=file)
            assert a + b == c
        """,
    )


def test_each_scenario_and_row_has_its_own_result(project):
    project.write("behave.ini", "[behave]\nstop = true\n")
    project.write("features/bad.feature", "Feature: x\n  Scenario: y\n    Given a till\n  Examples:\n")
    started = project.start("behave")
    assert started.error is None
    assert started.verdicts == {
        LOAD: "fail",
        "adds (really?)": "pass",
        "adds (really?) (2)": "fail",
        "unwritten": "fail",
        ROWS[0]: "pass",
        ROWS[1]: "fail",
    }
    test = started.tests["adds (really?) (2)"]
    assert (test.file, test.line, test.feature) == ("features/sums.feature", 8, "Sums")
    assert (test.tags, [step.text for step in test.steps]) == (
        ["@holdout", "@shop"],
        ["a till", "1 and 1 make 3"],
    )
    assert test.message.startswith("AssertionError: assert a + b == c\nThen 1 and 1 make 3")
    assert test.message.count("adding 1") == 1
    assert started.tests["unwritten"].message.startswith("The step is undefined.")


@pytest.mark.parametrize(
    "selection, ran",
    [
        (only(holdout=True), ["1 1 3"]),
        (only(ids=[f"unit/features/sums.feature#{ROWS[1]}"]), ["3 1 3"]),
        (Selection(fail_fast=True), ["1 1 2", "1 1 3"]),
    ],
)
def test_only_the_selected_scenarios_run(project, selection, ran):
    started = project.start("behave", selection)
    assert (project.box.lines("ran"), len(started.ids), started.error) == (ran, len(ran), None)


def test_hooks_may_add_rows_skip_retry_and_fail(project):
    project.write("features/broken.feature", "Feature: Broken\n  Scenario: never\n    Given a till\n")
    project.write(
        "features/environment.py",
        """
        from behave.contrib.scenario_autoretry import patch_scenario_with_autoretry
        tries = []

        def before_feature(context, feature):
            assert feature.name != "Broken", "no database"
            feature.rules[0].scenarios[0].examples[0].table.add_row(["7"])
            feature.scenarios[2].skip("not yet")
            for scenario in feature.scenarios[:2]:
                patch_scenario_with_autoretry(scenario)

        def before_scenario(context, scenario):
            tries.append(scenario)
            assert len(tries) > 1
        """,
    )
    started = project.start("behave")
    tests = started.tests
    assert (started.error, tests["never"].failure, tests["unwritten"].message) == (None, "setup", "not yet")
    assert "no database" in tests["never"].message
    names = ["adds (really?)", "adds (really?) (2)", "7 more -- @1.3 small"]
    assert [started.verdicts[name] for name in names] == ["pass", "fail", "fail"]


@pytest.mark.parametrize(
    "file, text, error",
    [
        ("features/steps/more.py", "import absent_module", "features/steps/more.py could not be loaded"),
        ("features/environment.py", "def before_all(context): 1 / 0", "ended early. It left 5 tests"),
        ("features/environment.py", "def after_feature(context, feature): 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_failure_outside_the_scenarios_is_an_error(project, file, text, error):
    project.write(file, text)
    assert error in project.start("behave").error


def test_a_hang_fails_its_scenario(project):
    project.write("features/z.feature", "Feature: Z\n  Scenario: stuck\n    Then it hangs\n")
    started = project.start("behave", timeout_ms=3000)
    assert (started.tests["stuck"].failure, len(started.ids), started.error) == ("hang", 6, None)


def test_a_dry_run_passes_nothing(project):
    assert "pass" not in project.start("behave", run="behave --dry-run").verdicts.values()
