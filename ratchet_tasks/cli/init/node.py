"""Vitest, Jest and cucumber-js, and through JUnit XML, `node --test` and Mocha."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import relpath
from shlex import quote

from ratchet_tasks.cli.init.files import Files, owner, side_folder
from ratchet_tasks.cli.init.node_installers import Package, Workspace, workspaces
from ratchet_tasks.cli.init.node_scripts import RUNNERS, Scripts, Start
from ratchet_tasks.cli.init.proposal import Proposal, in_folder

_TEST_FILE = r"(^|/)((tests?|specs?|__tests__)/.*|(.*[._-])?(test|spec))\.[cm]?[jt]sx?$|\.feature$"
# For a runner that no script starts: its package, its command, and the files that it finds by default.
_UNSCRIPTED = {
    "vitest": ("vitest", "vitest run", r"\.(test|spec)\.\w+$"),
    "jest": ("jest", "jest", r"__tests__/.*[jt]sx?$|(^|[./])(test|spec)\.\w+$"),
    "cucumber-js": ("@cucumber/cucumber", "cucumber-js", r"\.feature$"),
}
_IMPORTS_A_BUILD = re.compile(
    r"""["'](?:\.\./)+(?:dist|build)\b|(?:from |require\()["']\.\.(?:/\.\.)*/?["']"""
)
_NODE_REPORTER = ' --test-reporter=junit --test-reporter-destination="$RATCHET_JUNIT"'
_MOCHA_REPORTER = ' --no-bail --reporter xunit --reporter-option output="$RATCHET_JUNIT"'


def runners(files: Files) -> Iterator[Proposal]:
    packages = {folder: Package(files, folder) for folder in files.packages("package.json")}
    owned: dict[str | None, list[str]] = defaultdict(list)
    for path in files.below(".", _TEST_FILE):
        owned[None if side_folder(path) else owner(path, packages)].append(path)
    covered: set[str] = set()
    for workspace in workspaces(files, packages):
        for folder, package in workspace.members.items():
            starts, found = workspace.scripts(package).starts(), []
            for start in (*starts, *_unscripted(package, workspace, starts)):
                homes = [folder, *_covered_members(files, start, package, workspace, bool(owned[folder]))]
                tests = [path for home in homes for path in owned[home] if _finds(start, path)]
                if not covered.issuperset(tests):
                    found.append(_proposal(files, start, tests, package, workspace))
                    if sum(other.tool == start.tool for other in starts) > 1:
                        found[-1].tool += re.sub(r"^(tests?)?\W*", " ", start.script)
            covered.update(path for runner in found for path in runner.tests)
            yield from found


def _unscripted(package: Package, workspace: Workspace, starts: list[Start]) -> Iterator[Start]:
    kinds = {start.is_gherkin for start in starts}
    for tool, (name, command, _) in _UNSCRIPTED.items():
        start = Start(tool, "", [], command, is_whole=False)
        if start.is_gherkin not in kinds and name in package.dependencies | workspace.top.dependencies:
            kinds.add(start.is_gherkin)
            yield start


def _finds(start: Start, path: str) -> bool:
    if start.script:
        return start.is_gherkin == path.endswith(".feature")
    return bool(re.search(_UNSCRIPTED[start.tool][2], path))


def _covered_members(
    files: Files, start: Start, package: Package, workspace: Workspace, has_own_tests: bool
) -> Iterator[str]:
    """The members whose tests the root's script runs. In doubt, a member keeps its own script."""
    if package is not workspace.top or not start.script:
        return
    settings = files.below(package.folder, r"^(vite|vitest|jest)\.[^/]*$")
    text = " ".join([*settings, *map(files.text, settings), str(package.settings.get("jest"))])
    is_for_members = not has_own_tests or re.search(r"\b(projects|workspace)\b", text)
    for member in workspace.members.values():
        tools = {own.tool for own in workspace.scripts(member).starts()}
        if member is not package and (not tools or (is_for_members and start.tool in tools)):
            yield member.folder


def _proposal(
    files: Files, start: Start, tests: list[str], package: Package, workspace: Workspace
) -> Proposal:
    folder, install, scripts = package.folder, workspace.install(package), workspace.scripts(package)
    builds = workspace.to_build(package)
    if package.needs_building() and any(_IMPORTS_A_BUILD.search(files.text(path)) for path in tests):
        builds.append(package)
    steps = [step for built in builds for step in in_folder(built.folder, [scripts.call("build")], folder)]
    steps = list(dict.fromkeys([*steps, *start.before]))
    if start.tool in _UNSCRIPTED:
        run = [*steps, _command(start, workspace, scripts)]
        return Proposal(start.tool, start.tool, folder, tests, install, run)
    run = [*steps, _junit_command(start)]
    if not all(step.startswith(("node ", f"{workspace.manager} ")) for step in [*install.before_tests, *run]):
        bins = dict.fromkeys(
            relpath(f"{home}/node_modules/.bin", folder) for home in (folder, workspace.top.folder)
        )
        install.before_tests.insert(0, f"PATH={''.join(f'$PWD/{quote(path)}:' for path in bins)}$PATH")
    return Proposal(start.tool, "junit", folder, tests, install, run)


def _command(start: Start, workspace: Workspace, scripts: Scripts) -> str:
    if start.is_whole:
        return scripts.call(start.script)
    if workspace.is_modern_yarn:
        # Under Plug'n'Play there is no node_modules/.bin.
        return re.sub(r"^((?:\w+=\S* )*)(?!yarn )", r"\1yarn ", start.command)
    return start.command


def _junit_command(start: Start) -> str:
    if start.tool == "mocha":
        return re.sub(r" (?:(?:-R|--reporter)[ =]\S+|-b|--bail)(?!\S)", "", start.command) + _MOCHA_REPORTER
    command = re.sub(r" --test-reporter(?:-destination)?[ =]\S+", "", start.command)
    # Node reads no option after the first file.
    return RUNNERS["node-test"].sub(lambda found: found[0] + _NODE_REPORTER, command, count=1)
