"""Jest, through a reporter."""

import re
from contextlib import suppress
from pathlib import Path

from ratchet_tasks.runners.adapter import ARGUMENT_LIMIT, PluginAdapter
from ratchet_tasks.runners.node import prepare_node, unwanted_scripts


class Jest(PluginAdapter):
    """The adapter for Jest."""

    needs = "Jest 27 or later"
    selects_files = True

    def command(self) -> str:
        start, selector, plugins = self.start, self.start.selector, self.start.side_dir
        prepare_node(start, "jest-reporter.cjs", "jest-filter.cjs", unwanted=unwanted_scripts(start))
        arguments = [
            f"--reporters={plugins}/jest-reporter.cjs",
            "--bail=0",
            "--watchAll=false",
            "--testLocationInResults",
        ]
        if selector.is_partial:
            # A part of the suite would miss any threshold of coverage.
            arguments += [f"--filter={plugins}/jest-filter.cjs", "--passWithNoTests", "--coverage=false"]
        pattern = "|".join(dict.fromkeys(map(_loose_pattern, selector.exact_names() or ())))
        if 0 < len(pattern) < ARGUMENT_LIMIT and not self._may_have_a_pattern():
            arguments.append(f"--testNamePattern={pattern}")
        return start.command("jest", arguments)

    def _may_have_a_pattern(self) -> bool:
        """Jest joins two patterns into one that matches nothing."""
        commands = self.start.runner.run or ""
        with suppress(OSError):
            commands += commands and Path(self.start.folder, "package.json").read_text(errors="replace")
        return bool(re.search(r"\s(-t|--test-?[nN]ame-?[pP]attern)\b", commands))


def _loose_pattern(name: str) -> str:
    """Matches the title that the name was made from: no project, and perhaps a secret or a path in it."""
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"^\[.*?\] |\\(x..|u....|.)", " ", name))
    # A few words narrow enough, and keep the search short.
    return "[^]*".join(words if len(words) <= 4 else [words[0], *words[-3:]]) or "^"
