import shutil
import signal
import socket

import pytest
from support import command, is_running, require, wait_for

from ratchet_tasks import __version__

pytestmark = pytest.mark.xdist_group("cluster")
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "6s"}
HELD = command("echo $WORKER $$ >> $OUT/began; until test -e $OUT/go; do sleep 0.05; done")


def start_held(box, cluster, cases):
    """Starts a run whose cases wait for $OUT/go."""
    box.cases(**dict.fromkeys(cases, HELD))
    cluster.join(box)
    process = box.start("ratchet", "eval", "run", "--json")
    wait_for(lambda: box.lines("began"), 120)
    return process


def began_on(box, worker):
    return [line.split()[1] for line in box.lines("began") if line.startswith(worker)]


def test_the_cases_of_a_killed_and_of_a_stopped_worker_are_judged_elsewhere(box, unstarted):
    unstarted.start_scheduler()
    unstarted.start_workers("a", "b")
    process = start_held(box, unstarted, "abcdefgh")
    wait_for(lambda: began_on(box, "a") and began_on(box, "b"), 120)
    unstarted.kill("a")
    unstarted.start_workers("c")
    unstarted.processes["b"].terminate()
    wait_for(lambda: not any(map(is_running, began_on(box, "b"))))
    (box.out / "go").touch()
    called = box.finish(process)
    assert (called.status, called.verdicts) == (0, dict.fromkeys("abcdefgh", "pass"))
    assert len(began_on(box, "c")) == 8


@pytest.mark.parametrize("lost", ["a", "scheduler"])
def test_a_lost_cluster_leaves_cases_unjudged_and_never_failed(box, unstarted, lost):
    unstarted.start_scheduler()
    unstarted.start_workers("a", threads=1)
    box.env |= IMPATIENT
    process = start_held(box, unstarted, "abcd")
    unstarted.kill(lost)
    called = box.finish(process)
    assert (called.status, called.verdicts) == (3, dict.fromkeys("abcd", "unjudged"))
    assert (
        called.errors.count(f"The cluster at {unstarted.address} has lost its workers or its scheduler.") == 4
    )


def test_an_unreachable_scheduler_is_refused(box, package):
    box.cases(pay=command("true"))
    box.env["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "1s"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        refusal = box.run("--scheduler", address).refusal
    assert refusal.startswith(f"No Dask scheduler answers at {address}: ")
    assert (refusal.count("\n"), box.run_files()) == (0, [])


def test_no_workers_and_then_a_worker_of_another_version_are_refused(box, unstarted, other_package):
    box.cases(pay=command("true"))
    unstarted.start_scheduler()
    unstarted.join(box)
    patient, box.env = box.env, box.env | IMPATIENT
    assert box.run().refusal == f"The cluster has no workers. Start one: dask worker {unstarted.address}"
    box.env = patient
    unstarted.start_workers("old", PYTHONPATH=other_package)
    refusal = box.run().refusal
    assert refusal.startswith("The worker tcp://127.0.0.1:")
    assert ("has ratchet 0.0.1+" in refusal, f"this is {__version__}+" in refusal) == (True, True)
    assert box.run_files() == []


def test_cases_avoid_workers_that_cannot_judge_them(box, unstarted, other_package):
    unstarted.start_scheduler()
    unstarted.start_workers("a", "diskless", threads=1)
    shutil.rmtree(unstarted.machines["diskless"].temp)
    process = start_held(box, unstarted, "abcdefgh")
    unstarted.start_workers("old", PYTHONPATH=other_package)
    (box.out / "go").touch()
    called = box.finish(process)
    assert (called.status, len(began_on(box, "a"))) == (0, 8), called.errors


def test_a_worker_without_a_disk_leaves_its_case_unjudged_and_a_frozen_one_is_refused(box, unstarted):
    box.cases(pay=command("true"))
    unstarted.start_scheduler()
    unstarted.start_workers("a")
    unstarted.join(box)
    shutil.rmtree(unstarted.machines["a"].temp)
    called = box.run()
    assert (called.status, called.verdicts) == (3, {"pay": "unjudged"})
    assert f"could not judge the case: {unstarted.machines['a'].temp}" in called.errors
    unstarted.processes["a"].send_signal(signal.SIGSTOP)
    box.env |= IMPATIENT
    assert box.run().refusal.endswith("gave no answer in 6 s. Restart the one that hangs.")


def test_tls_comes_from_dasks_own_configuration(box, unstarted):
    require(shutil.which("openssl"), "openssl")
    key, certificate = str(box.out / "key.pem"), str(box.out / "certificate.pem")
    request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test"
    assert box.call("openssl", *request.split(), "-keyout", key, "-out", certificate).status == 0
    tls = {"CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls |= {f"{role}__KEY": key, f"{role}__CERT": certificate}
    env = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": value for name, value in tls.items()}
    unstarted.start_scheduler("--protocol=tls", **env)
    unstarted.start_workers("a", **env)
    box.cases(pay=command('test "$WORKER" = a'))
    unstarted.join(box)
    assert box.run().refusal.startswith("No Dask scheduler answers at tls://127.0.0.1:")
    box.env |= env
    assert box.run().verdicts == {"pay": "pass"}


def test_dask_is_needed_only_with_a_scheduler(box):
    for name in ("dask", "distributed"):
        (box.out / f"{name}.py").write_text(f"raise ModuleNotFoundError(name='{name}')")
    box.env["PYTHONPATH"] = str(box.out)
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    box.cases(pay=command("true"))
    assert (box.run().status, box.call("doit", "eval").status) == (0, 0)
    assert box.run("--scheduler", "stand-in://none").refusal.startswith("A scheduler needs Dask")
