"""What real Playwright makes of each kind of spec, from one run."""

import json
import zipfile
from urllib.parse import quote_plus

import pytest
from support import TOOLS

pytestmark = pytest.mark.xdist_group("web-verdicts")

PASSWORD = 'tea&"toast" 4two'
SPECS = {
    "wrong": """
        test("signs in", async ({ page }) => {
          await page.goto("/");
          await page.setContent("<form method=post action=/sign-in><input name=password></form>");
          await page.getByRole("textbox").fill(process.env.SHOP_PASSWORD);
          await page.getByRole("textbox").press("Enter");
          expect(await page.getByRole("status").textContent()).toBe("9.99");
        });""",
    "skipped": 'test.skip("later", () => {}); test.fail("known", () => { throw new Error("x"); });',
    "only": 'test.only("fine", () => {}); test("hidden", () => { throw new Error("x"); });',
    "a": """
        test("one", () => {});
        test.describe("group", () => { test("two", () => {}); test.skip("three", () => {}); });""",
    "data": 'test("neighbour", () => { throw new Error("x"); });',
    "[id]/(x)+y": 'test("bracketed", () => {});',
    "unparsable": "test(",
    "retried": """
        test.describe.configure({ retries: 1 });
        test("luck", () => expect(test.info().retry).toBe(1));""",
    "browserless": """
        test.use({ launchOptions: { executablePath: "/no/such/chromium" } });
        test("opens", async ({ page }) => {});""",
    "crash": """
        test("after a crash", async ({ request }) => {
          fs.writeFileSync("crash", "");
          const isUp = () => request.get("/").then(() => true, () => false);
          await expect.poll(isUp, { timeout: 25000 }).toBe(false);
          await request.get("/");
        });""",
}
CRASHING = (
    "PORT=$RATCHET_PORT node server.js & until [ -e crash ]; do sleep 0.05; done; echo out of tea >&2; exit 7"
)


@pytest.fixture(scope="module")
def judged(open_shop):
    with open_shop() as shop:
        shop.env |= {"SHOP_PASSWORD": PASSWORD, "FORCE_COLOR": "1"}
        bindings = {name: shop.web(shop.e2e(name, code)) for name, code in SPECS.items()}
        bindings["brackets"] = bindings.pop("[id]/(x)+y")
        bindings["crash"]["start"] = f"trap 'kill $!' EXIT; {CRASHING}"
        del bindings["data"]
        shop.cases(**bindings, absent=shop.web("e2e/absent.spec.js"))
        run = shop.run("-j", "1", timeout=600)
        yield shop, run


@pytest.fixture
def case(judged):
    def find(slug):
        found = judged[1].cases[slug]
        return found["verdict"], found["clauses"][0]["evidence"]

    return find


def test_a_failure_gives_playwrights_message_without_colours_or_temp_paths(case, judged):
    verdict, evidence = case("wrong")
    assert verdict == "fail"
    assert evidence.startswith("signs in: Error: expect(received).toBe(expected)")
    assert 'Expected: "9.99"\nReceived: "0.00"' in evidence
    assert "\x1b" not in evidence and "\ufffd" not in evidence and str(judged[0].temp) not in evidence


def test_a_failure_keeps_its_trace_and_screenshot_and_the_report_names_them(judged):
    shop, run = judged
    folder = f".ratchet/evals/runs/{run.json['runId']}/artifacts/features/till#wrong"
    assert run.cases["wrong"]["artifacts"] == {
        "trace": f"{folder}/trace.zip",
        "screenshot": f"{folder}/screenshot.png",
    }
    assert (shop.root / folder / "screenshot.png").read_bytes().startswith(b"\x89PNG")
    text = shop.eval("report", "--run", "latest").stdout
    assert f"Trace: {folder}/trace.zip" in text and f"Screenshot: {folder}/screenshot.png" in text


def test_the_trace_holds_no_secret_in_any_spelling(judged):
    shop, run = judged
    with zipfile.ZipFile(shop.root / run.cases["wrong"]["artifacts"]["trace"]) as trace:
        content = b"".join(map(trace.read, trace.namelist()))
    spellings = [PASSWORD, json.dumps(PASSWORD)[1:-1], quote_plus(PASSWORD), "toast"]
    assert [spelling for spelling in spellings if spelling.encode() in content] == []


def test_playwright_still_opens_the_masked_trace(judged):
    shop, run = judged
    viewer = (TOOLS / "node/node_modules/.bin/playwright", "trace")
    opened = shop.call(*viewer, "open", shop.root / run.cases["wrong"]["artifacts"]["trace"], cwd=shop.out)
    assert opened.status == 0, opened.output
    assert 'Fill "***"' in shop.call(*viewer, "actions", cwd=shop.out).stdout


def test_a_spec_in_which_nothing_passed_fails(case):
    assert case("skipped") == (
        "fail",
        "No test of the spec ran and passed: all were skipped or expected to fail.",
    )


def test_only_cannot_hide_a_test(case):
    verdict, evidence = case("only")
    assert verdict == "fail" and "'.only' is not allowed" in evidence


def test_a_spec_whose_name_ends_anothers_runs_alone(case, judged):
    assert case("a") == ("pass", "2 tests passed")
    assert not judged[1].cases["a"].get("artifacts")


def test_a_spec_may_have_brackets_in_its_path(case):
    assert case("brackets") == ("pass", "1 test passed")


def test_a_spec_that_does_not_parse_fails(case):
    verdict, evidence = case("unparsable")
    assert verdict == "fail" and evidence.startswith("SyntaxError: e2e/unparsable.spec.js")


def test_a_missing_spec_fails(case):
    assert case("absent") == ("fail", "the spec e2e/absent.spec.js is not a file in the working copy")


def test_a_pass_on_playwrights_retry_is_an_error(case, judged):
    assert case("retried") == ("pass", "1 test passed")
    assert "till#retried: Flaky: a test passed only when Playwright retried it." in judged[1].errors


def test_a_missing_browser_is_an_error(judged):
    _, run = judged
    assert run.verdicts["browserless"] == "unjudged"
    assert "Playwright could not start its browser" in run.errors and "/no/such/chromium" in run.errors


def test_a_server_that_dies_under_the_spec_is_named_in_the_evidence(case):
    verdict, evidence = case("crash")
    assert verdict == "fail" and evidence.endswith("`start` failed: exit 7\nstderr:\nout of tea")


def test_web_cases_gate_through_deterministic(judged):
    _, run = judged
    assert run.status == 1
    assert [c["id"] for c in run.json["contributors"] if c["status"] == "fail"] == ["deterministic"]


def test_no_port_is_held_and_no_browser_is_left(judged):
    assert judged[0].leftovers() == []
