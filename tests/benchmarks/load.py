"""Sizes well beyond the usual."""

import json

from rig import DOIT, RUN, check, fill, row, seconds


def _memory(timing):
    return f"{timing.megabytes:.0f} MB"


def ten_thousand_cases(project):
    (thousand,) = project.cases([check("echo done > result.txt")] * 1000).compare(RUN, rounds=3)
    project.cases([check("echo done > result.txt")] * 10_000)
    ours, doit = project.time(*RUN), project.time(*DOIT)
    result = f"{ours.seconds / thousand:.1f}x the time, {_memory(ours)}"
    row("10,000 cases", seconds(ours.seconds), seconds(doit.seconds), f"1,000: {seconds(thousand)}", result)
    for command in (
        "baseline latest",
        "report --run latest",
        "record --run latest --case features/part0#case-0 --verdict pass",
    ):
        (taken,) = project.compare(("ratchet", "eval", *command.split()), rounds=3)
        row(f"`{command.split()[0]}` on that run", seconds(taken), "", "", "")


def flood(project):
    binding = check("head -c 700000000 /dev/zero | tr '\\0' x; echo; echo finished")
    binding["check"]["pass"] = "contains:finished"
    ours = project.cases([binding]).time(*RUN)
    (log,) = project.root.glob(".ratchet/evals/runs/**/stdout.log")
    result = f"passes, {_memory(ours)}, log {log.stat().st_size / 2**20:.1f} MiB"
    row("A check that prints 700 MB", seconds(ours.seconds), seconds(project.time(*DOIT).seconds), "", result)


def endless_regex(project):
    endless = check(f"echo {'a' * 100}!", timeoutMs=2000)
    endless["check"]["pass"] = "regex:^(a|aa)+$"
    ours = project.cases([endless, *[check("true")] * 99]).time(*RUN, "--json", "-j", "2", status=1)
    stored = json.loads(max(project.root.glob(".ratchet/evals/runs/*.json")).read_text())
    passes = sum(outcome["verdict"] == "pass" for outcome in stored["verdicts"].values())
    result = f"ends at the limit, and again alone; {passes} others pass"
    row("A regex without end, limit 2 s", seconds(ours.seconds), "", "", result)


def many_runs(project):
    project.cases([check("true")] * 50).time(*RUN)
    (model,) = project.root.glob(".ratchet/evals/runs/*.json")
    commands = ("run", "report --run latest", "runs")
    times = []
    for total in (10, 1000):
        for number in range(total - 1):
            run_id = f"20200101T{number:09}Z-000000"
            model.with_stem(run_id).write_text(model.read_text().replace(model.stem, run_id))
            model.with_name(run_id).mkdir(exist_ok=True)
        times.append(project.compare(*(("ratchet", "eval", *c.split()) for c in commands), rounds=9))
    for command, few, many in zip(commands, *times, strict=True):
        row(
            f"`{command}` with 1,000 stored runs",
            seconds(many),
            "",
            f"ten: {seconds(few)}",
            f"{many / few - 1:+.0%}",
        )


def many_files(project):
    project.cases([check("true", setup="touch built")] * 4)
    for files in (25_000, 50_000, 100_000):
        fill(project.fixtures / "app", files)
        project.empty_caches()
        cold, warm = project.time(*RUN), project.time(*DOIT)
        result = f"{cold.cpu_seconds / files * 1e6:.0f} µs of CPU a file, {_memory(cold)}"
        reference = f"`doit`, warm cache: {seconds(warm.seconds)}"
        row(f"4 cases, {files:,} files, empty cache", seconds(cold.seconds), "", reference, result)


ALL = (ten_thousand_cases, flood, endless_regex, many_runs, many_files)
