"""What an agent's loop waits for: the first red after a bug, and the gate on a tree that hasn't changed."""

import ast
import random
import statistics
import subprocess
import time
from itertools import chain

from real_suites import CLICK, PACKAGING, adopt
from rig import DOIT, RUN, Project, row, seconds

BUGS_EACH = 10
FAIL_FAST = ("--fail-fast", "--baseline-ref", "HEAD")
PYTEST = ("python", "-m", "pytest", "-x")
# Of a bug that makes a test hang, neither side would give a time.
HANG_SECONDS = 90


def bugs(project, suite):
    """Each `if` of the source with its condition negated, in an order that is the same every time."""
    found = []
    for file in sorted((project.root / suite.source).parent.rglob("*.py")):
        lines = file.read_bytes().splitlines(keepends=True)
        for node in ast.walk(ast.parse(b"".join(lines))):
            if isinstance(node, ast.If) and node.col_offset and node.test.lineno == node.test.end_lineno:
                found.append((file, lines, node.test))
    random.Random(0).shuffle(found)
    for file, lines, test in found:
        line, start, end = lines[test.lineno - 1], test.col_offset, test.end_col_offset
        negated = b"%bnot (%b)%b" % (line[:start], line[start:end], line[end:])
        yield file, b"".join([*lines[: test.lineno - 1], negated, *lines[test.lineno :]])


def time_to_red(project):
    """Of pytest, or None when it finds no failing test."""
    started = time.perf_counter()
    try:
        done = subprocess.run(
            PYTEST, cwd=project.root, env=project.env, capture_output=True, timeout=HANG_SECONDS
        )
    except subprocess.TimeoutExpired:
        return None
    return time.perf_counter() - started if done.returncode == 1 else None


def times_to_red(project, suite):
    """For each bug that a test finds: ratchet's seconds, and pytest's."""
    adopt(project, suite)
    project.time(*PYTEST)
    project.time(*RUN)
    rounds = []
    for file, broken in bugs(project, suite):
        sound = file.read_bytes()
        file.write_bytes(broken)
        if plain := time_to_red(project):
            rounds.append((project.time(*RUN, *FAIL_FAST, status=1).seconds, plain))
        file.write_bytes(sound)
        if len(rounds) == BUGS_EACH:
            break
    return rounds


def first_red(project):
    by_suite = {
        suite.name: times_to_red(Project(project.root.parent / suite.name / "project"), suite)
        for suite in (CLICK, PACKAGING)
    }
    for name, rounds in (by_suite | {"both": list(chain(*by_suite.values()))}).items():
        ours, plain = map(statistics.median, zip(*rounds, strict=True))
        label = f"{name}: first red, median of {len(rounds)} bugs"
        slower = sum(own > theirs for own, theirs in rounds)
        result = f"{plain / ours:.2f}x as fast; slower for {slower}"
        row(label, seconds(ours), "", f"{seconds(plain)} `pytest -x`", result)


def unchanged(project):
    adopt(project, CLICK)
    hook = ("sh", "-c", "echo {} | ratchet hook claude")
    project.time(*hook)
    row("click: the hook on an unchanged tree", seconds(*project.compare(hook)), "", "", "")
    project.write(
        ".ratchet/evals/specs/tests.yaml", {"runners": {"unit": {"type": "pytest", "hermetic": True}}}
    )
    project.time(*RUN)
    row("click: a `hermetic` runner on an unchanged tree", *map(seconds, project.compare(RUN, DOIT)), "", "")


ALL = (first_red, unchanged)
