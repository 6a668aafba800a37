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


def choice_of_files(start: Start) -> dict[str, object]:
    """For a plug-in: the files to leave out, and those to run first, in order."""
    return {
        "unwanted": start.unwanted(*_ENDINGS),
        "first": list(map(start.absolute, start.selector.first_files)),
    }
