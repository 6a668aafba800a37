"""The HTML report in real Chromium. visit.js does the clicking and typing."""

import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from benchmarks import large_run
from support import TOOLS, Sandbox, require

pytestmark = pytest.mark.xdist_group("report")
HERE = Path(__file__).parent
LIGHT, DARK = "rgb(245, 246, 248)", "rgb(15, 18, 23)"


def with_page(box):
    assert box.eval("report", "latest", "--html", "r.html").status in (1, 3)
    return box


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """64,000 tests. Those of the first 60,000 that have a number divisible by 12 fail."""
    box = Sandbox(tmp_path_factory.mktemp("large"))
    large_run.store(box.root, 1, range(0, 60_000, 12))
    return with_page(box)


@pytest.fixture(scope="module")
def seen(eventful, shop, outage, large, stories, tmp_path_factory):
    playwright = TOOLS / "node/node_modules/@playwright/test"
    require(playwright.exists() and shutil.which("node"), "Playwright")
    chromium = require(shutil.which("chromium"), "Chromium")
    ollama, printing = (Sandbox(tmp_path_factory.mktemp(name)) for name in ("ollama", "printing"))
    shutil.copytree(HERE / "samples/ollama", ollama.root / ".ratchet/evals/runs")
    stories.store(printing, stories.run({f"c{n}": stories.checked(n > 0) for n in range(350)}))
    boxes = {"eventful": eventful, "shop": shop, "outage": outage, "large": large}
    boxes |= {"ollama": with_page(ollama), "printing": with_page(printing)}
    visits = [f"{scene}={(box.root / 'r.html').as_uri()}" for scene, box in boxes.items()]
    large.env["DEEP_CASE"] = large_run.case(30_001).id
    # Chromium keeps a socket in the temp folder, and a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as large.env["TMPDIR"]:
        visited = large.call("node", HERE / "visit.js", playwright, chromium, *visits, timeout=400)
    return visited.json


def slugs(ids):
    return [entry_id.rpartition("#")[2] for entry_id in ids]


def missing(lines, text):
    return [line for line in lines if line not in [own.strip() for own in text.splitlines()]]


def test_it_fetches_nothing_and_runs_no_script_from_a_log(seen):
    assert (seen["requests"], seen["complaints"]) == ([], [])
    assert seen["eventful"]["title"] == "FAIL, 3 errors · ratchet 20300102T000000000Z-bbbbbb"


def test_the_worst_comes_first(seen):
    assert seen["eventful"]["headings"] == [
        "Regressions 2",
        "Broken invariants 2",
        "Failures 1",
        "Errors 3",
        "Retired 1",
        "Warnings 2",
        "Other cases 7",
        "Invariants that hold 1",
        "Setups 1",
    ]
    worst = "broken rude invariant:sharp invariant:help added moody split"
    rest = "eased vouched known mended unbound reused parked invariant:grows"
    assert slugs(seen["eventful"]["order"]) == f"{worst} {rest}".split()


def test_a_jury_shows_its_scenario_clauses_and_votes(seen):
    expected = [
        "Then it prints a receipt",
        "✕ it is polite",
        "Jury: 1/3 passed",
        "pass Vote 2 claude · small · 1,000 tokens in, 20 tokens out, $0.0100",
    ]
    assert missing(expected, seen["eventful"]["jury"]) == []


def test_a_real_models_votes_show_who_is_absent_and_open_on_the_reply(seen):
    text = seen["ollama"]["text"]
    assert "Jury: 2 of 3 cast, " in text
    assert "Vote 2 ollama · smollm2" in text
    assert (seen["ollama"]["replyInSight"], "PROMPT" in text) == (True, False)


def test_the_screenshot_and_the_surviving_diff_are_in_the_page(seen):
    assert (seen["eventful"]["screenshotWidth"], seen["eventful"]["diff"]) == (3, ["-a < b\n", "+a <= b\n"])


def test_a_narrowed_pass_is_no_green_bar(seen):
    assert seen["shop"]["bars"] == ["✓", "✓", "–narrowed", "✕", "✕"]  # noqa: RUF001


@pytest.mark.parametrize("scene", ["eventful", "outage"])
def test_a_filter_shows_as_many_entries_as_it_says(seen, scene):
    filters = seen[scene]["filters"]
    assert "error" in filters
    assert {tag: numbers for tag, numbers in filters.items() if len(set(numbers)) > 1} == {}


def test_an_outage_has_one_count_of_errors_and_nothing_green(seen):
    saw = seen["outage"]
    assert (saw["headings"], saw["filters"]["error"][0]) == (["INCOMPLETE, 7 errors", "Errors 7"], 7)
    assert ["llm-judge: not judged", "incomplete"] in saw["contributors"]
    assert "pass" not in [tone for _, tone in saw["contributors"]]


def test_a_reason_after_200_lines_is_in_sight(seen):
    assert seen["shop"]["reasonInSight"]


def test_entries_show_commands_history_and_what_was_replaced(seen, shop):
    texts = seen["shop"]["texts"]
    assert missing(["test -s receipt.txt"], texts["the-receipt-is-saved"]) == []
    assert all(
        f"UTC at {commit[:8]}" in texts["the-receipt-is-saved"] for commit in (shop.passed_at, shop.broke_at)
    )
    assert (
        missing(
            ["Nothing is left to do.", "! grep -n TODO till.py", "stdout log"], texts["invariant:lint:ruff"]
        )
        == []
    )
    assert missing(["I opened it.", "It replaced: fail", "jammed"], texts["the-drawer-opens"]) == []
    assert missing([r"\x1b[1m3\x1b[0m passed"], texts["the-tests-pass"]) == []


def test_an_outline_is_shown_as_written(seen):
    expected = ["Given a shop that is open", "| basket | total |", "| 9.00   | 8.10  |"]
    assert missing(expected, seen["shop"]["texts"]["members-get-ten-percent-off"]) == []


def test_a_skipped_case_is_not_called_unbound(seen):
    assert "no binding" not in seen["shop"]["texts"]["vouchers-are-taken"]


def test_search_opens_and_marks_a_hit_in_a_closed_log_until_it_ends(seen):
    hit = seen["shop"]["hit"]
    assert (hit["status"].split(".")[0], hit["marks"], hit["inSight"]) == ("1 entry matches", ["okapi"], True)
    assert seen["shop"]["afterSearch"] == [[], False]
    assert slugs(seen["eventful"]["searched"]) == ["broken"]


def test_search_says_how_to_reach_what_was_cut(seen, shop):
    notice, _, command = seen["shop"]["cut"]["status"].partition(" To search them whole: ")
    assert notice == "0 entries match. 1 log is cut or left out here."
    assert shop.call("bash", "-c", command).stdout.endswith("the-total-is-logged/stdout.log:1:aardvark\n")


def test_the_keyboard_filters_and_folds(seen):
    assert (slugs(seen["eventful"]["filtered"]), seen["eventful"]["closedByKey"]) == (
        ["broken", "rude"],
        True,
    )


def test_the_theme_follows_the_system_and_the_switch(seen):
    assert seen["eventful"]["themes"] == [LIGHT, DARK, DARK]


def test_a_small_phone_has_the_first_failure_and_its_reason_on_the_first_screen(seen):
    assert (seen["eventful"]["phoneWidth"], seen["shop"]["onPhone"]) == (320, [True, True])


def test_every_entry_shows_without_scripts(seen):
    assert seen["eventful"]["unscripted"] == seen["eventful"]["order"]


def test_printing_shows_the_whole_list(seen):
    assert seen["printing"]["counts"] == [[101, 1], 350, [101, 1]]


def test_a_large_run_is_small_and_grouped_by_cause_and_by_file(seen, large):
    assert (large.root / "r.html").stat().st_size < 10_000_000
    cause, first_file, *files = (" ".join(text.split()) for text in seen["large"]["groups"])
    assert cause == "Failed alike: AssertionError: assert 0 == 0 4,998 fail"
    assert (first_file, len(files), seen["large"]["shown"]) == (
        "unit/tests/test_part00.py 30,066 pass",
        39,
        2,
    )


def test_a_file_comes_a_page_at_a_time(seen):
    assert seen["large"]["more"] == ["Show 100 more of 29,966"]
    assert seen["large"]["paged"] == [200, large_run.case(110).scenario]


def test_escape_a_filter_and_a_search_all_keep_the_place(seen):
    first, *later = seen["large"]["places"]
    assert first[:2] == [large_run.case(164).scenario, True]
    # A page scrolls by whole pixels, but is laid out in fractions of one.
    assert later == [[*first[:2], pytest.approx(first[2], abs=1)]] * 3


def test_search_reaches_every_case(seen):
    assert seen["large"]["found"]["titles"] == [large_run.case(63_999).scenario]


def test_an_opened_case_has_an_address_that_opens_it(seen):
    saw, case = seen["large"], large_run.case(164)
    assert (unquote(saw["address"].partition("#")[2]), saw["sent"][:2]) == (case.id, [case.scenario, True])
    assert saw["deep"] == [True, True, ["Show 100 earlier of 27,400", "Show 100 more of 2,466"]]
    assert saw["unknown"] == "This run has no case unit/gone"
