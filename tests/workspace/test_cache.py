"""The cache under damage, company and removal, and the temp directory after a run."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import command, is_running, require, wait_for

SETUP = "echo >> $OUT/setups; echo $PWD > where; seq 3000 > built"
CHECK = "test $(cat where) = $PWD && seq 3000 | cmp - built && rm built"


def entries(box):
    return sorted(box.root.glob(".ratchet/evals/fixtures_cache/*/setups/*.*.*"))


def story(run):
    return run.status, [(setup["state"], setup.get("reason", "")) for setup in run.json["setups"]]


@pytest.fixture
def warm(box):
    box.cases(a=command(CHECK, setup=SETUP))
    assert box.run().status == 0
    return box


def test_a_run_leaves_nothing_in_git_or_the_temp_directory(box):
    box.cases(a=command("pwd > $OUT/cwd", setup=SETUP))
    box.commit()
    assert box.run().status == 0
    assert box.lines("cwd")[0].startswith(f"{box.temp.resolve()}/ratchet-eval-")
    assert (box.git("status", "--porcelain"), os.listdir(box.temp)) == ("", [])


def test_a_temp_directory_inside_the_project_is_not_used(box):
    box.env["TMPDIR"] = str(box.write("tmp/keep", "").parent)
    box.cases(a=command("pwd > $OUT/cwd"))
    assert box.run().status == 0
    assert box.lines("cwd")[0].startswith(os.path.realpath("/tmp") + "/ratchet-eval-")


def test_a_socket_fits_however_long_the_temp_directory_is(box):
    box.env["TMPDIR"] = str(box.write(box.temp / ("long" * 20) / "keep", "").parent)
    bind = "import os, socket; socket.socket(socket.AF_UNIX).bind(os.getcwd() + '/.s.PGSQL.5432')"
    box.cases(a=command(f'python -c "{bind}"'))
    assert box.run().verdicts == {"a": "pass"}


def test_a_mac_program_that_holds_its_path_is_signed_again(box):
    box.program("codesign", 'echo signed >> "${@: -1}"')
    setup = r"printf '\xcf\xfa\xed\xfe%s\n' $PWD > tool; chmod 555 tool; echo $PWD > text"
    box.cases(a=command("tail -qn1 tool text > $OUT/ends; find tool -perm 555 >> $OUT/ends", setup=setup))
    assert (box.run().status, box.run().status) == (0, 0)
    signature, text, tool = box.lines("ends")
    assert (signature, text.startswith("/"), tool) == ("signed", True, "tool")


def test_a_damaged_entry_is_rebuilt(warm):
    for spoil in (lambda data: data.replace(b"2999", b"2990"), lambda data: data[:100]):
        (entry,) = entries(warm)
        entry.write_bytes(spoil(entry.read_bytes()))
        assert story(warm.run()) == (0, [("built", "its cache entry is damaged")])
    assert story(warm.run()) == (0, [("reused", "")])


def test_a_cache_is_reused_in_another_checkout_and_temp_directory(warm):
    warm.root = shutil.copytree(warm.root, warm.out / "checkout", copy_function=shutil.copyfile)
    (shorter := warm.temp.with_name("t")).mkdir()
    warm.env["TMPDIR"] = str(shorter)
    assert story(warm.run()) == (0, [("reused", "")])


def test_a_tree_whose_path_does_not_fit_the_temp_directory_is_rebuilt(warm, request):
    """Where /tmp is another disk, a long temp directory is used as it is."""
    longer = Path(
        tempfile.mkdtemp("long" * 20, dir=require(os.path.isdir("/dev/shm") and "/dev/shm", "/dev/shm"))
    )
    request.addfinalizer(longer.rmdir)
    warm.env["TMPDIR"] = str(longer)
    reason = "it holds its own path, and this temp directory has no path of that length"
    assert story(warm.run()) == (0, [("built", reason)])


def test_an_entry_from_another_machine_is_trusted_for_passes_only(box):
    box.program("probe", "cat $OUT/machine")
    box.settings(ignoreEnv=["PYTHONPATH"])
    setup = "echo >> $OUT/setups; probe > built"
    box.cases(**dict.fromkeys("abc", command("cmp built $OUT/machine", setup=setup)))
    (box.out / "machine").write_text("first")
    box.run()
    box.change_machine()
    foreign = ("reused", "built on another machine")
    assert story(box.run()) == (0, [foreign])
    (box.out / "machine").write_text("second")
    rebuilt = ("built", "a case failed on a tree that was built on another machine")
    assert story(box.run("-j", "3")) == (0, [foreign, rebuilt])
    assert story(box.run()) == (0, [("reused", "")])
    assert (len(box.lines("setups")), len(entries(box))) == (2, 1)


def test_a_few_setups_of_other_branches_are_kept_and_so_are_those_out_of_scope(box):
    for number in range(6):
        box.cases(a=command("true", setup=f"touch a{number}"), b=command("true", setup="touch b"))
        box.run(*(("--case", "*#a") if number else ()))
    box.cases(a=command("true", setup="touch a2"), b=command("true", setup="touch b"))
    assert (len(entries(box)), story(box.run())) == (5, (0, [("reused", "")] * 2))


def test_the_variable_and_then_the_config_say_where_the_cache_is(box):
    box.cases(a=command(CHECK, setup=SETUP))
    box.settings(cacheDir="build/cache")
    box.run()
    box.env["RATCHET_CACHE_DIR"] = str(box.home)
    box.run()
    places = (box.root / "build/cache", box.home, box.root / ".ratchet/evals/fixtures_cache")
    assert [len(list(place.glob("*/setups/*.*.*"))) for place in places] == [1, 1, 0]


def test_a_cache_that_cannot_be_written_only_costs_time(box):
    box.env["RATCHET_CACHE_DIR"] = str(box.write("a-file", ""))
    box.cases(a=command(CHECK, setup=SETUP))
    status, [(state, reason)] = story(box.run())
    assert (status, state) == (0, "built")
    assert reason.startswith("it is not in the cache; the cache can't keep it (")


def test_two_runs_at_once_build_a_setup_once(box):
    setup = f"until test $(ls $TMPDIR | grep -c ratchet-eval) -ge 2; do sleep .02; done; {SETUP}"
    box.cases(**dict.fromkeys("abcd", command(CHECK, setup=setup)))
    runs = [box.start("ratchet", "eval", "run", "--json") for _ in range(2)]
    stories = sorted(story(box.finish(run)) for run in runs)
    assert stories == [(0, [("built", "it is not in the cache")]), (0, [("reused", "")])]


def test_an_entry_in_use_survives_a_run_that_replaces_it(box):
    hold = "if mkdir $OUT/holding; then until test -e $OUT/go; do sleep .02; done; fi"
    box.cases(**dict.fromkeys("ab", command(f"{CHECK} && {hold}", setup=SETUP)))
    (box.out / "holding").mkdir()
    box.run()
    (box.out / "holding").rmdir()
    first = box.start("ratchet", "eval", "run", "--json", "-j", "1")
    wait_for((box.out / "holding").exists)
    assert box.run("--fresh").status == 0
    (box.out / "go").touch()
    assert story(box.finish(first)) == (0, [("reused", "")])
    assert len(entries(box)) == 1


def test_the_run_after_a_kill_in_mid_setup_sweeps_up_and_builds_again(box):
    stall = "touch half; if mkdir $OUT/once; then echo $$ > $OUT/pid; exec sleep 600; fi"
    box.cases(a=command(CHECK, setup=f"{stall}; {SETUP}"))
    with box.start("ratchet", "eval", "run") as killed:
        (pid,) = wait_for(lambda: box.lines("pid"))
        killed.kill()
    assert story(box.run()) == (0, [("built", "it is not in the cache")])
    assert (is_running(pid), os.listdir(box.temp)) == (False, [])


@pytest.mark.parametrize("setup", [None, "touch built"])
def test_disk_use_follows_the_workers_and_not_the_fixtures(box, setup):
    count = "find $TMPDIR -name price.txt -o -name '*.pack' 2>/dev/null | wc -l >> $OUT/held; true"
    for n in range(50):
        box.write(f".ratchet/evals/fixtures/f{n}/price.txt", str(n))
    keys = {"setup": setup} if setup else {}
    box.cases(**{f"c{n}": command(count, fixture=f"f{n}", **keys) for n in range(50)})
    assert box.run("-j", "2").status == 0
    assert max(map(int, box.lines("held"))) <= 12
