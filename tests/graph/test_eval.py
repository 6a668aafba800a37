"""`doit eval`, and doit's own flags."""

import json
import re
import signal

import pytest
from support import command, is_running, wait_for

from ratchet_tasks.plan import flags


def test_it_stores_the_run_that_ratchet_would_and_exits_alike(shop):
    by_doit, by_ratchet = shop.call("doit", "eval", "--json"), shop.run()
    assert by_doit.verdicts == by_ratchet.verdicts == {"pay": "pass", "refund": "fail"}
    assert (by_doit.status, by_ratchet.status) == (1, 1)
    assert [file.stem for file in shop.run_files()] == [by_doit.json["runId"], by_ratchet.json["runId"]]
    assert shop.lines("ran") == ["setup", "pay", "refund", "pay", "refund"]


def test_plain_doit_is_eval_and_leaves_no_state_file(shop):
    (shop.out / "mended").touch()
    called = shop.call("doit")
    assert (called.status, len(shop.run_files())) == (0, 1)
    assert "PASS" in called.stdout
    assert list(shop.root.glob(".doit*")) == []


def test_an_incomplete_run_exits_3(shop):
    shop.cases(pay=command("true"), refund=None)
    assert shop.call("doit", "eval", "--require-complete").status == 3


def test_flags_reach_the_run_and_paths_are_from_where_they_were_typed(shop):
    typed = "--only deterministic --no-holdout --case *#pay -j 2 --shard 1/1 --junit report.xml"
    called = shop.call("doit", "-f", str(shop.root / "dodo.py"), "eval", *typed.split(), cwd=shop.out)
    run = shop.stored_run()
    assert (called.status, run["gate"], list(run["verdicts"])) == (
        0,
        ["deterministic"],
        ["features/till#pay"],
    )
    assert (run["scope"]["holdout"], run["shard"]["total"]) == (False, 1)
    assert (shop.out / "report.xml").is_file()


def test_help_lists_every_flag_of_run(shop):
    listed = set(re.findall(r"^ +(?:-\w[^,]*, )?--([a-z-]+)", shop.call("doit", "help", "eval").stdout, re.M))
    assert listed == {flag.long for flag in flags.RUN}


def test_an_unknown_flag_is_refused(shop):
    assert "--fersh" in shop.call("doit", "eval", "--fersh").refusal


def test_defaults_for_flags_come_from_doits_configuration(shop):
    shop.write("doit.cfg", "[task:eval]\nonly = deterministic\njson = True\n")
    assert shop.call("doit", "eval").json["runId"] == shop.stored_run()["runId"]
    assert shop.stored_run()["gate"] == ["deterministic"]
    shop.call("doit", "eval", "--only", "regression")
    assert shop.stored_run()["gate"] == ["regression"]


def test_always_execute_rebuilds_setups(shop):
    shop.call("doit", "setup")
    shop.call("doit", "-a", "setup")
    assert shop.lines("ran") == ["setup", "setup"]


def test_the_number_of_processes_is_the_number_of_jobs(shop):
    meet = "touch $OUT/{}; until test -e $OUT/{}; do sleep 0.02; done"
    shop.cases(a=command(meet.format("a", "b"), timeoutMs=30_000), b=command(meet.format("b", "a")))
    assert shop.call("doit", "-n", "2", "eval").status == 0


def test_the_json_reporter_has_stdout_to_itself_and_is_told_the_verdicts(shop):
    shop.cases(pay=command("true"), refund=command("false", setup="false"), tip=None)
    shop.manifest({"id": "tidy", "kind": "deterministic", "active": True, "check": {"run": "false"}})
    called = shop.call("doit", "-r", "json", "eval")
    results = {task["name"].partition("@")[0]: task["result"] for task in called.json["tasks"]}
    assert {name: result for name, result in results.items() if not name.startswith(("_", "setup"))} == {
        "case:features/till#pay": "success",
        "case:features/till#refund": "fail",
        "case:features/till#tip": "ignore",
        "invariant:tidy": "fail",
        "eval": "fail",
    }
    assert (called.status, "FAIL" in called.stderr) == (1, True)


def test_a_reporter_with_a_file_leaves_stdout_to_the_scorecard(shop):
    called = shop.call("doit", "-r", "json", "-o", "tasks.json", "eval", "--json")
    assert called.verdicts == {"pay": "pass", "refund": "fail"}
    assert json.loads((shop.root / "tasks.json").read_text())["tasks"][-1]["name"] == "eval"


def test_a_case_cannot_be_ignored(shop):
    assert shop.call("doit", "ignore", "case:features/till#refund").refusal.endswith(
        "Use @skip or eval.skip."
    )
    assert shop.call("doit", "eval").status == 1


def test_two_at_once_both_store_their_run_whatever_the_users_backend(shop):
    shop.write("dodo.py", "from ratchet_tasks import task_eval\nDOIT_CONFIG = {'backend': 'sqlite3'}\n")
    shop.cases(
        meet=command("echo here >> $OUT/met; until test $(wc -l < $OUT/met) -eq 2; do sleep 0.02; done")
    )
    both = [shop.start("doit", "eval") for _ in range(2)]
    assert [shop.finish(process).status for process in both] == [0, 0]
    assert (len(shop.run_files()), list(shop.root.glob(".doit*"))) == (2, [])


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interruption_keeps_verdicts_and_ends_commands(shop, number, status):
    shop.cases(a=command("true"), b=command("echo $$ > $OUT/pid; exec sleep 600"))
    process = shop.start("doit", "eval", "--json")
    (pid,) = wait_for(lambda: shop.lines("pid"))
    process.send_signal(number)
    called = shop.finish(process)
    assert (called.status, called.verdicts) == (status, {"a": "pass", "b": "unjudged"})
    assert not is_running(pid)


def test_two_signals_at_once_are_not_lost(shop):
    shop.cases(a=command("echo $$ > $OUT/pid; exec sleep 600"))
    process = shop.start("doit", "eval")
    (pid,) = wait_for(lambda: shop.lines("pid"))
    # Stopped, it finds both waiting, and any of its threads may take them.
    for number in (signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
        process.send_signal(number)
    assert (shop.finish(process).status in (130, 143), is_running(pid)) == (True, False)


def test_a_broken_suite_is_refused(shop):
    shop.settings(jbos=1)
    assert shop.call("doit", "eval").refusal == shop.run().refusal
