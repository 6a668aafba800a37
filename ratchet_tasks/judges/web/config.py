"""Letting Playwright's own `webServer` use the servers that the binding's `start` has brought up.

The usual config has `reuseExistingServer: !process.env.CI`, and in CI Playwright then refuses to run. It has
no flag for this, so it is given a config that imports the project's and changes that one setting.
"""

import json
import os
from collections.abc import Collection
from pathlib import Path

# In the order in which Playwright looks for them.
_ENDINGS = (".ts", ".js", ".mts", ".mjs", ".cts", ".cjs")
_WRAPPER = """// @ts-nocheck
import * as original from "./playwright.config%s";

const ports = %s;
const portOf = ({ port, url }) => port ?? Number(new URL(url).port || (url.startsWith("https") ? 443 : 80));
const isStarted = (server) =>
  (server.port || server.url) && (!ports || ports.includes(Number(portOf(server))));
const reusing = (server) => (isStarted(server) ? { ...server, reuseExistingServer: true } : server);

export default Promise.resolve(original.default ?? original).then((config) => {
  const servers = config.webServer;
  if (!servers) return config;
  return { ...config, webServer: Array.isArray(servers) ? servers.map(reusing) : reusing(servers) };
});
"""


def write_wrapper(folder: str, ports: Collection[int] | None) -> str | None:
    """The config to use, if the folder has one. Without `ports`, every server that answers is reused."""
    for ending in _ENDINGS:
        if os.path.isfile(f"{folder}/playwright.config{ending}"):
            # Beside the original, since the paths in a config lead from its folder.
            wrapper = Path(folder, f".ratchet-playwright.config{ending}")
            wrapper.write_text(_WRAPPER % (ending, json.dumps(ports and sorted(ports))))
            return str(wrapper)
    return None
