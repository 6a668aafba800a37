"""A web case beside the same steps typed by hand. Needs npm, and Chromium on PATH."""

import shutil
import socket
from pathlib import Path

from rig import DOIT, RUN, row, seconds

EXAMPLE = Path(__file__).resolve().parents[2] / "docs/examples/web/.ratchet"
BY_HAND = """\
cd by-hand
export RATCHET_PORT={port}
PORT=$RATCHET_PORT node server.js & trap "kill $!" EXIT
until (: > /dev/tcp/127.0.0.1/$RATCHET_PORT) 2> /dev/null; do sleep 0.01; done
{playwright} test e2e/adding-up.spec.js --trace=retain-on-failure
"""


def web_case(project):
    shutil.copytree(EXAMPLE, project.root / ".ratchet", dirs_exist_ok=True)
    by_hand = shutil.copytree(project.fixtures / "shop", project.root / "by-hand")
    project.time("npm", "install", "--no-audit", "--no-fund", cwd=by_hand)
    one = ("--case", "*#adding-up")
    project.time(*RUN, *one)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ways = {"with npx": "npx playwright", "without npx": "node_modules/.bin/playwright"}
    scripts = [("bash", "-c", BY_HAND.format(playwright=way, port=port)) for way in ways.values()]
    ours, doit, *theirs = project.compare((*RUN, *one), (*DOIT, *one), *scripts, rounds=9)
    for way, reference in zip(ways, theirs, strict=True):
        cells = (
            seconds(ours),
            seconds(doit),
            f"by hand {way} {seconds(reference)}",
            f"{ours - reference:+.2f} s",
        )
        row("One web case, start-up included", *cells)


ALL = (web_case,)
