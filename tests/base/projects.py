"""One small shop for each runner, with a bug to plant and the tests that catch it."""

from typing import NamedTuple

SPEC = ".ratchet/evals/specs/tests.yaml"


class Shop(NamedTuple):
    """`plain` starts its runner without ratchet. `caught` is the id of the test that the bug breaks."""

    files: dict[str, str]
    runner: dict[str, object]
    plain: str
    code: str
    caught: str

    def create(self, box):
        for path, text in self.files.items():
            box.write(path, text)
        box.write(".gitignore", "__pycache__/\nnode_modules/\n*.xml\n")
        box.write(SPEC, {"runners": {"unit": self.runner}})
        box.commit()
        return box

    def plant_bug(self, box):
        edit(self.code, "price + tip", "price * tip")(box)


def edit(path, old, new):
    def apply(box):
        text = (box.root / path).read_text()
        assert old in text
        box.write(path, text.replace(old, new))

    return apply


def write(path, content):
    return lambda box: box.write(path, content)


def remove(path):
    return lambda box: (box.root / path).unlink()


def move(path, target):
    def apply(box):
        (box.root / target).parent.mkdir(parents=True, exist_ok=True)
        (box.root / path).rename(box.root / target)

    return apply


def both(*edits):
    return lambda box: [apply(box) for apply in edits]


def gate(box, *flags, **how):
    return box.run("--baseline-ref", "main", *flags, **how)


PYTHON = "def total(price, tip):\n    return price + tip\n\n\ndef half(price):\n    return price / 2\n"
SCRIPT = "const total = (price, tip) => price + tip;\nconst half = (price) => price / 2;\n"
FEATURE = """\
Feature: Till
  Scenario: Adds the tip
    Then 20 with a tip of 3 makes 23

  Scenario: Splits the bill
    Then half of 8 is 4
"""
PYTEST_TESTS = """\
import pytest
from till import half, total


def test_tip(bill):
    assert total(bill, 3) == 23


@pytest.mark.parametrize("price", [1, 8])
def test_split(price):
    assert half(price) + half(price) == price
"""
SCRIPT_TESTS = """\
test("adds the tip", () => {
  expect(total(20, 3)).toBe(23);
});
test("splits the bill", () => {
  expect(half(8)).toBe(4);
});
"""
BEHAVE_STEPS = """\
from behave import then
from till import half, total


@then("{price:d} with a tip of {tip:d} makes {due:d}")
def check_total(context, price, tip, due):
    assert total(price, tip) == due


@then("half of {price:d} is {due:d}")
def check_half(context, price, due):
    assert half(price) == due
"""
CUCUMBER_STEPS = """\
const assert = require("node:assert");
const { Then } = require("@cucumber/cucumber");
const till = require("../../till");

Then("{int} with a tip of {int} makes {int}", (price, tip, due) => {
  assert.equal(till.total(price, tip), due);
});
Then("half of {int} is {int}", (price, due) => {
  assert.equal(till.half(price), due);
});
"""
GO_TESTS = """\
package till

import (
	"fmt"
	"os"
	"testing"
)

func TestTip(t *testing.T) {
	due, _ := os.ReadFile("testdata/due.txt")
	if got := fmt.Sprint(Total(20, 3)); got != string(due) {
		t.Errorf("got %s", got)
	}
}

func TestNoTip(t *testing.T) { Total(20, 0) }
"""
COMMON_JS = {"till.js": f"{SCRIPT}module.exports = {{ total, half }};\n"}

SHOPS = {
    "pytest": Shop(
        {
            "till.py": PYTHON,
            "tests/test_till.py": PYTEST_TESTS,
            "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef bill():\n    return 20\n",
            "pyproject.toml": '[project]\nname = "till"\nversion = "1.0"\ndependencies = []\n',
        },
        {"type": "pytest"},
        "python -m pytest",
        "till.py",
        "unit/tests/test_till.py#test_tip",
    ),
    "behave": Shop(
        {"till.py": PYTHON, "features/till.feature": FEATURE, "features/steps/till_steps.py": BEHAVE_STEPS},
        {"type": "behave"},
        "python -m behave",
        "till.py",
        "unit/features/till.feature#Adds the tip",
    ),
    "cucumber-js": Shop(
        COMMON_JS | {"features/till.feature": FEATURE, "features/step_definitions/till.js": CUCUMBER_STEPS},
        {"type": "cucumber-js"},
        "cucumber-js",
        "till.js",
        "unit/features/till.feature#Adds the tip",
    ),
    "jest": Shop(
        COMMON_JS
        | {
            "till.test.js": f'const {{ total, half }} = require("./till");\n{SCRIPT_TESTS}',
            "package.json": '{"version": "1.0.0", "scripts": {"test": "jest"}}',
        },
        {"type": "jest", "run": "npm test"},
        "npm test",
        "till.js",
        "unit/till.test.js#adds the tip",
    ),
    "vitest": Shop(
        {
            "till.js": f"{SCRIPT}export {{ total, half }};\n",
            "till.test.js": f'import {{ total, half }} from "./till";\n{SCRIPT_TESTS}',
            "vite.config.mjs": "export default { test: { globals: true } };\n",
            "package.json": '{"version": "1.0.0", "type": "module"}',
        },
        {"type": "vitest"},
        "vitest run",
        "till.js",
        "unit/till.test.js#adds the tip",
    ),
    "go": Shop(
        {
            "go.mod": "module shop\n\ngo 1.21\n",
            "till/till.go": "package till\n\nfunc Total(price, tip int) int { return price + tip }\n",
            "till/till_test.go": GO_TESTS,
            "till/testdata/due.txt": "23",
        },
        {"type": "go"},
        "go test ./...",
        "till/till.go",
        "unit/till#TestTip",
    ),
    "junit": Shop(
        {
            "till.py": PYTHON,
            "verify/till_checks.py": "import till\ndef test_tip():\n    assert till.total(20, 3) == 23\n",
        },
        {
            "type": "junit",
            "run": 'python -m pytest verify/*.py --junitxml="$RATCHET_JUNIT"',
            "checks": ["verify"],
        },
        "python -m pytest verify/*.py",
        "till.py",
        "unit/verify.till_checks#test_tip",
    ),
}
