"""Each type of runner through the installed command: a baseline, a regression, and that one test again."""

import shlex

import pytest

FEATURE = """Feature: Sums
  Scenario: adds * (all)
    Then 2 and 3 make 5
  Scenario: keeps
    Then 0 and 0 make 0
"""
JAVASCRIPT = "test('adds * (all)', () => ok(sum(2, 3) === 5))\ntest('keeps', () => ok(sum(0, 0) === 0))\n"
COMMON_JS = "const {ok} = require('assert'), sum = require('./sum.js')\n"
SUM_JS = {"sum.js": "module.exports = (a, b) => a + b\n", "package.json": "{}"}
SUM_PY = {"sums.py": "def total(a, b):\n    return a + b\n"}
PROJECTS = {
    "pytest": SUM_PY
    | {
        "test_sums.py": "from sums import total\ndef test_adds(): assert total(2, 3) == 5\n"
        "def test_keeps(): assert total(0, 0) == 0\n"
    },
    "behave": SUM_PY
    | {
        "features/sums.feature": FEATURE,
        "features/steps/steps.py": "from behave import then\nfrom sums import total\n"
        "@then('{a:d} and {b:d} make {c:d}')\ndef check(_, a, b, c): assert total(a, b) == c\n",
    },
    "cucumber-js": SUM_JS
    | {
        "features/sums.feature": FEATURE,
        "features/steps.js": COMMON_JS.replace("./", "../")
        + "require('@cucumber/cucumber')"
        + ".Then('{int} and {int} make {int}', (a, b, c) => ok(sum(a, b) === c))",
    },
    "jest": SUM_JS | {"sum.test.js": COMMON_JS + JAVASCRIPT},
    "vitest": SUM_JS
    | {
        "sum.test.mjs": "import {test, assert as ok} from 'vitest'\nimport sum from './sum.js'\n" + JAVASCRIPT
    },
    "junit": SUM_JS | {"sum.test.js": "const test = require('node:test')\n" + COMMON_JS + JAVASCRIPT},
    "go": {
        "sum.go": "package sums\nfunc Sum(a, b int) int { return a + b }\n",
        "go.mod": "module example.com/sums\ngo 1.20\n",
        "sum_test.go": 'package sums\nimport "testing"\n'
        'func Test_adds(t *testing.T) { if Sum(2, 3) != 5 { t.Error("not 5") } }\n'
        "func Test_keeps(t *testing.T) {}\n",
    },
}
NODE_TEST = 'node --test --test-reporter=junit --test-reporter-destination="$RATCHET_JUNIT"'


@pytest.mark.parametrize("type", PROJECTS)
def test_one_broken_line_is_one_regression(box, request, type):
    if type not in ("pytest", "behave"):
        request.getfixturevalue("go" if type == "go" else "node_packages")
    source, *_ = [box.write(f"package/{path}", text) for path, text in PROJECTS[type].items()]
    keys = {"type": type, "dir": "package"} | ({"run": NODE_TEST} if type == "junit" else {})
    box.spec({"runners": {"unit": keys}})
    box.promote()
    # The same size, and likely the same second: no cache may keep the old code.
    source.write_text(source.read_text().replace("a + b", "a * b"))

    ran = box.eval("run")
    report = box.report().json
    (regression,) = report["regressions"]
    assert (ran.status, report["errors"], report["scorecard"]["pass"]) == (1, [], 1)
    assert "adds" in regression and regression.startswith("unit/test#" if type == "junit" else "unit/package")
    again = box.call(*shlex.split(ran.stdout.partition("Again: ")[2].splitlines()[0]), "--json")
    assert [(case["id"], case["verdict"]) for case in again.json["cases"]] == [(regression, "fail")]
