"""pytest, through a plug-in. It also runs unittest, doctests and pytest-bdd."""

from ratchet_tasks.runners.adapter import PluginAdapter
from ratchet_tasks.runners.names import FULL_MESSAGES
from ratchet_tasks.runners.python import python_command


class Pytest(PluginAdapter):
    """The adapter for pytest."""

    needs = "pytest 6.2 or later"
    lists_suite = stops_itself = True

    def command(self) -> str:
        start, selector = self.start, self.start.selector
        groups = selector.unwanted_groups()
        return python_command(
            start,
            "pytest",
            ["-p", "ratchet_pytest"],
            "ratchet_speedups.py",
            # Before pytest 8, a package is collected through its __init__.py.
            unwanted_files=[file for file in start.unwanted(".py") if not file.endswith("/__init__.py")],
            unwanted_functions={start.absolute(file): names for file, names in groups.items()},
            # Many tests need what another test file imports, and importing is the cheap part of collecting.
            imports_all=bool(selector.division or selector.selection.shard),
            full_messages=0 if selector.selection.verdicts_only else FULL_MESSAGES,
            partial=selector.is_partial,
        )
