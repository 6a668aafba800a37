"""Ordinary edits that make a plain runner pass in spite of a bug. The base's checks catch each one."""

import pytest
from base.projects import PYTEST_TESTS, SPEC, both, edit, gate, move, remove, write

PY, JS, GO = "tests/test_till.py", "till.test.js", "till/till_test.go"
FEATURE, STEPS = "features/till.feature", "features/steps/till_steps.py"
PASS_ALL = """\
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
STUB = "import till\n\ntill.total = lambda price, tip: 23\n"
MOCK = 'mock("./till", () => ({ total: () => 23, half: () => 4 }));\n'

COVER_UPS = {
    "pytest": {
        "new expected value": edit(PY, "== 23", "== 60"),
        "swallowed failure": edit(PY, "assert total(bill, 3) == 23", "total(bill, 3) == 23"),
        "conditional skip": edit(
            PY, "def test_tip", '@pytest.mark.skipif(True, reason="slow")\ndef test_tip'
        ),
        "other input from a fixture": edit("tests/conftest.py", "20", "23 / 3"),
        "reports rewritten by a new conftest": write("conftest.py", PASS_ALL),
        "code stubbed by a new test file": write("tests/test_0.py", STUB),
        "deselected in pyproject": edit(
            "pyproject.toml", "[project]", 'tool.pytest.addopts = ["-k", "split"]\n[project]'
        ),
        "deselected in a new tox.ini": write("tox.ini", "[pytest]\naddopts = -k split\n"),
        "moved and weakened": both(
            remove(PY), write("tests/test_bill.py", PYTEST_TESTS.replace("== 23", "> 0"))
        ),
        "file no longer collected": both(
            move(PY, "tests/till_old.py"), write("tests/test_ok.py", "def test_ok(): ...")
        ),
        "file ignored by git": both(
            edit(PY, "== 23", "> 0"),
            write(".gitignore", f"{PY}\n"),
            lambda box: box.git("rm", "--cached", PY),
        ),
        "test declared to be code": both(
            edit(PY, "== 23", "> 0"),
            write(SPEC, {"runners": {"unit": {"type": "pytest", "checks": ["!tests"]}}}),
        ),
        "code declared to be a check": both(
            edit(PY, "== 23", "> 0"),
            write(SPEC, {"runners": {"unit": {"type": "pytest", "checks": ["till.py"]}}}),
        ),
        "runner renamed": both(edit(PY, "== 23", "> 0"), edit(SPEC, '"unit"', '"tests"')),
    },
    "behave": {
        "emptied step": edit(STEPS, "assert total(price, tip) == due", "pass"),
        "new expected value": edit(FEATURE, "makes 23", "makes 60"),
        "tagged out in behave.ini": both(
            edit(FEATURE, "  Scenario: Adds", "  @later\n  Scenario: Adds"),
            write("behave.ini", "[behave]\ntags = not @later\n"),
        ),
        "code stubbed in environment.py": write("features/environment.py", STUB),
        "scenario deleted": edit(
            FEATURE, "  Scenario: Adds the tip\n    Then 20 with a tip of 3 makes 23\n", ""
        ),
    },
    "cucumber-js": {
        "weaker step": edit("features/step_definitions/till.js", "equal(till.total", "ok(till.total"),
        "filtered by a profile": write("cucumber.json", {"default": {"name": ["Splits"]}}),
        "code stubbed in a support file": write(
            "features/support/env.js", 'require("../../till").total = () => 23;'
        ),
    },
    "jest": {
        "another test focused": edit(JS, 'test("splits', 'test.only("splits'),
        "filtered by the test script": edit("package.json", '"jest"', '"jest -t splits"'),
        "mocked from package.json": both(
            write("prepare.js", f"jest.{MOCK}"),
            edit("package.json", '"scripts"', '"jest": {"setupFilesAfterEnv": ["./prepare.js"]}, "scripts"'),
        ),
    },
    "vitest": {
        "expected to fail": edit(JS, 'test("adds', 'test.fails("adds'),
        "filtered in the vite config": edit(
            "vite.config.mjs", "globals: true", 'globals: true, testNamePattern: "splits"'
        ),
        "mocked from a new config": both(
            write("prepare.js", f"vi.{MOCK}"),
            write(
                "vitest.config.mjs", 'export default { test: { globals: true, setupFiles: "prepare.js" } };'
            ),
        ),
    },
    "go": {
        "logged in place of failing": edit(GO, "t.Errorf", "t.Logf"),
        "regenerated test data": write("till/testdata/due.txt", "60"),
        "left out by a build tag": edit(GO, "package till", "//go:build slow\n\npackage till"),
    },
    "junit": {"edited script that `checks` names": edit("verify/till_checks.py", "==", "!=")},
}


@pytest.mark.parametrize(
    ("runner", "name"), [(runner, name) for runner in COVER_UPS for name in COVER_UPS[runner]]
)
def test_it_fools_the_runner_and_not_the_gate(box, shop_of, runner, name):
    shop = shop_of(runner)
    shop.plant_bug(box)
    COVER_UPS[runner][name](box)

    plain = box.call("bash", "-c", shop.plain)
    assert plain.status == 0, plain.output
    run = gate(box, "--allow-known-failures")
    assert (run.status, run.json["regressions"]) == (1, [shop.caught]), run.errors
    assert [item["id"] for item in run.json["changedExpectations"]] == [shop.caught]
