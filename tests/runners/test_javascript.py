import json
import os
import shutil

import pytest
from runners.starting import only
from support import require

from ratchet_tasks.runners.results import LOAD
from ratchet_tasks.runners.selection import Selection

pytestmark = pytest.mark.usefixtures("node_packages")
HEADS = {
    "vitest": "import {appendFileSync} from 'fs'\nimport {beforeAll, describe, expect, test} from 'vitest'\n",
    "jest": "const {appendFileSync} = require('fs')\n",
}
NOTE = "const note = (word) => appendFileSync(process.env.OUT + '/ran', word + '\\n')\n"
SLEEP = "await new Promise((end) => setTimeout(end, {}))"
BY_NAME = """
const pathOf = (file) => file.path ?? file.moduleId
module.exports = class {
  sort(files) { return files.sort((a, b) => pathOf(a).localeCompare(pathOf(b))) }
  cacheResults() {}
}
"""


@pytest.fixture(params=HEADS)
def runner(request, project):
    project.write("package.json", {"scripts": {"test": f"{request.param} --bail=1"}})
    return request.param


def write(project, runner, file, text):
    project.write(file, HEADS[runner] + NOTE + text)


def test_every_way_that_a_test_can_end(project, runner):
    project.write("broken.test.js", "throw new Error('no such module')")
    write(
        project,
        runner,
        "src/sum.test.js",
        """
        describe('sum', () => {
          test('adds (1+2)?', () => { console.log('its output'); expect(2).toBe(3) })
          test.skip('twin', () => {})
          test('twin', () => {})
          test.todo('later')
          test.each([1, 2])('row %i\\n\\ud800', () => {})
        })
        const expectedToFail = test.fails ?? test.failing
        expectedToFail('known', () => { throw new Error() })
        describe('stock', () => {
          beforeAll(() => { throw new Error('no database') })
          test('counts', () => {})
        })
        """,
    )
    started = project.start(runner, run="npm test")
    assert started.error is None
    assert started.verdicts == {
        LOAD: "fail",
        "sum > adds (1+2)?": "fail",
        "sum > twin": "skipped",
        "sum > twin (2)": "pass",
        "sum > later": "skipped",
        "sum > row 1\\n\ufffd": "pass",
        "sum > row 2\\n\ufffd": "pass",
        "known": "skipped",
        "stock > counts": "fail",
    }
    tests = started.tests
    failure = tests["sum > adds (1+2)?"].message
    assert "Object.is equality" in failure.splitlines()[0] and "its output" in failure
    assert "src/sum.test.js:" in failure and str(project.box.temp) not in failure
    assert "no database" in tests["stock > counts"].message
    assert tests[LOAD].file == "broken.test.js" and "no such module" in tests[LOAD].message


def test_only_the_selected_test_runs(project, runner):
    write(project, runner, "a.test.js", "test('one [x]', () => note(1)); test('two', () => note(2))")
    write(project, runner, "b.test.js", "note(3); test('one [x]', () => {})")
    started = project.start(runner, only(cases=["unit/a.test.js#one [x]"]))
    assert (started.ids, project.box.lines("ran"), started.error) == (["a.test.js#one [x]"], ["1"], None)


def test_a_failure_stops_the_rest(project, runner):
    write(project, runner, "a.test.js", "test('slow', () => new Promise(() => {}), 50000)")
    # Both runners start with the larger file.
    write(project, runner, "z.test.js", "test('fails', () => { throw new Error() })" + " " * 500)
    started = project.start(runner, Selection(fail_fast=True), run=f"{runner} --maxWorkers=1")
    assert (started.verdicts, started.results.stopped, started.error) == ({"fails": "fail"}, True, None)


def test_an_endless_loop_fails_its_own_test(project, runner):
    write(project, runner, "a.test.js", "test('ends', () => {}); test('loops', () => { for (;;); })")
    started = project.start(runner, timeout_ms=6000)
    assert started.verdicts == {"ends": "pass", "loops": "fail"} and "gave no result" in started.error


def test_jest_with_a_name_pattern_in_the_projects_script(project):
    project.write("package.json", {"scripts": {"test": "jest -t one"}})
    project.write("a.test.js", "test('one', () => {})")
    assert project.start("jest", only(ids=["unit/a.test.js#one"]), run="npm test").verdicts == {"one": "pass"}


def test_jest_hides_our_arguments_from_tests(project):
    project.write("package.json", {})
    project.write("a.test.js", "test('reads', () => expect(process.argv.slice(2)).toEqual(['-i']))")
    assert project.start("jest", run="jest -i").verdicts == {"reads": "pass"}


def test_vitest_in_a_dom_and_in_several_projects(project):
    projects = [
        {"test": {"name": name, "environment": name, "globals": True}} for name in ("node", "happy-dom")
    ]
    project.write("vitest.config.mjs", f"export default {json.dumps({'test': {'projects': projects}})}")
    project.write("a.test.js", "test('has a page', () => document.title)")
    assert project.start("vitest").verdicts == {"[node] has a page": "fail", "[happy-dom] has a page": "pass"}


def test_only_hides_no_test(project, runner):
    write(
        project, runner, "a.test.js", "test.only('one', () => {}); test('two', () => { throw new Error() })"
    )
    assert project.start(runner).verdicts == {"one": "pass", "two": "skipped"}


@pytest.mark.parametrize("run", ["vitest --run", "vitest --watch=false", "vitest watch"])
def test_vitest_runs_once_whatever_the_command_says(project, run):
    write(project, "vitest", "a.test.js", "test('one', () => {})")
    started = project.start("vitest", run=run, timeout_ms=30_000)
    assert (started.verdicts, started.error) == ({"one": "pass"}, None)


def test_a_process_that_dies_is_not_green(project, runner):
    write(project, runner, "a.test.js", "test('dies', () => { process.kill(process.pid, 'SIGKILL') })")
    assert project.start(runner).error


@pytest.fixture
def features(project):
    project.write("cucumber.json", {"default": {"failFast": True, "tags": "not @wip"}})
    project.write(
        "features/steps.js",
        HEADS["jest"]
        + NOTE
        + """
        const {Then} = require('@cucumber/cucumber')
        Then('{int} is even', (n) => { note(n); if (n % 2) throw Error(n + ' is odd') })
        """,
    )
    project.write(
        "features/even.feature",
        """
        Feature: Even
          Scenario Outline: rows
            Then <n> is even
            @holdout
            Examples:
              | n |
              | 1 |
              | 2 |
          Scenario: unwritten
            Then nobody wrote this
          @wip
          Scenario: left out
            Then 5 is even
        """,
    )


def test_cucumber_gives_each_row_its_own_result(project, features):
    project.write("features/bad.feature", "Not Gherkin")
    started = project.start("cucumber-js")
    assert started.verdicts == {LOAD: "fail", "rows": "fail", "rows (2)": "pass", "unwritten": "fail"}
    test = started.tests["rows"]
    assert (started.error, test.file, test.line, test.tags) == (
        None,
        "features/even.feature",
        7,
        ["@holdout"],
    )
    assert test.message.startswith("Error: 1 is odd") and test.steps[0].text == "1 is even"


def test_a_projects_compiler_leaves_the_formatter_alone(project, features):
    project.write(
        "compiler.js",
        """
        const load = require.extensions['.js']
        require.extensions['.js'] = (module, file) => {
          if (file.endsWith('.cjs') && !file.includes('node_modules/')) throw new Error('no types in ' + file)
          load(module, file)
        }
        """,
    )
    started = project.start("cucumber-js", run='cucumber-js --require-module "$PWD/compiler.js"')
    assert (started.verdicts["rows (2)"], started.error) == ("pass", None)


@pytest.mark.parametrize("run", [None, "cucumber-js --parallel 2"])
def test_cucumber_runs_only_the_selected_row(project, features, run):
    started = project.start("cucumber-js", only(cases=["*#rows (2)"]), run=run)
    assert (started.verdicts, project.box.lines("ran"), started.error) == ({"rows (2)": "pass"}, ["2"], None)
    assert started.results.parallel == bool(run)


def gated(project, runner, first, near):
    """A project that has passed, and has since changed the file that `till.test.js` is named after."""
    box = project.box
    box.write("sequencer.cjs", BY_NAME)
    box.write("jest.config.json", {"testSequencer": "./sequencer.cjs", "maxWorkers": 1})
    config = "export default {test: {fileParallelism: false, sequence: {sequencer}}}"
    box.write("vitest.config.mjs", f"import sequencer from './sequencer.cjs'\n{config}")
    box.write("till.json", "3")
    write(project, runner, "a.test.js", f"test('first', async () => {{ {first}; {SLEEP.format(900)} }})")
    write(project, runner, "till.test.js", f"test('near', () => {{ note('near'); {near} }})")
    box.spec({"runners": {"unit": {"type": runner}}})
    box.commit()
    assert box.run().status == 0
    box.write("till.json", "4")
    return box


def test_fail_fast_starts_with_the_file_nearest_the_change(project, runner):
    box = gated(project, runner, "", "expect(require('./till.json')).toBe(3)")
    ran = box.run("--fail-fast", "--baseline-ref", "HEAD")
    assert (ran.status, ran.verdicts) == (1, {"near": "fail", "*": "unjudged"})
    assert ran.json["diff"]["newCases"] == []


def test_fail_fast_blames_no_test_that_needs_an_earlier_file(project, runner):
    box = gated(project, runner, "appendFileSync('db', '')", "require('fs').readFileSync('db')")
    ran = box.run("--fail-fast", "--baseline-ref", "HEAD")
    assert (ran.status, ran.verdicts) == (0, {"first": "pass", "near": "pass"})
    assert len(box.lines("ran")) > 2


@pytest.mark.parametrize("flags, workers", [("", ["2", "2", "undefined"]), ("--maxWorkers=1", ["1", "1"])])
def test_vitest_gets_the_idle_core_unless_the_project_sets_its_workers(project, flags, workers):
    """The test passes with two workers and then fails, so one start as the project has it decides."""
    require(shutil.which("taskset"), "taskset")
    box = project.box
    box.write("vitest.config.mjs", "export default {test: {globalSetup: './setup.mjs'}}")
    box.write("setup.mjs", "export default (p) => { process.env.N = String(p.vitest.config.maxWorkers) }")
    steps = f"note(process.env.N); {SLEEP.format(2600)}; expect(process.env.COLLIDE).not.toBe(process.env.N)"
    write(project, "vitest", "a.test.js", f"test('a', async () => {{ {steps} }})")
    box.spec({"runners": {"unit": {"type": "vitest", "run": f"vitest {flags}"}}})
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    for collide in ("", "", "2"):
        box.env["COLLIDE"] = collide
        assert box.call("taskset", "--cpu-list", two_cores, "ratchet", "eval", "run").status == 0
    assert box.lines("ran")[1:] == workers
