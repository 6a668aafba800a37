"""Nothing outlives its command: with Linux's subreaper, and by the search that macOS needs."""

import os
import subprocess
import sys
import threading

import pytest
from support import is_running, wait_for

from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled
from ratchet_tasks.system.launcher import Launcher
from ratchet_tasks.system.secrets import Secrets

# A command's verdict, and whether the processes that it names in `pids` are still there when it is done.
DRIVER = """
import os, sys, psutil
if sys.argv[1] == "search":
    sys.platform = "darwin"
    vars(os).pop("pidfd_open", None)
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.launcher import Launcher
from ratchet_tasks.system.secrets import Secrets

runner = Launcher(sys.argv[2], "RATCHET_OWNER_test%d" % os.getpid(), Secrets({}), Cancel())
done = runner.run(sys.argv[3], os.getcwd(), os.environ, 60_000)
left = [p.info["pid"] for p in psutil.process_iter(["pid", "status"]) if p.info["status"] != "zombie"]
print(done.status, [pid for pid in done.stdout.text().split() if int(pid) in left])
runner.close()
"""
DAEMON = """
import os, signal, sys
if os.fork():
    os._exit(0)
os.setsid()
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "away" in sys.argv:
    os.chdir("/")
ready = "echo $$; exec sleep 600 >&-"
os.execve("/bin/sh", ["sh", "-c", ready], {"PATH": os.defpath} if "bare" in sys.argv else os.environ)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")
both_ways = pytest.mark.parametrize("way", [pytest.param("subreaper", marks=on_linux), "search"])


def daemon(*traits):
    return f"echo $({sys.executable} -S $OUT/daemon.py {' '.join(traits)})"


def drive(box, way, script, cwd=None):
    (box.out / "daemon.py").write_text(DAEMON)
    (copy := box.temp / "copy").mkdir()
    return box.start(sys.executable, "-c", DRIVER, way, str(box.temp), script, cwd=cwd or copy)


@pytest.fixture
def runner(tmp_path):
    runner = Launcher(str(tmp_path), f"RATCHET_OWNER_test{os.getpid()}", Secrets({}), Cancel())
    yield runner
    runner.close()


def run(runner, script, timeout_ms=60_000):
    return runner.run(script, runner.folder, {"PATH": os.environ["PATH"]}, timeout_ms)


@both_ways
def test_no_kind_of_daemon_outlives_its_command(box, way):
    jobs = ["sleep 600 & echo $!", "set -m; env -i sleep 600 & echo $!; set +m"]
    script = "; ".join([*jobs, daemon("away"), daemon("bare"), daemon("stubborn")])
    assert box.finish(drive(box, way, script)).stdout == "exit 0 []\n"


@on_linux
def test_a_daemon_without_any_trace_of_its_origin_is_ended(box):
    assert box.finish(drive(box, "subreaper", daemon("bare", "away"))).stdout == "exit 0 []\n"


@both_ways
def test_a_daemon_is_asked_to_stop_before_it_is_killed(box, way):
    script = "(trap 'echo term > $OUT/got; exit' TERM; touch up; while :; do sleep .02; done) &"
    box.finish(drive(box, way, f"{script} until test -e up; do sleep .02; done"))
    assert box.lines("got") == ["term"]


@on_linux
def test_a_command_can_stop_its_own_daemon_and_wait_for_it(box):
    script = f"pid=$({daemon()}); kill $pid; while kill -0 $pid; do sleep .02; done"
    assert box.finish(drive(box, "subreaper", script)).stdout == "exit 0 []\n"


@both_ways
def test_a_program_that_the_user_starts_in_the_project_is_left_alone(box, way):
    script = "touch $OUT/began; until test -e $OUT/go; do sleep .02; done"
    driver = drive(box, way, script, cwd=box.root)
    wait_for((box.out / "began").exists)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=box.root, start_new_session=True) as editor:
        (box.out / "go").touch()
        assert box.finish(driver).stdout == "exit 0 []\n"
        assert editor.poll() is None


def test_a_shell_that_ignores_term_is_killed_at_its_limit(runner):
    done = run(runner, "trap '' TERM; while :; do sleep 1; done", 500)
    assert (done.ok, done.cut_short, done.status) == (False, True, "timed out after 500 ms")


def test_a_program_has_time_to_clean_up_at_its_limit(runner):
    program = "sh -c 'trap \"sleep .5; echo tidy; exit\" TERM; while :; do sleep 1; done'"
    done = run(runner, f"{program}; true", 500)
    assert (done.status, done.stdout.text()) == ("timed out after 500 ms", "tidy\n")


def test_a_fatal_signal_is_named(runner):
    assert run(runner, "kill -KILL $$").status.startswith("killed by signal 9 (Killed")


def test_writing_to_dev_stderr_keeps_what_came_before(runner):
    done = run(runner, "echo a; echo b > /dev/stdout; echo c >&2; echo d > /dev/stderr")
    assert (done.stdout.text(), done.stderr.text()) == ("a\nb\n", "c\nd\n")


def test_output_that_goes_through_tee_is_complete(runner):
    script = "exec > >(touch up; tee log); until test -e up; do sleep .02; done; seq 20000"
    assert run(runner, script).stdout.tail(1) == "20000"


def test_output_is_not_held_in_memory(box):
    # Not ru_maxrss, which a child inherits from pytest.
    measure = "\nimport tracemalloc; print(tracemalloc.get_traced_memory()[1])"
    script = "head -c 314572800 /dev/zero >&2"
    lines = box.call(
        sys.executable, "-Xtracemalloc", "-c", DRIVER + measure, "subreaper", str(box.temp), script
    ).stdout
    status, peak = lines.splitlines()
    assert status == "exit 0 []"
    assert 0 < int(peak) < 50 * 2**20


def test_an_interruption_ends_the_command_without_a_result(runner, tmp_path):
    pid = tmp_path / "pid"
    interrupter = threading.Thread(target=lambda: (wait_for(pid.exists), runner.cancel.set()))
    interrupter.start()
    with pytest.raises(Cancelled):
        run(runner, "echo $$ > new; mv new pid; exec sleep 600")
    interrupter.join()
    assert not is_running(pid.read_text())
