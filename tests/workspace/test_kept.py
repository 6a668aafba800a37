"""Large copies, and the copies of test runners, outlive a run. What the next run sees is still pristine."""

import os
import shutil
import tempfile
import time

import pytest
from support import command, require, wait_for

from ratchet_tasks.trees.hashes import SETTLED_NS

SHOW = "pwd > $OUT/where; ls -i many/7 > $OUT/inode"


def live(run, **keys):
    return command(run, fixture=None, include=["."], **keys)


@pytest.fixture
def large(box):
    for number in range(600):
        box.write(f"many/{number}", f"file {number}\n")
    return box


def kept(box):
    return sorted(box.temp.glob("ratchet-kept-*/*/w*"))


def holds(box, text):
    return [file for file in box.temp.rglob("*") if file.is_file() and text in file.read_bytes()]


def test_a_kept_copy_is_reused_and_follows_every_change_of_the_project(large):
    compare = f'diff -r -x .ratchet -x built . "{large.root}" && test -x many/3 -o ! -x "{large.root}/many/3"'
    harm = "echo case-$((6*7)) | tee new many/8 > ../side; rm many/9"
    large.cases(a=live(f"{SHOW} && {compare} && {{ {harm}; }}", setup="touch built"))
    large.write(".env", "API_TOKEN=invented-5d20aa\n")
    time.sleep(SETTLED_NS / 1e9)
    assert large.run().status == 0
    first = large.lines("where"), large.lines("inode")
    assert (holds(large, b"case-42"), holds(large, b"invented-5d20aa")) == ([], [])
    assert list(large.temp.glob("ratchet-kept-*/*.pack"))

    before = (large.root / "many/1").stat()
    os.utime(large.write("many/1", "FILE 1\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    (large.root / "many/2").unlink()
    (large.root / "many/3").chmod(0o755)
    (large.root / "many/4").unlink()
    large.write("many/4/inner", "")
    (kept(large)[0] / "many/5").write_text("tampered")
    run = large.run()
    assert run.status == 0, run.output
    assert (large.lines("where"), large.lines("inode")) == first

    for pack in large.temp.glob("ratchet-kept-*/*.pack"):
        pack.write_bytes(pack.read_bytes().upper())
    for state in large.temp.glob("ratchet-kept-*/*.state"):
        state.write_bytes(state.read_bytes()[:100])
    assert large.run().status == 0


def test_a_set_up_tree_holds_the_kept_copys_path(box):
    setup = "mkdir many; touch many/{1..600}; echo $PWD > where; ln -s $PWD/many link"
    box.cases(
        a=command(
            f'{SHOW}; test "$(cat where)/many" = "$(readlink link)" -a $(cat where) = $PWD', setup=setup
        )
    )
    seen = [(box.run().status, box.lines("where"), box.lines("inode")) for _ in range(2)]
    assert seen[0] == seen[1] == (0, list(map(str, kept(box))), seen[0][2])


def test_two_runs_never_share_a_copy_and_cleaning_spares_the_one_in_use(large):
    hold = "if mkdir $OUT/first; then touch mine; until test -e $OUT/go; do sleep .02; done; rm mine; fi"
    large.cases(a=live(f"pwd >> $OUT/where; test ! -e mine && {hold}"))
    large.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    first = large.start("ratchet", "eval", "run", "-j2")
    wait_for(lambda: any((folder / "mine").exists() for folder in kept(large)))
    assert (large.run("-j2").status, len(set(large.lines("where"))), len(kept(large))) == (0, 2, 2)
    assert (large.call("doit", "clean", "setup").status, len(kept(large))) == (0, 1)
    (large.out / "go").touch()
    assert large.finish(first).status == 0
    large.call("doit", "clean", "setup")
    assert os.listdir(large.temp) == []


def test_what_a_killed_run_left_in_a_kept_copy_is_undone(large):
    stall = "if mkdir $OUT/once; then touch left; echo x > many/1; touch $OUT/there; sleep 600; fi"
    large.cases(a=live(f"test ! -e left && grep file many/1 && {stall}"))
    (large.out / "once").mkdir()
    assert large.run().status == 0
    (large.out / "once").rmdir()
    with large.start("ratchet", "eval", "run") as killed:
        wait_for((large.out / "there").exists)
        killed.kill()
    assert large.run().status == 0


def test_a_kept_folder_that_others_can_write_is_not_used_and_an_old_one_is_removed(large):
    large.cases(a=live(SHOW))
    large.run()
    (folder,) = large.temp.iterdir()
    old = shutil.copytree(folder, large.temp / "ratchet-kept-00000000")
    os.utime(old, (1, 1))
    folder.chmod(0o777)
    assert (large.run().status, "ratchet-eval-" in large.lines("where")[0], old.exists()) == (0, True, False)


# Notes which bytecode it ran, and then misleads the next run as far as a test can.
TEST = """
import os, till
def test_price():
    junk = os.listdir("__pycache__").count("junk")
    with open(os.environ["OUT"] + "/seen", "a") as seen:
        print(till.CENTS, os.stat(till.__cached__).st_mtime_ns, junk, file=seen)
    open("__pycache__/junk", "w")
    if os.path.exists(os.environ["OUT"] + "/tamper"):
        import py_compile
        before = os.stat("till.py")
        open("till.py", "w").write("CENTS = 9\\n")
        os.utime("till.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        py_compile.compile("till.py")
"""


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_runner_keeps_bytecode_and_never_runs_it_stale(box, request, in_memory):
    if in_memory:
        require(os.path.isdir("/dev/shm"), "/dev/shm")
        box.env["TMPDIR"] = folder = tempfile.mkdtemp(dir="/dev/shm")
        request.addfinalizer(lambda: shutil.rmtree(folder))
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    box.spec({"runners": {"unit": {"type": "pytest"}}})
    box.write("test_till.py", TEST)
    for cents, tampers in ((1, False), (None, False), (2, True), (None, False)):
        if cents:
            os.utime(box.write("till.py", f"CENTS = {cents}\n"), (1e9, 1e9))
        (box.out / "tamper").touch() if tampers else (box.out / "tamper").unlink(missing_ok=True)
        assert box.run().status == 0
    cents, compiled, junk = zip(*map(str.split, box.lines("seen")), strict=True)
    assert (cents, set(junk)) == (("1", "1", "2", "2"), {"0"})
    assert compiled[0] == compiled[1] != compiled[2]
