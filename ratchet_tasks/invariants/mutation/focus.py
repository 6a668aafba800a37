"""Narrowing pytest to the test files that caught a fault, which are likely to catch the next one nearby.

`test` is any command, so this goes through the environment, and other runners ignore it.
"""

import re
from collections.abc import Mapping

from ratchet_tasks.system.text import plain

# The names of test files. None at all stands for the whole suite.
Focus = frozenset[str]
WHOLE: Focus = frozenset()

_FAILED = re.compile(r"^(?:FAILED|ERROR) (?:\S*/)?([\w.-]+\.py)::", re.MULTILINE)


def failed_files(log: bytes) -> Focus:
    return frozenset(_FAILED.findall(plain(log.decode(errors="replace"))))


def variables(focus: Focus, env: Mapping[str, str]) -> dict[str, str]:
    """Unlike a path as an argument, this adds no test that the command leaves out."""
    option = f"-o 'python_files={' '.join(sorted(focus))}'"
    return {"PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {option}"} if focus else {}
