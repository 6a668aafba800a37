"""However a command is stopped, what was stored stays whole, and the next run is right."""

import json
import os
import pty
import random
import signal
import subprocess
import time

import pytest
from support import command, is_running, wait_for

HANG = "echo $$ >> $OUT/pids; exec sleep 600"


def users_files(box):
    ours = ("runs", "fixtures_cache", "baseline.json", "baseline-cases.json")
    files = (f for f in box.root.rglob("*") if f.is_file() and not f.name.endswith(".tmp"))
    return {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in files if not set(f.parts) & set(ours)}


def kill_at_random_moments(box, argv, rounds, check):
    """The moments are spread over the time that one whole call takes on this machine."""
    started = time.monotonic()
    box.call(*argv)
    whole, rng = time.monotonic() - started, random.Random(1)
    for _ in range(rounds):
        process = box.start(*argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(whole * rng.uniform(0.4, 1.0))
        process.kill()
        process.wait()
        check()


@pytest.fixture
def red(box):
    """A promoted suite in which one case has regressed since."""
    setup = "cp price.txt built.txt"
    box.cases(
        **{f"c{n}": command("grep -q . built.txt", setup=setup) for n in range(40)}, last=command("true")
    )
    box.promote()
    box.cases(
        **{f"c{n}": command("grep -q . built.txt", setup=setup) for n in range(40)}, last=command("false")
    )
    before = users_files(box)
    yield box
    assert users_files(box) == before
    after = box.run()
    assert (after.status, after.json["regressions"], after.errors) == (1, ["features/till#last"], "")
    assert list(box.temp.iterdir()) == []


def every_run_is_whole(box):
    assert all(len(json.loads(file.read_text())["verdicts"]) > 0 for file in box.run_files())


def test_a_killed_run_is_never_green(red):
    def check():
        every_run_is_whole(red)
        assert red.report().status in (1, 3)

    kill_at_random_moments(red, ("ratchet", "eval", "run", "--fresh"), 12, check)


def test_a_killed_record_leaves_the_old_verdict_or_the_new(red):
    red.run()
    argv = ("ratchet", "eval", "record", "--run=latest", "--case=features/till#c0", "--verdict=unjudged")

    def check():
        verdicts = red.stored_run()["verdicts"]
        assert (len(verdicts), verdicts["features/till#c0"]["verdict"]) == (41, "unjudged")

    kill_at_random_moments(red, argv, 12, check)


def test_a_killed_promotion_leaves_a_baseline_that_can_be_read(red):
    green = red.run_files()[0].stem
    other = red.run().json["runId"]
    assert red.eval("record", "--run=latest", "--case=features/till#last", "--verdict=pass").status == 0

    def check():
        assert red.report(green).json["diff"]["baselineRunId"] in (green, other)
        assert red.eval("baseline", green).status == 0
        assert list(red.root.glob(".ratchet/evals/*.tmp")) == []

    kill_at_random_moments(red, ("ratchet", "eval", "baseline", other), 8, check)


def test_a_killed_merge_is_never_green(red):
    for shard in ("1/2", "2/2"):
        red.run("--shard", shard)
    argv = ("ratchet", "eval", "merge", *red.run_files()[-2:])

    def check():
        every_run_is_whole(red)
        assert red.report().status == 1

    kill_at_random_moments(red, argv, 8, check)


def test_verdicts_are_stored_while_the_run_goes_on(box):
    box.cases(a=command("true"), b=command(HANG))
    process = box.start("ratchet", "eval", "run", "-j1")
    wait_for(lambda: box.run_files() and box.stored_run()["verdicts"]["features/till#a"]["verdict"] == "pass")
    (pid,) = wait_for(lambda: box.lines("pids"))
    process.kill()
    box.finish(process)
    report = box.report()
    assert (report.status, report.verdicts) == (3, {"a": "pass", "b": "unjudged"})

    box.cases(a=command("true"))
    assert box.run().status == 0
    assert not is_running(pid)
    assert list(box.temp.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_a_signal_keeps_finished_verdicts(box, number):
    box.cases(a=command("true"), b=command("false"), c=command(HANG), d=command("true"))
    box.manifest({"id": "late", "kind": "deterministic", "active": True, "check": {"run": "true"}})
    process = box.start("ratchet", "eval", "run", "--json", "-j1", preexec_fn=default_hangup)
    (pid,) = wait_for(lambda: box.lines("pids"))
    process.send_signal(number)
    ended = box.finish(process)
    assert (ended.status, ended.json["status"]) == (128 + number, "incomplete")
    assert ended.verdicts == {"a": "pass", "b": "fail", "c": "unjudged", "d": "unjudged"}
    assert not ended.json["invariantsEvaluated"]
    assert (box.report().status, box.report().verdicts) == (1, ended.verdicts)
    assert "interrupted" in box.eval("baseline", "latest").refusal
    assert list(box.eval("set", "--failed", "--json").cases) == ["b", "c", "d"]
    assert not is_running(pid)
    assert list(box.temp.iterdir()) == []


def default_hangup():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def test_a_second_interrupt_still_stores_and_cleans_up(box):
    stubborn = "trap 'echo term >> $OUT/asked' TERM; echo $$ >> $OUT/pids; while :; do sleep 0.05; done"
    box.cases(a=command("true"), b=command(stubborn))
    process = box.start("ratchet", "eval", "run", "--json", "-j1")
    (pid,) = wait_for(lambda: box.lines("pids"))
    process.send_signal(signal.SIGINT)
    wait_for(lambda: box.lines("asked"))
    process.send_signal(signal.SIGINT)
    assert box.finish(process).status == 130
    assert box.report().verdicts == {"a": "pass", "b": "unjudged"}
    assert not is_running(pid)
    assert list(box.temp.iterdir()) == []


def test_a_closed_terminal_ends_the_run_and_stores_it(box):
    box.cases(a=command("true"), b=command(HANG))
    ours, theirs = pty.openpty()

    def take_terminal():
        default_hangup()
        os.login_tty(theirs)

    process = box.start("ratchet", "eval", "run", "-j1", preexec_fn=take_terminal, stdout=None, stderr=None)
    os.close(theirs)
    (pid,) = wait_for(lambda: box.lines("pids"))
    os.close(ours)
    assert box.finish(process).status == 129
    assert box.report().verdicts == {"a": "pass", "b": "unjudged"}
    assert not is_running(pid)
    assert list(box.temp.iterdir()) == []


@pytest.mark.parametrize("door", ["ratchet eval run", "doit eval"])
def test_a_reader_that_leaves_early_changes_neither_the_run_nor_its_status(box, door):
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    box.cases(**{f"c{n}": command("seq 2000; false") for n in range(60)})
    piped = box.call("bash", "-c", f"{door} --json 2>&1 | head -c 10 > /dev/null; echo ${{PIPESTATUS[0]}}")
    assert (piped.stdout, piped.stderr) == ("1\n", "")
    assert box.report().json["scorecard"]["fail"] == 60
