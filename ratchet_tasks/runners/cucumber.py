"""cucumber-js, through a formatter."""

from ratchet_tasks.runners.adapter import PluginAdapter, Start
from ratchet_tasks.runners.node import prepare_node


class Cucumber(PluginAdapter):
    """The adapter for cucumber-js."""

    needs = "@cucumber/cucumber 8 or later"
    lists_suite = True

    def __init__(self, start: Start) -> None:
        # ts-node and Babel would compile the formatter by the project's rules, but they spare node_modules.
        start.side_dir /= "node_modules"
        start.side_dir.mkdir()
        super().__init__(start)

    def command(self) -> str:
        start, plugins = self.start, self.start.side_dir
        prepare_node(start, "cucumber-formatter.cjs", ask=not start.selector.runs_all_in_order)
        return start.command(
            "cucumber-js", ["--format", f"{plugins}/cucumber-formatter.cjs:{plugins}/unused"]
        )
