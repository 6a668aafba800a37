"""The HTML report in real Chromium. visit.js does the clicking and typing."""

import shutil
import tempfile
from pathlib import Path

import pytest
from support import TOOLS, Sandbox, require

pytestmark = pytest.mark.xdist_group("report-browser")
LIGHT, DARK = "rgb(245, 246, 248)", "rgb(15, 18, 23)"


@pytest.fixture(scope="module")
def seen(eventful, stories, tmp_path_factory):
    playwright = TOOLS / "node/node_modules/@playwright/test"
    require(playwright.exists() and shutil.which("node"), "Playwright")
    chromium = require(shutil.which("chromium"), "Chromium")
    box = Sandbox(tmp_path_factory.mktemp("large"))
    stories.store(box, stories.run({f"c{n}": stories.checked(n % 1000 != 0) for n in range(10_000)}))
    assert box.eval("report", "--run", "latest", "--html", "r.html").status == 1
    pages = [(project.root / "r.html").as_uri() for project in (eventful, box)]
    # Chromium keeps a socket in the temp folder, and a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as box.env["TMPDIR"]:
        return box.call(
            "node", Path(__file__).with_name("visit.js"), playwright, chromium, *pages, timeout=400
        ).json


def slugs(ids):
    return [case_id.partition("#")[2] for case_id in ids if "#" in case_id]


def test_it_fetches_nothing_and_runs_no_script_from_a_log(seen):
    assert (seen["requests"], seen["complaints"]) == ([], [])
    assert seen["title"] == "FAIL, 3 errors · ratchet 20300102T000000000Z-bbbbbb"


def test_the_worst_comes_first(seen):
    assert seen["headings"] == [
        "Regressions 2",
        "Broken invariants 2",
        "Errors 3",
        "Failures 1",
        "Retired 1",
        "Warnings 2",
        "Other cases 9",
        "Invariants that hold 1",
        "Setups 1",
    ]
    expected = "broken rude added moody split eased vouched known mended unbound reused parked"
    assert slugs(seen["order"]) == expected.split()


def test_a_jury_shows_its_scenario_clauses_and_votes(seen):
    expected = [
        "Then it prints a receipt",
        "✕ it is polite",
        "Jury: 1/3 passed",
        "pass Vote 2 claude · small · 1,000 tokens in, 20 tokens out, $0.0100",
        "What the judge said",
    ]
    assert [line for line in expected if line not in seen["jury"].splitlines()] == []


def test_the_screenshot_and_the_surviving_diff_are_in_the_page(seen):
    assert (seen["screenshotWidth"], seen["diff"]) == (3, ["-a < b\n", "+a <= b\n"])


def test_the_chart_has_a_bar_for_each_run(seen):
    assert [label.partition(".")[0] for label in seen["bars"]] == [
        "20300101T000000000Z-aaaaaa: fail",
        "20300102T000000000Z-bbbbbb: fail",
    ]


def test_search_looks_into_closed_logs(seen):
    assert seen["searched"] == [["features/till#broken"], ["1 entry matches"]]


def test_the_keyboard_filters_and_folds(seen):
    assert (seen["filtered"], seen["closedByKey"]) == (["features/till#broken", "features/till#rude"], True)


def test_the_theme_follows_the_system_and_the_switch(seen):
    assert seen["themes"] == [LIGHT, DARK, DARK]


def test_it_fits_a_phone(seen):
    assert seen["phoneWidth"] == 360


def test_every_entry_shows_without_scripts(seen):
    assert seen["unscripted"] == seen["order"]


def test_ten_thousand_cases_come_a_page_at_a_time(seen):
    *counts, focused = seen["pages"]
    assert counts == [110, ["Show 100 more of 9890"], 210]
    assert "features/till#c101" in focused


def test_search_reaches_beyond_the_first_page(seen):
    assert seen["foundInLarge"] == ["features/till#c9998"]
