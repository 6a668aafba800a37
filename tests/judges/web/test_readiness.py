"""Starting the application, and telling when it is up."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

pytestmark = pytest.mark.xdist_group("web-readiness")

WARMING = """
    import { createServer } from "node:http";
    const statuses = [404, 503, 302];
    createServer((_, response) => response.writeHead(statuses.shift() ?? 200).end())
      .listen(process.env.RATCHET_PORT, "127.0.0.1");"""
WARM = 'test("past the errors", async ({ request }) => expect((await request.get("/")).status()).toBe(200));'

FAILS = "echo $$ > pid; echo boom; exit 3"
START_HAS_ENDED = "until [ -s pid ] && ! ps -o stat= -p $(cat pid) | grep -qv Z; do sleep 0.05; done"
OUTLIVES = f"""
    import {{ execSync }} from "node:child_process";
    test("outlives start", () => {{ execSync("touch go; {START_HAS_ENDED}"); }});"""


@pytest.fixture(scope="module")
def judged(open_shop):
    with (
        open_shop() as shop,
        socket.create_server(("127.0.0.1", 0)) as silent,
        HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as stale,
    ):
        threading.Thread(target=stale.serve_forever, daemon=True).start()
        proxy = f"http://127.0.0.1:{shop.free_port()}"
        shop.env |= {"http_proxy": proxy, "HTTP_PROXY": proxy, "ALL_PROXY": proxy}
        serve = "echo $RATCHET_PORT >> $OUT/ports; PORT=$RATCHET_PORT node server.js"

        def by_command(command, within=60_000, start=serve):
            return shop.web(start=start, readiness={"command": command, "timeoutMs": within})

        shop.write(shop.fixture / "warming.js", WARMING)
        shop.cases(
            proxied=shop.web(readiness={"url": "http://localhost:${RATCHET_PORT}/", "timeoutMs": 60_000}),
            command=by_command(": < /dev/tcp/127.0.0.1/$RATCHET_PORT"),
            daemon=shop.web(start=f"{serve} &"),
            never=shop.web(start="sleep 600", within=300),
            warming=shop.web(shop.e2e("warm", WARM), start="node warming.js"),
            hanging=by_command("sleep 600", 300),
            dies=shop.web(start="echo no database >&2; exit 3", within=600_000),
            ready=by_command(START_HAS_ENDED, start=FAILS),
            late=shop.web(
                shop.e2e("outlives", OUTLIVES),
                start=f"{serve} > log & until [ -e go ]; do sleep 0.05; done; {FAILS}",
            ),
            stale=shop.web(port=stale.server_port, start="echo stale >> $OUT/started"),
            silent=shop.web(port=silent.getsockname()[1], start="echo silent >> $OUT/started"),
        )
        yield shop, shop.run("-j", "1", timeout=400)
        stale.shutdown()


def failure(judged, slug):
    case = judged[1].cases[slug]
    assert case["verdict"] == "fail"
    return case["clauses"][0]["evidence"]


@pytest.mark.parametrize("slug", ["proxied", "command", "daemon", "warming"])
def test_an_application_that_comes_up_is_judged(judged, slug):
    assert judged[1].verdicts[slug] == "pass"


def test_a_time_out_fails_the_case(judged):
    assert failure(judged, "never").startswith("the application was not ready within 300 ms (last probe: ")


def test_the_limit_bounds_a_probe_that_hangs(judged):
    assert "not ready within 300 ms (last probe: timed out after" in failure(judged, "hanging")


def test_a_start_that_fails_ends_the_case_at_once_with_its_output(judged):
    assert failure(judged, "dies") == "`start` failed: exit 3\nstderr:\nno database"


def test_a_start_that_fails_is_not_saved_by_readiness(judged):
    assert failure(judged, "ready") == "`start` failed: exit 3\nstdout:\nboom"


def test_a_start_that_fails_is_not_saved_by_a_passing_spec(judged):
    assert failure(judged, "late") == "1 test passed\n\n`start` failed: exit 3\nstdout:\nboom"


@pytest.mark.parametrize("slug", ["stale", "silent"])
def test_another_server_on_the_port_is_an_error_and_nothing_is_started(judged, slug):
    shop, run = judged
    (error,) = [error["message"] for error in run.json["errors"] if error["subject"].endswith(f"#{slug}")]
    assert "answered before `start` ran, so something else is serving it" in error
    assert (run.verdicts[slug], shop.lines("started")) == ("unjudged", [])


def test_every_server_is_torn_down(judged):
    assert judged[0].leftovers() == []
