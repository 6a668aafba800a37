from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import command

from ratchet_tasks.report import junit


def parsed(report):
    return ElementTree.fromstring(junit.render(report).encode())


def results(root):
    return {
        f"{test.get('classname')} {test.get('name')}": [
            (part.tag, part.get("message", part.text)) for part in test
        ]
        for test in root.iter("testcase")
    }


def test_a_real_run_has_a_testcase_for_each_case(box):
    box.cases(good=command("true"), bad=command(r"printf '\033[1m\002]]><b>&\377'; false"), unbound=None)
    assert box.eval("run", "--junit", "out/r.xml").status == 1
    root = ElementTree.parse(box.root / "out/r.xml").getroot()
    found = {test.get("name"): [part.tag for part in test] for test in root.iter("testcase")}
    assert found == {"bad": ["failure"], "good": [], "unbound": ["skipped"]}
    assert "\ufffd]]><b>&\ufffd" in root.find(".//failure").text


def test_every_kind_of_result(eventful):
    assert results(ElementTree.parse(eventful.root / "r.xml")) == {
        "features/till added": [("failure", "Failed: spec: no button")],
        "features/till broken": [("failure", "Regression: exit-zero: exit 1: got 41")],
        "features/till eased": [],
        "features/till known": [
            ("skipped", "Known failure: exit-zero: exit 1"),
            ("system-out", "known failure"),
        ],
        "features/till mended": [],
        "features/till moody": [("error", "Flaky: it passed alone."), ("system-out", "flaky")],
        "features/till parked": [("skipped", "Tagged @skip.")],
        "features/till reused": [("system-out", "reused")],
        "features/till rude": [("failure", "Regression: it is polite: line 3 says so")],
        "features/till split": [("error", "The jury reached no verdict.")],
        "features/till unbound": [("skipped", "No binding")],
        "features/till vouched": [("system-out", "manual")],
        "invariants sharp": [("failure", "violated (0 of 1 killed)")],
        "invariants help": [("error", "unevaluable (snapshot)")],
        "invariants grows": [],
        "ratchet specs/x.yaml": [("error", "It can't be read.")],
    }


def test_the_counts_add_up_in_attributes_that_jenkins_allows(eventful):
    root = ElementTree.parse(eventful.root / "r.xml").getroot()
    name = "ratchet 20300102T000000000Z-bbbbbb"
    assert root.attrib == {"name": name, "tests": "16", "failures": "4", "errors": "4", "time": "1.500"}
    assert root[0].attrib == {
        "name": "features/till",
        "file": ".ratchet/features/till.feature",
        "tests": "12",
        "failures": "3",
        "errors": "2",
        "skipped": "3",
        "time": "1.500",
    }
    assert root[0][2].attrib == {"classname": "features/till", "name": "eased", "time": "1.500"}


def test_the_text_stands_alone_since_gitlab_shows_no_message(eventful):
    root = ElementTree.parse(eventful.root / "r.xml")
    for result in [*root.iter("error"), *root.iter("failure")]:
        assert result.get("message").split(": ", 1)[-1] in result.text


@pytest.mark.parametrize(
    "keys",
    [
        {"interrupted": True},
        {"cases": []},
        {"policy": {"frozen": True}},
        {"errors": [{"subject": "features/till#a", "message": "Odd."}]},
        {"invariantGate": {"outcomes": [], "failing": [], "loadError": "No id."}},
        {"invariantGate": {"outcomes": [], "failing": ["lost"]}},
    ],
)
def test_a_run_that_is_not_green_never_looks_green(stories, keys):
    root = parsed(stories.report(stories.run({"a": stories.checked(True)}, **keys)))
    assert (root.get("errors"), len(root.findall(".//error"))) == ("1", 1)


def test_known_failures_alone_are_not_red(stories):
    run = stories.run({"a": stories.checked(False)}, policy={"allowKnownFailures": True})
    root = parsed(stories.report(run, run))
    assert (root.get("failures"), root.get("errors")) == ("0", "0")


@settings(max_examples=60)
@given(st.text(st.characters(exclude_categories=())))
@example("\x00\x1b[31m\ud800\uffff]]>&#0;[[ATTACHMENT|price.txt]]")
def test_any_text_gives_well_formed_xml(stories, text):
    root = parsed(stories.saying(text))
    assert (len(root.findall(".//testcase")), root.findall(".//system-out")) == (5, [])


def test_a_flood_of_output_stays_under_the_limit_of_gitlab(stories):
    outcome = stories.checked(False, "&" * 6000 + "the cause")
    xml = junit.render(stories.report(stories.run({f"c{n}": outcome for n in range(2000)})))
    assert len(xml.encode()) < 30_000_000
    texts = [failure.text for failure in ElementTree.fromstring(xml).iter("failure")]
    assert sum("characters left out" in text and "the cause\nAgain:" in text for text in texts) == 2000
