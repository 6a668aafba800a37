"""Running one of this package's modules in a process of its own."""

import os
import sys
from collections.abc import Mapping


def module_command(module: str, env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment with which it imports exactly what this process does."""
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    return [sys.executable, "-P", "-X", "utf8", "-m", module], {
        **env,
        "PYTHONPATH": search_path,
    }
