"""behave, through a formatter."""

from ratchet_tasks.runners.adapter import PluginAdapter
from ratchet_tasks.runners.python import python_command


class Behave(PluginAdapter):
    """The adapter for behave."""

    needs = "behave 1.2.6 or later"
    lists_suite = stops_itself = True

    def command(self) -> str:
        arguments = ["--format", "ratchet_behave:Reporter"]
        return python_command(self.start, "behave", arguments, unwanted_files=self.start.unwanted(".feature"))
