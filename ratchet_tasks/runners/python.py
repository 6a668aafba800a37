"""What pytest and behave have in common."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping

from ratchet_tasks.runners.adapter import Start


def find_python(env: Mapping[str, str]) -> str:
    return "python" if shutil.which("python", path=env.get("PATH")) else "python3"


def python_command(start: Start, module: str, arguments: list[str], *helpers: str, **request: object) -> str:
    """The command that starts the module, with its plug-in on Python's path."""
    selector, env, plugins = start.selector, start.workspace.env, str(start.side_dir)
    start.install(
        "ratchet_channel.py",
        f"ratchet_{module}.py",
        *helpers,
        ask=not selector.runs_all_in_order,
        fail_fast=selector.selection.fail_fast,
        **request,
    )
    start.env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), plugins]))
    command = start.command(f"{find_python(env)} -m {module}", arguments)
    # `PYTHONPATH=src pytest` would hide the plug-in.
    return re.sub(r"(?<![^\s;&(])PYTHONPATH=", lambda found: f"{found[0]}{shlex.quote(plugins)}:", command)
