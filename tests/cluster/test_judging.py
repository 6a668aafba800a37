import json
import os
import signal

import psutil
import pytest
from support import by_model, command, is_running, scenario, wait_for

pytestmark = pytest.mark.xdist_group("cluster")
ON_BOTH = "touch $OUT/at-$WORKER; until test -e $OUT/at-a -a -e $OUT/at-b; do sleep 0.02; done"
YES = json.dumps([{"clause": "it prints a receipt", "verdict": "yes", "evidence": "I saw it"}])


def has_folders(cluster):
    return any(any(machine.temp.glob("ratchet-eval-*")) for machine in cluster.machines.values())


def test_one_machine_merged_shards_and_the_cluster_agree(box, cluster):
    box.write("src/rate.txt", "19\n")
    box.write(".ratchet/evals/fixtures/shop/check", "#!/bin/sh\ncat link").chmod(0o755)
    (box.fixture / "link").symlink_to("price.txt")
    box.cases(
        passes=command("./check", "contains:42"),
        fails=command("echo wrong; false"),
        built=command("test -e built", setup="touch built"),
        unbuilt=command("true", setup="false"),
        homeless=command("true", fixture="shed"),
        included=command("cat src/rate.txt", "contains:19", include=["src"]),
        slow=command("sleep 600", timeoutMs=200),
        voted=by_model(agent={"command": f"cat > /dev/null; echo '{YES}'"}, jury={"votes": 2}),
        unanswered=by_model(),
        unbound=None,
    )
    box.manifest({"id": "here", "kind": "deterministic", "active": True, "check": {"run": "test -d src"}})
    box.env["PYTHONPATH"] = str(cluster.package)
    for part in ("1/2", "2/2"):
        box.run("--shard", part)
    runs = [box.eval("merge", *map(str, box.run_files()), "--json"), box.run()]
    runs.append(box.run("--scheduler", cluster.address))

    expected = dict.fromkeys(["passes", "built", "included", "voted"], "pass")
    expected |= dict.fromkeys(["fails", "unbuilt", "homeless", "slow"], "fail")
    expected |= dict.fromkeys(["unanswered", "unbound"], "unjudged")
    assert [run.verdicts for run in runs] == [expected] * 3
    for key in ("status", "scorecard", "contributors", "invariants"):
        assert runs[0].json[key] == runs[1].json[key] == runs[2].json[key]
    assert [run.cases["fails"]["clauses"] for run in runs[1:]] == [runs[0].cases["fails"]["clauses"]] * 2


def test_a_tree_travels_and_a_setup_runs_once_for_each_worker_and_is_cached_there(box, cluster):
    box.write(".ratchet/evals/fixtures/shop/large", os.urandom(17 << 20))
    setup = "echo $WORKER | tee -a $OUT/setups; cksum < large > sum"
    archives = (
        "stat -c $WORKER:%i:%z ../../*.tree 2>/dev/null >> $OUT/trees || ls -i ../../*.tree >> $OUT/trees"
    )
    check = f'{ON_BOTH}; {archives}; test "$(cksum < large)" = "$(cat sum)"'
    box.cases(**{f"c{n}": command(check, setup=setup) for n in range(12)})
    cluster.join(box)
    assert box.run().status == 0
    assert (len(box.lines("trees")), len(set(box.lines("trees")))) == (12, 2)
    logs = sorted((box.root / setup["logs"]["stdout"]).read_text() for setup in box.stored_run()["setups"])
    assert logs == ["a\n", "b\n"]
    assert box.run().status == 0
    assert {setup["state"] for setup in box.stored_run()["setups"]} == {"reused"}
    assert (sorted(box.lines("setups")), has_folders(cluster)) == (["a", "b"], False)


def test_logs_and_transcripts_come_back_from_the_workers_own_agent(box, cluster):
    for name in "ab":
        cluster.machines[name].program("juror", f"cat > /dev/null; echo on the worker; echo '{YES}'")
    box.cases(fails=command("echo out; echo err >&2; false"), voted=by_model(agent={"command": "juror"}))
    cluster.join(box)
    assert box.run().verdicts == {"fails": "fail", "voted": "pass"}
    fails, voted = box.stored_run()["verdicts"].values()
    assert {n: (box.root / p).read_text() for n, p in fails["logs"].items()} == {
        "stdout": "out\n",
        "stderr": "err\n",
    }
    assert "on the worker" in (box.root / voted["votes"][0]["transcript"]).read_text()


def test_a_hermetic_pass_is_reused_until_an_included_file_changes(box, cluster):
    box.cases(pay=command("cat rate >> $OUT/ran", include=["rate"], hermetic=True))
    cluster.join(box)
    for rate in ("19\n", "19\n", "7\n"):
        box.write("rate", rate)
        assert box.run().status == 0
    assert box.lines("ran") == ["19", "7"]


def test_only_the_named_variables_travel(box, cluster):
    box.env |= {"SENT": "sent", "KEPT": "kept"}
    box.cases(pay=command('echo "$SENT,$KEPT,$HOME" > $OUT/seen'))
    cluster.join(box, passEnv=["OUT", "SENT", "UNSET"])
    box.run()
    assert box.lines("seen") in [[f"sent,,{cluster.machines[name].home}"] for name in "ab"]


def test_the_secrets_of_both_sides_are_masked(box, cluster):
    box.env["CLIENT_TOKEN"] = "secret-of-the-client"
    box.write("settings", "secret-of-the-client\n")
    box.cases(pay=command("cat settings; echo $WORKER_TOKEN; false", include=["settings"]))
    cluster.join(box)
    output = box.run().output
    stored = [file.read_text() for file in box.root.glob(".ratchet/evals/runs/**/*.*") if file.is_file()]
    assert "***\n***\n" in stored
    assert "secret-of" not in "".join([output, *stored])


def test_a_worker_keeps_a_fixtures_dotenv_secret_from_the_model(box, cluster):
    box.write(box.fixture / ".env", "API_TOKEN=made-up-77c1e2\n")
    agent = {"command": f"cat > $OUT/prompt; echo '{YES}'"}
    box.cases(pay=by_model(capture="cat .env", agent=agent))
    cluster.join(box)
    assert box.run().status == 0
    assert "API_TOKEN=***" in box.lines("prompt")


def test_an_exclusive_case_has_the_machine_that_both_workers_share(box, cluster):
    beside = "touch $OUT/busy-$$; sleep 0.3; test ! -e $OUT/alone; status=$?; rm $OUT/busy-$$; exit $status"
    alone = "mkdir $OUT/alone && sleep 0.1 && ! ls $OUT/busy-* && rmdir $OUT/alone"
    box.cases(**dict.fromkeys("abc", command(beside)), **dict.fromkeys("xyz", command(alone, exclusive=True)))
    cluster.join(box)
    called = box.run()
    assert (called.status, called.errors) == (0, "")


def test_the_jobs_flag_limits_the_whole_cluster(box, cluster):
    box.cases(**dict.fromkeys("abcd", command("mkdir $OUT/busy && sleep 0.1 && rmdir $OUT/busy")))
    cluster.join(box)
    assert box.run("-j", "1").status == 0


def test_doit_judges_on_the_cluster_too(box, cluster):
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    box.cases(pay=command('test -n "$WORKER"'))
    box.env["PYTHONPATH"] = str(cluster.package)
    assert box.call("doit", "eval", "--json", "--scheduler", cluster.address).verdicts == {"pay": "pass"}


def test_ctrl_c_ends_remote_commands_and_keeps_finished_verdicts(box, cluster):
    box.feature(*map(scenario, ["a", *(f"s{n}" for n in range(9))]))
    box.spec(
        {"features/till#a": command("true"), "features/till#s*": command("echo $$ >> $OUT/pids; sleep 600")}
    )
    cluster.join(box)
    process = box.start("ratchet", "eval", "run", "--json", "-j", "1")
    wait_for(lambda: box.lines("pids"), 120)
    process.send_signal(signal.SIGINT)
    called = box.finish(process)
    assert (called.status, called.verdicts) == (130, {"a": "pass"} | {f"s{n}": "unjudged" for n in range(9)})
    assert ([is_running(pid) for pid in box.lines("pids")], has_folders(cluster)) == ([False], False)


def test_a_killed_clients_commands_and_folders_go_when_its_lease_ends(box, cluster):
    box.cases(pay=command("echo $$ > $OUT/pid; sleep 600"))
    cluster.join(box)
    box.env["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "6s"
    process = box.start("ratchet", "eval", "run")
    (pid,) = wait_for(lambda: box.lines("pid"), 120)
    process.kill()
    box.finish(process)
    wait_for(lambda: not is_running(pid) and not has_folders(cluster), 120)
    assert box.report().status == 3


def test_a_worker_drops_the_nannys_hash_seed_and_ignores_what_the_client_does(box, cluster):
    cluster.join(box, passEnv=["STAMP"], ignoreEnv=["STAMP"])
    box.cases(a=command("! printenv PYTHONHASHSEED", setup="touch stamped"))
    states = []
    for stamp in "123":
        box.env["STAMP"] = stamp
        run = box.run()
        assert run.status == 0
        states += [setup["state"] for setup in run.json["setups"]]
    assert "reused" in states


def test_a_real_nannys_hash_seed_reaches_no_case(box, unstarted):
    unstarted.start_scheduler()
    unstarted.start_workers("a", nanny="--nanny")
    (worker,) = (
        p for p in psutil.Process(unstarted.processes["a"].pid).children() if "spawn_main" in str(p.cmdline())
    )
    assert "PYTHONHASHSEED" in worker.environ()
    unstarted.join(box)
    box.cases(a=command('test "$WORKER" = a && ! printenv PYTHONHASHSEED'))
    assert box.run().verdicts == {"a": "pass"}
