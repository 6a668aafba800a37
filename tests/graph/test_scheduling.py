"""A task gets a core, a seat or the machine before it takes a thread."""

import os
import signal
import sys

from support import by_model, command, is_running

YES = """echo '[{"clause": "it prints a receipt", "verdict": "yes", "evidence": "price.txt"}]'"""


def busy(name):
    return f"echo +{name} >> $OUT/log; sleep 0.15; echo -{name} >> $OUT/log"


def most_at_once(box, name):
    now = most = 0
    for line in box.lines("log"):
        now += {f"+{name}": 1, f"-{name}": -1}.get(line, 0)
        most = max(most, now)
    return most


def test_checks_run_while_juries_wait_for_a_seat(box):
    vote = f"cat > /dev/null; until test -e $OUT/checked; do sleep 0.02; done; {busy('vote')}; {YES}"
    box.settings(jobs=1, agentJobs=1, timeoutMs=30_000, agent={"command": vote})
    box.cases(**dict.fromkeys("abcd", by_model()), z=command("touch $OUT/checked"))
    assert (box.run().status, most_at_once(box, "vote")) == (0, 1)


def test_captures_share_the_cores_with_checks(box):
    box.settings(agent={"command": f"cat > /dev/null; {YES}"})
    box.cases(**dict.fromkeys("abc", by_model(capture=busy("core"))), z=command(busy("core")))
    assert (box.run("-j1").status, most_at_once(box, "core")) == (0, 1)


def test_setups_and_hermetic_passes_are_reused_by_doits_up_to_date_check(box):
    box.write("dodo.py", "from ratchet_tasks import task_eval\n")
    box.cases(pay=command("true", setup="touch built", hermetic=True))

    def results():
        tasks = box.call("doit", "-r", "json", "eval").json["tasks"]
        return [task["result"] for task in tasks if task["name"].startswith(("setup:", "case:"))]

    assert (results(), results()) == (["success"] * 2, ["up-to-date"] * 2)


def test_a_daemon_that_the_users_own_task_starts_meanwhile_lives_on(box):
    detach = "import os, time; os.fork() and os._exit(0); os.setsid(); "
    detach += "print(os.getpid(), flush=True); time.sleep(60)"
    start = f"until test -e $OUT/judging; do sleep 0.02; done; {sys.executable} -c '{detach}' > $OUT/pid 2>&1"
    box.write(
        "dodo.py",
        f"from ratchet_tasks import task_eval\ndef task_db():\n    return {{'actions': [{start!r}]}}\n",
    )
    box.cases(pay=command("touch $OUT/judging; until test -s $OUT/pid; do sleep 0.02; done; sleep 0.2"))
    assert box.call("doit", "-n", "2", "-P", "thread", "db", "eval").status == 0
    (pid,) = box.lines("pid")
    assert is_running(pid)
    os.kill(int(pid), signal.SIGKILL)
