"""ratchet beside what a good engineer would write without it."""

import shlex
import shutil
import sys

from rig import DOIT, RUN, check, fill, row, seconds

CHECK = "grep hello main.txt > result.txt"
PYTEST = (sys.executable, "-m", "pytest", "-q", "-n", "auto", "-p", "no:cacheprovider", "reference")
PYTEST_SUITE = """\
import shutil, subprocess, pytest

@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder = shutil.copytree({fixture!r}, tmp_path_factory.mktemp("setup") / "app", symlinks=True)
    if {setup!r}:
        subprocess.run(["bash", "-c", {setup!r}], cwd=folder, check=True)
    return folder

@pytest.mark.parametrize("case", range({cases}))
def test_case(case, prepared, tmp_path):
    copy = shutil.copytree(prepared, tmp_path / "app", symlinks=True)
    assert subprocess.run(["bash", "-c", {check!r}], cwd=copy, capture_output=True).returncode == 0
"""
BARE_SHELLS = f"""\
import os, shutil, subprocess, tempfile
from concurrent.futures import ThreadPoolExecutor
with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
    shutil.copy(".ratchet/evals/fixtures/app/main.txt", folder)
    list(pool.map(lambda _: subprocess.run(["bash", "-c", {CHECK!r}], cwd=folder), range(1000)))
"""
ONLY_PARSING = """\
from pathlib import Path
from gherkin import Parser
for file in Path(".ratchet/features").rglob("*.feature"):
    Parser().parse(file.read_text())
"""


def _with_pytest_suite(project, cases, setup=None):
    project.cases([check(CHECK, **({"setup": setup} if setup else {}))] * cases)
    text = PYTEST_SUITE.format(fixture=str(project.fixtures / "app"), setup=setup, cases=cases, check=CHECK)
    project.write("reference/test_cases.py", text)
    # The hypothesis plugin is this repository's, and would only slow the reference down.
    temp = project.root.parent / "pytest"
    return (*PYTEST, "-p", "no:hypothesispytest", f"--basetemp={temp}"), temp


def _report(work, ours, doit, reference):
    row(work, seconds(ours), seconds(doit), f"pytest-xdist {seconds(reference)}", f"{reference / ours:.1f}x")


def many_cases(project):
    pytest, temp = _with_pytest_suite(project, 1000)
    commands = (RUN, DOIT, pytest, (sys.executable, "-c", BARE_SHELLS))
    ours, doit, reference, bare = project.compare(
        *commands, rounds=7, before=lambda: shutil.rmtree(temp, True)
    )
    _report("1,000 cases, tiny fixture", ours, doit, reference)
    row("The same", seconds(ours), seconds(doit), f"bare shells {seconds(bare)}", f"{ours / bare - 1:+.0%}")


def large_tree(project):
    fill(packages := project.root.parent / "packages", 8000)
    pytest, temp = _with_pytest_suite(project, 100, f"cp -R {shlex.quote(str(packages))} node_modules")
    ours, doit = project.compare(RUN, DOIT, rounds=3, before=project.empty_caches)
    reference = project.time(*pytest).seconds
    shutil.rmtree(temp)
    _report("100 cases, 8,000-file set-up tree, empty cache", ours, doit, reference)


def listing(project):
    project.cases([check(f"./test {n}") if n % 10 == 0 else None for n in range(1100)], per_file=4)
    ours = ("ratchet", "eval", "set", "--json")
    first = project.time(*ours).seconds
    again, reference = project.compare(ours, (sys.executable, "-c", ONLY_PARSING), rounds=15)
    work = f"`eval set --json`, 275 files, 1,100 cases (first call {seconds(first)})"
    row(work, seconds(again), "", f"only parsing {seconds(reference)}", f"{reference / again:.1f}x")


ALL = (many_cases, large_tree, listing)
