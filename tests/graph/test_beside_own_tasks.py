"""One dodo.py with the user's tasks and ours."""

import os
import signal

import pytest
from support import command, is_running, scenario, wait_for

PAY = "case:features/till#pay"
IMPORT = "from ratchet_tasks import DOIT_CONFIG, task_eval\n"
RUNNERS = {"serial": (), "processes": ("-n", "2"), "threads": ("-n", "2", "-P", "thread")}


def task(name, **keys):
    described = {"actions": [f"echo {name} >> $OUT/ran"]} | keys
    return f"def task_{name}():\n    return {described!r}\n"


def test_their_tasks_print_and_keep_state_as_without_ours(shop):
    theirs = (
        task("zip", file_dep=["input"], actions=["echo captured", "echo shown >&2"])
        + "def task_ask():\n    return {'actions': [lambda: print('captured')]}\n"
    )
    shop.write("input", "1")

    def session(dodo):
        shop.write("dodo.py", dodo + theirs)
        return [shop.call("doit", *words.split()).output for words in ("forget zip", "zip ask", "zip")]

    with_ours = session(IMPORT)
    assert with_ours == session("")
    assert with_ours[1:] == [".  zip\n.  ask\nshown\n", "-- zip\n"]


def test_their_state_survives_our_tasks(shop):
    shop.write("dodo.py", IMPORT + task("zip", file_dep=["dodo.py"]))
    for words in ("zip", "eval", "clean --forget setup", "zip"):
        shop.call("doit", *words.split())
    assert shop.lines("ran").count("zip") == 1


def test_plain_doit_runs_theirs_in_order_and_then_judges_once(shop):
    shop.write("dodo.py", IMPORT + task("zip") + "\n" * 500 + task("ask"))
    assert shop.call("doit").status == 1
    assert shop.lines("ran") == ["zip", "ask", "setup", "pay", "refund"]


@pytest.mark.parametrize(
    "configure",
    [
        IMPORT + "DOIT_CONFIG.update(default_tasks=['zip'], backend='json', dep_file='state')\n",
        IMPORT + "DOIT_CONFIG = {'default_tasks': ['zip'], 'backend': 'json', 'dep_file': 'state'}\n",
    ],
)
def test_their_configuration_holds(shop, configure):
    shop.write("dodo.py", configure + task("zip") + task("ask"))
    assert (shop.call("doit").status, shop.lines("ran")) == (0, ["zip"])
    assert (shop.root / "state").read_text().startswith('{"zip"')


def test_their_doit_cfg_holds_for_them_and_not_for_ours(shop):
    shop.write("doit.cfg", "[GLOBAL]\nverbosity = 2\nalways = True\ndep_file = state\nbackend = json\n")
    shop.write("dodo.py", IMPORT + task("zip", actions=["echo shown"]))
    assert shop.call("doit", "zip").stdout == ".  zip\nshown\n"
    assert [shop.call("doit", "setup").status for _ in range(2)] == [0, 0]
    assert (shop.lines("ran"), (shop.root / "state").exists()) == (["setup"], True)


def test_default_tasks_may_name_ours(shop):
    shop.write("dodo.py", IMPORT + f"DOIT_CONFIG['default_tasks'] = ['zip', '{PAY}']\n" + task("zip"))
    assert (shop.call("doit").status, shop.lines("ran")) == (0, ["zip", "setup", "pay"])


def test_eval_takes_its_flags_among_their_tasks(shop):
    shop.feature(scenario("count"), file="stock")
    shop.spec({"features/stock#count": command("echo count >> $OUT/ran")}, file="stock.yaml")
    shop.write("dodo.py", IMPORT + task("zip") + task("ask"))
    assert shop.call("doit", "zip", "eval", "--path", "stock.feature", "ask").status == 0
    assert shop.lines("ran") == ["zip", "count", "ask"]


@pytest.mark.parametrize(
    ("needs", "status", "ran"),
    [
        ("eval", 1, ["setup", "pay", "refund"]),
        (PAY, 0, ["setup", "pay", "ship"]),
        ("case:*#p*", 0, ["setup", "pay", "ship"]),
        ("setup:shop", 0, ["setup", "ship"]),
        ("case:features/[gone]/*", 1, []),
    ],
)
def test_their_task_runs_only_after_ours_have_passed(shop, needs, status, ran):
    shop.write("dodo.py", IMPORT + task("ship", task_dep=[needs]))
    assert (shop.call("doit", "ship").status, shop.lines("ran")) == (status, ran)


def test_a_task_created_late_may_depend_on_a_case(shop):
    late = "from doit import create_after\n@create_after('zip')\n" + task("ship", task_dep=[PAY])
    shop.write("dodo.py", IMPORT + task("zip") + late)
    assert (shop.call("doit", "ship").status, shop.lines("ran")) == (0, ["zip", "setup", "pay", "ship"])


@pytest.mark.parametrize("creator", ["setup", "prepare"])
def test_their_setup_keeps_its_name_and_its_state(shop, creator):
    theirs = task(creator, basename="setup", file_dep=["dodo.py"], actions=["echo theirs >> $OUT/ran"])
    shop.write("dodo.py", IMPORT + theirs)
    assert [shop.call("doit", name).status for name in ("setup", "setup", "ratchet-setup")] == [0, 0, 0]
    assert shop.lines("ran") == ["theirs", "setup"]


def test_plain_clean_cleans_theirs_and_the_cache(shop):
    shop.write("dodo.py", IMPORT + task("zip", clean=["echo cleaned >> $OUT/ran"]))
    for word in ("setup", "clean", "setup"):
        assert shop.call("doit", word).status == 0
    assert shop.lines("ran") == ["setup", "cleaned", "setup"]


def test_a_broken_suite_keeps_doit_from_none_of_theirs(shop):
    shop.settings(jbos=1)
    theirs = task("zip", clean=["echo cleaned >> $OUT/ran"]) + task("ship", task_dep=[PAY])
    shop.write("dodo.py", IMPORT + theirs)
    ran, listed = shop.call("doit", "zip"), shop.call("doit", "list")
    assert (ran.status, ran.output) == (0, ".  zip\n")
    assert (listed.status, "zip" in listed.stdout, "jbos" in listed.stderr) == (0, True, True)
    assert [shop.call("doit", word).status for word in ("clean", "ship")] == [0, 1]
    assert shop.lines("ran") == ["zip", "cleaned"]


@pytest.mark.parametrize("start", ["fork", "spawn", "thread"])
def test_in_a_parallel_runner_our_tasks_take_turns(shop, start):
    alone = command("mkdir $OUT/busy && sleep 0.3 && rmdir $OUT/busy")
    shop.cases(pay=alone, refund=alone)
    method = f"import multiprocessing\nmultiprocessing.set_start_method('{start}', force=True)\n"
    theirs = task("ship", task_dep=[PAY, "case:features/till#refund"])
    shop.write("dodo.py", ("" if start == "thread" else method) + IMPORT + theirs)
    called = shop.call("doit", *RUNNERS["threads" if start == "thread" else "processes"], "ship")
    assert (called.status, shop.lines("ran")) == (0, ["ship"]), called.output


def test_the_json_reporter_stays_one_document(shop):
    shop.write("dodo.py", IMPORT + task("zip"))
    tasks = shop.call("doit", "-r", "json", "zip", "eval").json["tasks"]
    assert [(each["name"], each["result"]) for each in tasks] == [("zip", "success"), ("eval", "fail")]


@pytest.mark.parametrize("runner", RUNNERS)
def test_ctrl_c_keeps_verdicts_ends_commands_and_ends_doit(shop, runner):
    shop.cases(a=command("true"), b=command("echo $$ > $OUT/pid; exec sleep 600"))
    shop.write("dodo.py", IMPORT + task("ship", task_dep=["eval"]))
    process = shop.start("doit", "--continue", *RUNNERS[runner], "ship", start_new_session=True)
    (pid,) = wait_for(lambda: shop.lines("pid"))
    os.killpg(process.pid, signal.SIGINT)
    # Not `finish`: with processes, doit itself prints a traceback.
    process.communicate(timeout=60)
    assert (process.returncode != 0, is_running(pid), shop.lines("ran")) == (True, False, [])
    assert shop.report().verdicts == {"a": "pass", "b": "unjudged"}
