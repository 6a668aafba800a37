"""Web cases side by side, interrupted, and on a machine without Playwright."""

import shutil
import signal

import pytest
from support import wait_for


def test_the_docs_example_passes(shop):
    shop.copy_example_suite()
    shop.program("npm", 'echo "$1" >> $OUT/npm')
    run = shop.run(timeout=300)
    assert (run.status, run.verdicts) == (0, {"adding-up": "pass", "emptying": "pass"})
    assert (shop.lines("npm"), shop.leftovers()) == (["install"], [])


def test_cases_on_ratchet_port_run_side_by_side(shop):
    meeting = """
        test("both servers are up", async ({ request }) => {
          const ports = () => fs.readFileSync(`${process.env.OUT}/ports`, "utf8").trim().split("\\n");
          await expect.poll(() => ports().length, { timeout: 25000 }).toBe(2);
          expect(ports()).toContain(process.env.RATCHET_PORT);
          await expect(await request.get("/")).toBeOK();
        });"""
    binding = shop.web(shop.e2e("meeting", meeting))
    shop.cases(a=binding, b=binding)
    run = shop.run("-j", "2")
    assert (run.status, len(set(shop.lines("ports"))), shop.leftovers()) == (0, 2, [])


@pytest.mark.parametrize("known", [True, False], ids=["one-port", "unknown-port"])
def test_cases_that_may_share_a_port_take_turns(shop, known):
    port = shop.free_port()
    spec = shop.e2e("turn", 'test("t", () => fs.appendFileSync(`${process.env.OUT}/turns`, "spec\\n"));')
    start = f"echo {port} >> $OUT/ports; echo start >> $OUT/turns; PORT={port} node server.js"
    first = shop.web(spec, port=port, start=start)
    by_command = {"readiness": {"command": f": < /dev/tcp/127.0.0.1/{port}", "timeoutMs": 60_000}}
    shop.cases(a=first, b=first if known else first | by_command)
    assert shop.run("-j", "2").status == 0
    assert (shop.lines("turns"), shop.leftovers()) == (["start", "spec", "start", "spec"], [])


def waiting_in_the_browser(shop, **keys):
    waiting = """
        test("waits", async ({ page }) => {
          test.setTimeout(0);
          await page.goto("/");
          fs.writeFileSync(`${process.env.OUT}/open`, "yes");
          await new Promise(() => {});
        });"""
    shop.cases(a=shop.web(shop.e2e("waiting", waiting), **keys))


def test_ctrl_c_ends_the_server_and_the_browser(shop):
    waiting_in_the_browser(shop)
    process = shop.start("ratchet", "eval", "run", "--json")
    try:
        wait_for(lambda: shop.lines("open"), 120)
        assert any("chrom" in name.lower() for name in shop.processes())
    finally:
        process.send_signal(signal.SIGINT)
        run = shop.finish(process)
    assert (run.status, run.verdicts, shop.leftovers()) == (130, {"a": "unjudged"}, [])


def test_a_spec_past_the_cases_limit_fails(shop):
    waiting_in_the_browser(shop, timeoutMs=1000)
    case = shop.run().cases["a"]
    assert case["clauses"][0]["evidence"].startswith("timed out after 1.0 s")
    assert (case["verdict"], shop.leftovers()) == ("fail", [])


def test_a_missing_playwright_is_no_regression(shop):
    shop.cases(a=shop.web())
    shop.promote()
    shutil.rmtree(shop.fixture / "node_modules")
    shop.env["npm_config_offline"] = "true"
    run = shop.run()
    assert (run.status, run.verdicts, run.json["regressions"]) == (3, {"a": "unjudged"}, [])
    assert "npm install --save-dev @playwright/test" in run.errors


def test_a_browser_that_was_never_downloaded_is_an_error(shop):
    shop.write(shop.fixture / "playwright.config.js", "export default {};")
    shop.cases(a=shop.web("e2e/adding-up.spec.js"))
    run = shop.run()
    assert (run.status, run.verdicts) == (3, {"a": "unjudged"})
    assert "Executable doesn't exist" in run.errors and "playwright install" in run.errors


def test_a_config_that_throws_is_the_codes_fault(shop):
    shop.write(shop.fixture / "playwright.config.js", 'throw new Error("settings not found");')
    shop.cases(a=shop.web())
    run = shop.run()
    assert (run.status, run.errors) == (1, "")
    assert "settings not found" in run.cases["a"]["clauses"][0]["evidence"]
