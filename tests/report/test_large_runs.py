"""The tests that a runner reports, and floods of them."""

import base64
import json
import re
import subprocess
import zlib
from xml.etree import ElementTree

import pytest

from ratchet_tasks.report import html, junit, markdown, text
from ratchet_tasks.report.again import rerun_command
from ratchet_tasks.system.text import star_match


def of_runner(stories, name, reason="", file="tests/test_cart.py", **keys):
    case = {"id": f"unit/{file}#{name}", "scenario": name, "feature": file, "source": file}
    case |= {"line": 7, "steps": [], "bindingKind": "runner"} | keys
    return stories.stated("fail" if reason else "pass", reason, case=case)


def report_of(stories, *runs):
    """Takes the outcomes of a run, and perhaps those of its baseline."""
    return stories.report(*(stories.run({str(n): it for n, it in enumerate(run)}) for run in runs))


def letters(number):
    return "".join(chr(ord("g") + int(digit)) for digit in str(number))


def test_a_tests_own_message_leads_and_its_path_is_the_projects(stories):
    steps = [{"keyword": "Then", "text": "I pay"}]
    report = report_of(
        stories, [of_runner(stories, "test_pay[#3]", "assert 41 == 42\nin total", steps=steps)]
    )
    assert text.render(report, colour=False).splitlines()[:5] == [
        "FAIL unit/tests/test_cart.py#test_pay[#3]",
        "  tests/test_cart.py:7",
        "  assert 41 == 42",
        "  in total",
        "    Then I pay",
    ]
    (suite,) = ElementTree.fromstring(junit.render(report).encode())
    assert (
        suite.get("file"),
        suite[0].get("classname"),
        suite[0].get("name"),
        suite[0][0].get("message"),
    ) == (
        "tests/test_cart.py",
        "unit/tests/test_cart.py",
        "test_pay[#3]",
        "Failed: assert 41 == 42",
    )


@pytest.mark.parametrize("name", ["t[*]", r"t[\*]", "it's\na $HOME `b` é\\", "t[a\\", "t[\x1b[0m\u2028]"])
def test_again_is_one_line_that_selects_one_test(stories, name):
    report = report_of(stories, [of_runner(stories, name, "no")])
    (case,) = report.cases
    (again,) = rerun_command(case.id, report).splitlines()
    script = again.replace("ratchet eval run --case", "printf %s")
    pattern = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode()
    others = [case.id.replace("*", "x"), case.id.replace("*", "\\x"), f"{case.id}x"]
    assert {i for i in [case.id, *others] if star_match(pattern, i)} == {case.id}


def test_again_runs_the_whole_runner_when_it_reported_no_test(stories):
    report = report_of(stories, [of_runner(stories, "*", "no", file="*")])
    assert rerun_command(report.cases[0].id, report) == "ratchet eval run --case 'unit/*#*'"


def test_one_cause_is_told_once_and_hides_no_other(stories):
    outcomes = [of_runner(stories, f"t[{n}]", f"assert {n} == 0", f"tests/{n % 2}.py") for n in range(5000)]
    report = report_of(stories, [*outcomes, of_runner(stories, "odd", "KeyError: 'euro'")])
    for told in (text.render(report, colour=False), markdown.render(report)):
        assert len(told.splitlines()) < 40
        assert "4,999 more failed alike, in unit/tests/1.py (2,500), unit/tests/0.py (2,499)" in told
        assert ("KeyError: 'euro'" in told, "left out" in told) == (True, False)


def test_a_bare_assertion_is_no_common_cause(stories):
    reasons = [f"assert {n} == 2\n  where {n} = {'total' if n else 'tax'}()" for n in range(30)]
    report = report_of(stories, [of_runner(stories, f"t[{n}]", reason) for n, reason in enumerate(reasons)])
    assert re.findall(r"where \d = (\w+)", text.render(report, colour=False)) == ["total", "tax"]


def test_the_text_stays_short_whatever_floods_it(stories):
    before = [of_runner(stories, f"t[{n}]") for n in range(4000)]
    failed = [
        of_runner(stories, f"t[{n}]", f"{letters(n)}\n" * 300) for n in [*range(1000), *range(4000, 5000)]
    ]
    erring = [outcome | {"error": letters(n)} for n, outcome in enumerate(before[1000:2000])]
    skipped = [outcome | {"verdict": "skipped"} for outcome in before[2000:3000]]
    told = text.render(report_of(stories, [*failed, *erring, *skipped], before), colour=False)
    assert len(told.splitlines()) < 900
    shown = len(re.findall("^FAIL unit", told, re.MULTILINE))
    more = re.findall(r"^(?:Regressions|Failures): (\d+) more", told, re.MULTILINE)
    assert shown + sum(map(int, more)) == 2000


def test_a_row_past_those_written_out_keeps_its_message_and_command(stories, box):
    outcomes = [of_runner(stories, f"t[{n}]", f"{letters(n)}\n</script>") for n in range(301)]
    page = html.render(report_of(stories, outcomes), box.root, [])
    ((row,),) = json.loads(zlib.decompress(base64.b64decode(re.search('id="rows".*>(.*)</', page)[1])))
    assert row[-1].splitlines() == [
        "tests/test_cart.py:7",
        letters(300),
        "</script>",
        "Again: ratchet eval run --case 'unit/tests/test_cart.py#t[300]'",
    ]
