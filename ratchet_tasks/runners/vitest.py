"""Vitest, through a reporter and a setup file."""

from ratchet_tasks.runners.adapter import PluginAdapter
from ratchet_tasks.runners.node import prepare_node, unwanted_scripts


class Vitest(PluginAdapter):
    """The adapter for Vitest."""

    needs = "Vitest 1 or later"
    selects_files = spares_a_core = True

    def command(self) -> str:
        start, selector = self.start, self.start.selector
        prepare_node(
            start,
            "vitest-reporter.mjs",
            "vitest-setup.mjs",
            ask=selector.chooses_within_files,
            partial=selector.is_partial,
            workers=selector.selection.workers,
            unwanted=unwanted_scripts(start),
        )
        # Vitest refuses a second `--run`, and the project's script may have one.
        return start.command("vitest", ["--no-watch", f"--reporter={start.side_dir}/vitest-reporter.mjs"])
