"""Shapes of work that the copy and cache code could be slow on."""

import shlex
import time

from rig import DOIT, RUN, check, fill, row, seconds


def _both(project, work, rounds=3):
    project.time(*RUN)
    ours, doit = project.compare(RUN, DOIT, rounds=rounds)
    row(work, seconds(ours), seconds(doit), "", "")


def edit_loop(project):
    """One case after an edit, where the files are included, and where a setup made them."""
    project.cases([check("true")] * 100)
    project.time(*RUN)
    case = "features/part0#case-0"
    ours, doit = project.compare((*RUN, "--case", case), ("doit", f"case:{case}"), rounds=7)
    row("One case of 100, warm cache, tiny fixture", seconds(ours), seconds(doit), "", "")

    def edit():
        project.write("main.py", f"EDITED = {time.time_ns()}\n")

    for files in (8000, 100_000):
        fill(packages := project.root / "packages", files)
        edit()
        project.commit()
        # Until a file is this old, ratchet doesn't trust its times to show the next change.
        time.sleep(2)
        # A program of its own, since a setup that names a path in the project is never cached.
        installer = project.write(
            "../install", f"#!/bin/sh\ncp -R {shlex.quote(str(packages))} node_modules\n"
        )
        ways = {
            "included": {"include": ["."]},
            "set-up": {"include": ["main.py"], "setup": f"sh {shlex.quote(str(installer.resolve()))}"},
        }
        for way, keys in ways.items():
            project.cases([check("true", fixture=None, **keys)])
            project.time(*RUN, "--case", case)
            ours, doit = project.compare((*RUN, "--case", case), ("doit", f"case:{case}"), before=edit)
            row(f"One case after an edit, {files:,} {way} files", seconds(ours), seconds(doit), "", "")


def many_fixtures(project):
    for number in range(50):
        fill(project.fixtures / f"app{number}", 100)
    project.cases([check("true", fixture=f"app{n // 4}", setup="touch built") for n in range(200)])
    _both(project, "200 cases on 50 fixtures of 100 files, warm cache")


def rewriting(project):
    fill(project.fixtures / "app", 1000)
    project.cases([check('for file in */*/*.js; do echo x >> "$file"; done')] * 20)
    _both(project, "20 cases that each rewrite 1,000 files")


def huge_file(project):
    with open(project.fixtures / "app/data.bin", "wb") as file:
        file.writelines(bytes([n % 251]) * 10**6 for n in range(1000))
    project.cases([check("test -s data.bin")] * 20)
    _both(project, "20 cases, one 1 GB file in the fixture")
    project.cases([check("test -s data.bin", setup="touch built")] * 20)
    _both(project, "The same with a setup, warm cache")


def hermetic(project):
    for number in range(50):
        project.write(project.fixtures / f"app{number}/main.txt", "hello\n")
    project.cases([check("sleep 0.02", fixture=f"app{n // 20}", hermetic=True) for n in range(1000)])
    everything, edits = project.time(*RUN).seconds, iter(range(100))

    def edit():
        project.write(project.fixtures / "app7/main.txt", f"edit {next(edits)}\n")

    ours, doit = project.compare(RUN, DOIT, before=edit)
    work = "1,000 hermetic cases of 20 ms, one of 50 fixtures edited"
    row(work, seconds(ours), seconds(doit), f"all judged {seconds(everything)}", f"{everything / ours:.0f}x")


def every_command(project):
    """Each on a suite of 10 cases and on one of 5,000, start-up included."""
    one = "features/part0#case-0"
    commands = [
        "ratchet --help",
        "ratchet eval set",
        "ratchet eval check",
        "ratchet eval bind",
        f"ratchet eval run --case {one}",
        f"ratchet eval shell {one}",
        "ratchet eval report --run WHOLE",
        "ratchet eval report --run WHOLE --junit r.xml --markdown r.md --html r.html",
        f"ratchet eval record --run WHOLE --case {one} --verdict pass",
        "ratchet eval baseline WHOLE",
        "ratchet eval runs",
        "ratchet eval prune --keep 100",
        "ratchet doctor",
        "doit list --all",
        "doit setup",
        f"doit case:{one}",
        "doit invariant:count",
        "doit clean setup",
    ]
    project.env["SHELL"] = "true"
    invariant = {"id": "count", "kind": "monotonic", "active": True, "measure": "scenario-count"}
    project.write(".ratchet/evals/invariants.yaml", {"invariants": [invariant]})
    times = {command: [] for command in commands}
    for size in (10, 5000):
        project.cases([check(f"echo {n} > out", setup="touch built") for n in range(size)])
        project.time(*RUN)
        whole = max(project.root.glob(".ratchet/evals/runs/*.json")).stem
        for command in commands:
            times[command] += project.compare(command.replace("WHOLE", whole).split(), rounds=3)
    for command, (small, large) in times.items():
        both = f"{seconds(small)}; {seconds(large)}"
        shown = command.replace(one, "ID").replace("WHOLE", "RUN")
        row(
            f"`{shown}`, 10; 5,000 cases", *(("", both) if command.startswith("doit") else (both, "")), "", ""
        )


ALL = (edit_loop, many_fixtures, rewriting, huge_file, hermetic, every_command)
