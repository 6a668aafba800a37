"""Vitest, Jest and cucumber-js, and through JUnit XML, `node --test` and Mocha."""

import re
from collections.abc import Iterator
from posixpath import relpath
from shlex import quote

from ratchet_tasks.cli.init.files import Files, owner, side_folder
from ratchet_tasks.cli.init.node_installers import Package, Workspace
from ratchet_tasks.cli.init.node_scripts import RUNNERS, Scripts, Start
from ratchet_tasks.cli.init.proposal import Proposal, in_folder

_TEST_FILE = r"(^|/)((tests?|specs?|__tests__)/.*|(.*[._-])?(test|spec))\.[cm]?[jt]sx?$"
# For a runner that no script starts: its package, its command, and the files that it finds by default.
_UNSCRIPTED = {
    "vitest": ("vitest", "vitest run", r"\.(test|spec)\.\w+$"),
    "jest": ("jest", "jest", r"__tests__/|[./](test|spec)\.\w+$"),
    "cucumber-js": ("@cucumber/cucumber", "cucumber-js", r"\.feature$"),
}
_IMPORTS_A_BUILD = re.compile(
    r"""["'](?:\.\./)+(?:dist|build)\b|(?:from |require\()["']\.\.(?:/\.\.)*/?["']"""
)
_NODE_REPORTER = ' --test-reporter=junit --test-reporter-destination="$RATCHET_JUNIT"'
_MOCHA_REPORTER = ' --no-bail --reporter xunit --reporter-option output="$RATCHET_JUNIT"'


def runners(files: Files) -> Iterator[Proposal]:
    folders = files.packages("package.json")
    covered: set[str] = set()
    for folder in folders:
        workspace = Workspace(files, folder)
        package = workspace.members[folder]
        scripts = Scripts(package.scripts, workspace.manager)
        starts = scripts.starts()
        found = []
        for start in (*starts, *_unscripted(package, workspace, starts)):
            tests = _tests(files, start, folder, folders, workspace)
            if not covered.issuperset(tests):
                found.append(_proposal(files, start, tests, package, workspace, scripts))
                if sum(other.tool == start.tool for other in starts) > 1:
                    found[-1].tool += re.sub(r"^(tests?)?\W*", " ", start.script)
        covered.update(path for runner in found for path in runner.tests)
        yield from found


def _unscripted(package: Package, workspace: Workspace, starts: list[Start]) -> Iterator[Start]:
    has_unit_runner = any(start.tool != "cucumber-js" for start in starts)
    for tool, (name, command, _) in _UNSCRIPTED.items():
        is_taken = any(start.tool == tool for start in starts) or (has_unit_runner and tool != "cucumber-js")
        if not is_taken and name in package.dependencies | workspace.top.dependencies:
            has_unit_runner = True
            yield Start(tool, "", [], command, is_whole=False)


def _tests(files: Files, start: Start, folder: str, packages: list[str], workspace: Workspace) -> list[str]:
    """A script at the root of a workspace is taken to run the tests of every member."""
    homes = workspace.members if start.script and folder == workspace.top.folder else [folder]
    pattern = r"\.feature$" if start.tool == "cucumber-js" else _TEST_FILE
    return [
        path
        for path in files.below(folder, pattern)
        if owner(path, packages) in homes
        and not side_folder(relpath(path, folder))
        and (start.script or re.search(_UNSCRIPTED[start.tool][2], path))
    ]


def _proposal(
    files: Files, start: Start, tests: list[str], package: Package, workspace: Workspace, scripts: Scripts
) -> Proposal:
    folder, install = package.folder, workspace.install(package)
    builds = workspace.to_build(
        list(workspace.members.values()) if folder == workspace.top.folder else [package]
    )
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
