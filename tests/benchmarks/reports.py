"""Reports of a run with 64,000 tests, beside a baseline and three earlier runs of that size.

Each figure is the best of three tries.
"""

import json
import shutil
import subprocess
from pathlib import Path

import large_run
from rig import row, seconds

REPORT = ("ratchet", "eval", "report", "latest")
TESTS = Path(__file__).resolve().parents[1]
PLAYWRIGHT = TESTS.parent / ".tools/node/node_modules/@playwright/test"


def reports(project):
    # In another process, or its memory would count as that of each command which this one starts.
    def store(day, failing):
        code = f"import large_run, pathlib; large_run.store(pathlib.Path('{project.root}'), {day}, {failing})"
        project.time("python", "-c", code, cwd=Path(__file__).parent)

    for day in (1, 2, 3):
        store(day, ())
    project.time("ratchet", "eval", "baseline", "latest")
    for day, failing in ((4, range(0)), (5, range(0, 60_000, 12))):
        store(day, failing)
        for flags in ((), ("--json",), ("--junit", "r.xml"), ("--html", "r.html")):
            timing = min(project.time(*REPORT, *flags, status=int(bool(failing))) for _ in range(3))
            work = (
                f"`{' '.join(['report', *flags[:1]])}` of {large_run.TESTS:,} tests, {len(failing):,} failing"
            )
            row(work, seconds(timing.seconds), "", "", f"{timing.megabytes:.0f} MB of memory")
        page = project.root / "r.html"
        row("That page in Chromium, until it can be used", _opening(page), "", "", _size(page))


def _size(file):
    return f"a file of {file.stat().st_size / 1e6:.1f} MB"


def _opening(page):
    argv = (
        "node",
        TESTS / "report/visit.js",
        PLAYWRIGHT,
        shutil.which("chromium"),
        f"opening={page.as_uri()}",
    )
    visits = (json.loads(subprocess.check_output(argv)) for _ in range(3))
    return seconds(min(visit["opening"]["milliseconds"] for visit in visits) / 1000)


ALL = (reports,)
