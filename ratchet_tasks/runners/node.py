"""What the JavaScript runners have in common."""

import os
from pathlib import Path

from ratchet_tasks.runners.adapter import Start

# A runner may be set to find tests in any of these.
_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")


def prepare_node(start: Start, *plugins: str, **request: object) -> None:
    """Install the plug-ins, and put installed packages' programs on PATH, as a package manager would."""
    start.install("channel.cjs", *plugins, **request)
    root, folder = Path(start.workspace.folder), Path(start.folder)
    bins = [f"{place}/node_modules/.bin" for place in (folder, *folder.parents) if place.is_relative_to(root)]
    start.env["PATH"] = os.pathsep.join([*bins, start.workspace.env.get("PATH", os.defpath)])


def unwanted_scripts(start: Start) -> list[str]:
    return start.unwanted(*_ENDINGS)
