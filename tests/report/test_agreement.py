"""What a reviewer needs of a real run, in each of the four forms."""

import re
from html import unescape
from xml.etree import ElementTree

import pytest
from judges.jurors import YES, panel
from support import by_model, command, scenario

from ratchet_tasks.report import html, junit, markdown, text

pytestmark = pytest.mark.xdist_group("report")
FORMS = ("text", "markdown", "junit", "html")


def words(box, form):
    """The report's text, without markup."""
    if form == "junit":
        return "\n".join(ElementTree.parse(box.root / "r.xml").getroot().itertext())
    if form == "html":
        body = (box.root / "r.html").read_text().partition("<body")[2]
        return unescape(re.sub("<[^>]*>", "", body))
    return box.printed.stdout if form == "text" else (box.root / "r.md").read_text()


@pytest.mark.parametrize("form", FORMS)
def test_each_form_tells_the_same(shop, form):
    expected = {
        "a silent check's command": "test -s receipt.txt",
        "an invariant's command": "! grep -n TODO till.py",
        "an invariant's description": "Nothing is left to do.",
        "an invariant's log": "invariants/usage/stdout.log",
        "colour in a condition": r"\x1b[1m3\x1b[0m passed",
        "colour in a snapshot": r"+\x1b[2mPrints a receipt.\x1b[0m",
        "the background": "Given a shop that is open",
        "the examples, aligned": "| 9.00   | 8.10  |",
        "a doc string, untouched": "| Bye |",
        "the replaced failure": "in place of fail: exit 1: jammed",
        "the commit that broke it": f"UTC at {shop.broke_at[:8]}",
        "the last commit that passed": f"UTC at {shop.passed_at[:8]}",
    }
    told = words(shop, form)
    assert [what for what, part in expected.items() if part not in told] == []


@pytest.mark.parametrize("form", FORMS)
def test_the_reason_comes_before_the_200_lines_that_precede_it(shop, form):
    told = words(shop, form)
    assert told.index("expected 72.00, charged 79.20") < told.index("ok 199")


def test_history_passes_over_a_run_that_did_not_judge_the_case(shop):
    history = shop.report().cases["the-receipt-is-saved"]["history"]
    assert [(streak["verdict"], streak["runs"]) for streak in history] == [("fail", 2), ("pass", 2)]
    assert (history[0]["first"]["commit"], history[1]["last"]["commit"]) == (shop.broke_at, shop.passed_at)
    assert shop.eval("runs").stdout.splitlines()[2].endswith("[narrowed]")


def test_no_artifact_has_a_name_that_ci_refuses(shop):
    names = [file.name for file in shop.root.glob(".ratchet/evals/runs/**/*")]
    assert any(name.startswith("lint-ruff-") for name in names)
    assert [name for name in names if re.search(r'[":<>|*?]', name)] == []


def test_an_outage_has_one_count_of_errors(outage):
    printed, comment = words(outage, "text"), words(outage, "markdown")
    assert "INCOMPLETE, 7 errors" in printed
    assert re.findall(r"(\d+) errors|### Errors \((\d+)\)|left out", comment) == [("7", ""), ("", "7")]
    assert ElementTree.parse(outage.root / "r.xml").getroot().get("errors") == "7"
    assert ("llm-judge: not judged" in printed, "| llm-judge | ⚠️ not judged |" in comment) == (True, True)
    assert {contributor["status"] for contributor in outage.report().json["contributors"]} == {"pass"}


def test_a_missing_vote_is_counted(box):
    box.cases(a=panel(YES, "echo 'no such model' >&2; exit 127", YES))
    box.printed = box.eval("run", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")
    assert [form for form in FORMS if "Jury: 2 of 3 cast, 2 passed" not in words(box, form)] == []


@pytest.mark.parametrize(
    ("printed", "condition", "shown"),
    [
        (r"done\r\n", "regex:done\\n", r"done\r"),
        (r"a\r\nb\r\n", "contains:a\nb", r"a\r"),
        (r"3\302\240EUR\n", "3 EUR", r"3\xa0EUR"),
        (r"to\342\200\213tal\n", "total", r"to\u200btal"),
        (r"\033[1m2\033[0m passed\n", "3 passed", None),
    ],
)
def test_invisible_characters_are_shown_only_when_they_are_the_cause(box, printed, condition, shown):
    box.cases(a=command(f"printf '{printed}'", condition))
    reason = box.run().cases["a"]["reason"]
    assert (re.findall(r"shown as escapes:\n  (.*)", reason) or [None]) == [shown]


def test_escapes_give_away_no_secret(box):
    box.env["API_TOKEN"] = "hunter2-hunter2"
    coloured = r"printf '\033[1m3\033[0m passed %s\033[0m%s\n' ${API_TOKEN:0:7} ${API_TOKEN:7}"
    box.cases(a=command(coloured, "3 passed"))
    box.write("golden", "3 passed")
    box.manifest(
        {"id": "i", "kind": "snapshot", "active": True, "golden": "golden", "produce": {"run": coloured}}
    )
    assert "hunter2" not in box.run().stdout


def test_a_snapshot_shows_a_carriage_return_and_a_space_at_a_lines_end(box):
    box.cases(a=command("true"))
    box.write("golden", "a\nb\nc")
    produce = {"run": r"printf 'a \nb\r\r\nc'"}
    box.manifest({"id": "i", "kind": "snapshot", "active": True, "golden": "golden", "produce": produce})
    assert box.run().json["invariants"][0]["evidence"].splitlines()[3:7] == ["-a", "-b", r"+a\x20", r"+b\r"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--include-skipped", 1),
        ("--frozen", 3),
        ("--gate deterministic,llm-judge", 1),
        ("--require-complete", 3),
    ],
)
def test_again_gives_the_same_result(box, flags, status):
    box.settings(gate={"llm-judge": False})
    box.cases(eased=command("test -f price.txt"))
    box.promote()
    box.feature(scenario("eased"), scenario("parked", "@skip"), scenario("rude"))
    bindings = {"eased": command("true"), "parked": command("false"), "rude": panel("echo nonsense")}
    box.spec({f"features/till#{slug}": binding for slug, binding in bindings.items()})
    first = box.eval("run", *flags.split())
    (again,) = re.findall("Again: (.*)", first.stdout)
    second = box.call("bash", "-c", again)
    assert (first.status, second.status) == (status, status)
    assert re.findall("Again: (.*)", second.stdout) == [again]


def test_again_runs_one_test_of_a_real_runner(box):
    names = ["*", "x", "it's a\\b", "#1"]
    code = f"import pytest\n@pytest.mark.parametrize('n', {names})\ndef test_n(n): assert n == 'x'\n"
    box.write("tests/test_it.py", code)
    box.spec({"runners": {"unit": {"type": "pytest"}}})
    commands = re.findall("Again: (.*)", box.eval("run").stdout)
    assert len(commands) == 3
    assert [
        [case["verdict"] for case in box.call("bash", "-c", f"{again} --json").json["cases"]]
        for again in commands
    ] == [["fail"]] * 3


def test_a_capture_that_fails_shows_its_command(box):
    box.cases(a=by_model(capture="test -e nothing"))
    assert "$ test -e nothing" in box.eval("run").stdout


@pytest.mark.parametrize("status", ["pass", "fail"])
def test_each_form_has_a_to_do_for_a_survivor(box, stories, status):
    mutant = {"index": 0, "outcome": "survived", "diffPath": "d", "testOutputPath": "t"}
    mutant |= {"file": "till.py", "line": 3, "before": "and", "after": "or"}
    invariant = {"id": "sharp", "kind": "mutation", "status": status, "measure": "m", "evidence": "e"}
    gate = {"outcomes": [invariant | {"artifacts": [mutant]}], "failing": ["sharp"] * (status == "fail")}
    report = stories.report(stories.run({"a": stories.checked(True)}, invariantGate=gate))
    forms = [
        html.render(report, box.root, []),
        junit.render(report),
        markdown.render(report),
        text.render(report, colour=False),
    ]
    assert ["No test notices till.py:3: `and` → `or`" in told for told in forms] == [True] * 4
