"""The docs' example as a project, with the installed Playwright in place of its `npm install`."""

import shutil
import socket
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from support import REPOSITORY, TOOLS, Sandbox, require

EXAMPLE = REPOSITORY / "docs/examples/web"


class Shop(Sandbox):
    def __init__(self, base):
        super().__init__(base)
        installed = TOOLS / "node/node_modules"
        require(
            (installed / "@playwright/test").is_dir() and shutil.which("chromium"), "Playwright, Chromium"
        )
        shutil.copytree(EXAMPLE / ".ratchet/evals/fixtures/shop", self.fixture, dirs_exist_ok=True)
        modules = self.fixture / "node_modules"
        (modules / ".bin").mkdir(parents=True)
        (modules / ".bin/playwright").symlink_to("../@playwright/test/cli.js")
        for package in ("@playwright", "playwright", "playwright-core"):
            (modules / package).symlink_to(installed / package)

    def copy_example_suite(self):
        for folder in (".ratchet/features", ".ratchet/evals/specs"):
            shutil.copytree(EXAMPLE / folder, self.root / folder, dirs_exist_ok=True)

    def e2e(self, name, code):
        path = f"e2e/{name}.spec.js"
        imports = 'import fs from "node:fs";\nimport { expect, test } from "@playwright/test";\n'
        self.write(self.fixture / path, imports + code)
        return path

    def web(self, spec=None, *, port="$RATCHET_PORT", within=60_000, **keys):
        """A binding that notes its port in $OUT/ports. The default spec passes, and needs no browser."""
        return {
            "kind": "web",
            "fixture": "shop",
            "start": f"echo {port} >> $OUT/ports; PORT={port} node server.js",
            "readiness": {"url": f"http://127.0.0.1:{port}/", "timeoutMs": within},
            "spec": spec or self.e2e("plain", 'test("nothing", () => {});'),
        } | keys

    def free_port(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    def processes(self):
        """The names of those that work in this project's temp directory."""
        names = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.temp):
                    names.append(process.name())
        return names

    def leftovers(self):
        held = []
        for port in self.lines("ports"):
            with suppress(OSError), socket.create_connection(("127.0.0.1", int(port)), 5):
                held.append(port)
        return [*held, *self.processes(), *(path.name for path in self.temp.glob("ratchet-eval-*"))]


@pytest.fixture(scope="session")
def open_shop():
    @contextmanager
    def opened():
        # Chromium keeps a socket in TMPDIR, and pytest's own folders are too deep for a socket's address.
        with tempfile.TemporaryDirectory(prefix="shop-", dir="/tmp") as base:
            yield Shop(Path(base).resolve())

    return opened


@pytest.fixture
def shop(open_shop):
    with open_shop() as opened:
        yield opened
