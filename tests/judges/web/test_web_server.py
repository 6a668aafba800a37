"""A Playwright config with a `webServer` of its own."""

import socket

import pytest
from support import wait_for

SPEC = """test("served, in CI", async ({ request }) => {
  await expect(await request.get("/")).toBeOK();
  expect(process.env.CI).toBe("true");
});"""
ESM, COMMONJS = "export default", "module.exports ="


def server(port):
    return f"{{ command: 'exit 9', url: `http://127.0.0.1:{port}`, reuseExistingServer: !process.env.CI }}"


def configure(shop, servers, ending="js", export=ESM):
    (shop.fixture / "playwright.config.js").unlink()
    use = "{ baseURL: `http://127.0.0.1:${process.env.RATCHET_PORT}` }"
    config = f"{export} {{ testDir: './e2e', use: {use}, webServer: {servers} }};"
    shop.write(shop.fixture / f"playwright.config.{ending}", config)
    shop.env["CI"] = "true"


@pytest.mark.parametrize(
    ("ending", "export", "package"),
    [
        ("ts", ESM, "commonjs"),
        ("ts", ESM, "module"),
        ("js", COMMONJS, "commonjs"),
        ("cjs", COMMONJS, "module"),
    ],
)
def test_the_usual_config_reuses_the_started_server_in_ci(shop, ending, export, package):
    configure(shop, server("${process.env.RATCHET_PORT}"), ending, export)
    shop.write(shop.fixture / "package.json", {"type": package})
    (shop.fixture / "server.js").rename(shop.fixture / "server.mjs")
    shop.cases(a=shop.web(shop.e2e("served", SPEC), start="PORT=$RATCHET_PORT node server.mjs"))
    called = shop.run()
    assert called.status == 0, called.stdout


def test_a_second_server_is_reused_only_if_start_brought_it_up(shop):
    port = shop.free_port()
    configure(shop, f"[{server('${process.env.RATCHET_PORT}')}, {server(port)}]", "mjs")
    second = f"PORT={port} node server.js & until : < /dev/tcp/127.0.0.1/{port}; do sleep 0.05; done"
    spec = shop.e2e("served", SPEC)
    shop.cases(a=shop.web(spec, start=f"{second}; PORT=$RATCHET_PORT node server.js"))
    assert shop.run().status == 0

    shop.cases(a=shop.web(spec))
    stranger = shop.start("env", f"PORT={port}", "node", "server.js", cwd=shop.fixture)
    try:
        wait_for(lambda: is_served(port))
        called = shop.run()
    finally:
        stranger.kill()
        stranger.communicate()
    assert called.verdicts == {"a": "unjudged"}
    assert f"127.0.0.1:{port}, which another program serves" in called.errors


def is_served(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
