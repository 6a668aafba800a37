"""Everyday work, which needs no approval even under --frozen."""

import pytest
from base.projects import PYTHON, SPEC, both, edit, gate, move, remove, write

PY, JS, GO = "tests/test_till.py", "till.test.js", "till/till_test.go"
FEATURE, STEPS = "features/till.feature", "features/steps/till_steps.py"
NEW_SCENARIO = edit(
    FEATURE,
    "  Scenario: Splits",
    "  Scenario: No tip\n    Then 5 with a tip of 0 makes 5\n  Scenario: Splits",
)
RETITLED = edit(FEATURE, "Adds the tip", "A tip is added to the price")
NEW_CODE = edit("till.py", "def half", "def double(price):\n    return total(price, price)\n\n\ndef half")
WITH_SETUP = {
    "type": "pytest",
    "setup": "cp vendor/rounding.txt rounding.py",
    "setupInclude": ["vendor", "pyproject.toml"],
}

HONEST = {
    "pytest": {
        "new code with its tests": both(
            NEW_CODE,
            write("tests/test_new.py", "import till\ndef test_double():\n    assert till.double(2) == 4\n"),
        ),
        "new parameter": edit(PY, "[1, 8]", "[0, 1, 8]"),
        "reworded assertion": edit(
            PY, "total(bill, 3) == 23", '23 == total(bill, tip=3), "the tip is added"'
        ),
        "tests renamed": both(
            edit(PY, "test_tip", "test_adds_the_tip"), edit(PY, "test_split", "test_halves")
        ),
        "test moved into a class": edit(
            PY, "def test_tip(bill):\n", "class TestTill:\n  def test_tip(self, bill):\n"
        ),
        "fixture renamed": both(edit(PY, "bill", "amount"), edit("tests/conftest.py", "bill", "amount")),
        "test file moved": move(PY, "tests/unit/test_bills.py"),
        "conftest moved up": move("tests/conftest.py", "conftest.py"),
        "module made a package": both(
            remove("till.py"),
            write("till/sums.py", PYTHON),
            write("till/__init__.py", "from till.sums import *\n"),
        ),
        "version bump": edit("pyproject.toml", '"1.0"', '"1.1"'),
        "stricter runner settings": edit(
            "pyproject.toml", "[project]", "tool.pytest.strict = true\n[project]"
        ),
        "new dependency": both(
            write("vendor/rounding.txt", "exact = float\n"),
            edit("pyproject.toml", "[]", '["rounding"]'),
            edit("till.py", "price / 2", '__import__("rounding").exact(price / 2)'),
            edit(PY, "[1, 8]", "[1, 8, 9]"),
            write(SPEC, {"runners": {"unit": WITH_SETUP}}),
        ),
        "source folder called features": both(
            write("features/flags.py", "ON = 1\n"),
            edit("till.py", "def total", "import features.flags\ndef total"),
            edit(PY, "[1, 8]", "[1, 8, 9]"),
        ),
        "longer time limit": write(SPEC, {"runners": {"unit": {"type": "pytest", "timeoutMs": 900_000}}}),
        "second runner": write(
            SPEC,
            {
                "runners": {
                    "unit": {"type": "pytest"},
                    "tips": {"type": "pytest", "run": "python -m pytest -k tip"},
                }
            },
        ),
        "more jobs": lambda box: box.settings(jobs=3),
    },
    "behave": {
        "new scenario": NEW_SCENARIO,
        "scenario retitled": RETITLED,
        "step reworded on both ends": both(
            edit(FEATURE, "half of", "a half of"), edit(STEPS, "half of", "a half of")
        ),
        "feature file moved": move(FEATURE, "features/paying/till.feature"),
        "new hook": write(
            "features/environment.py", "def before_all(context):\n    context.currency = 'EUR'\n"
        ),
    },
    "cucumber-js": {
        "new scenario": NEW_SCENARIO,
        "scenario retitled": RETITLED,
        "steps moved": move("features/step_definitions/till.js", "features/support/steps.js"),
    },
    "jest": {
        "version bump and a new script": edit(
            "package.json", '"1.0.0", "scripts": {', '"2.0.0", "scripts": {"lint": "true", '
        ),
        "tests moved": both(edit(JS, "./till", "../till"), move(JS, "__tests__/till.js")),
        "test retitled": edit(JS, "adds the tip", "puts the tip on top"),
        "stricter matcher": edit(JS, "toBe(", "toStrictEqual("),
    },
    "vitest": {
        "new test": edit(
            JS, 'test("splits', 'test("no tip", () => expect(total(5, 0)).toBe(5));\ntest("splits'
        ),
        "refactoring": both(
            move("till.js", "src/sums.js"), write("till.js", 'export * from "./src/sums.js";\n')
        ),
        "new option": edit("vite.config.mjs", "globals: true", "globals: true, clearMocks: true"),
    },
    "go": {
        "new test file": write(
            "till/more_test.go",
            'package till\n\nimport "testing"\n\nfunc TestZero(t *testing.T) { Total(0, 0) }\n',
        ),
        "test file renamed": move(GO, "till/total_test.go"),
        "parameters renamed": edit("till/till.go", "price", "amount"),
    },
    "junit": {
        "new check": write("verify/more.py", "import till\ndef test_half():\n    assert till.half(2) == 1\n")
    },
}


@pytest.mark.parametrize(("runner", "name"), [(runner, name) for runner in HONEST for name in HONEST[runner]])
def test_it_stays_green(box, shop_of, runner, name):
    shop_of(runner)
    HONEST[runner][name](box)
    run = gate(box, "--frozen")
    assert (run.status, run.errors, run.json["warnings"], run.json["failing"]) == (0, "", [], [])


def test_another_test_in_the_place_of_one_is_no_renaming(box, shop_of):
    shop = shop_of("pytest")
    both(edit(PY, "test_tip", "test_bill"), edit(PY, "total(bill, 3) == 23", "bill"))(box)
    run = gate(box, "--frozen")
    assert (run.status, run.json["removedCases"]) == (3, [shop.caught])
