"""Full disks, read-only folders, odd paths and files that change. None of them is the code's fault."""

import os
import shlex
import shutil
import subprocess

import pytest
from support import command, require, scenario, wait_for

RUN = ("ratchet", "eval", "run", "--json")
WRITES = command("head -c 3000000 /dev/zero > big && grep 42 built", setup="cp price.txt built")


def as_ordinary_user(box, *argv):
    """Without its capabilities, root is bound by file modes like any owner."""
    if os.geteuid() != 0:
        return box.call(*argv)
    return box.call(
        require(shutil.which("setpriv"), "setpriv"), "--bounding-set=-all", "--inh-caps=-all", *argv
    )


def on_small_disk(box, folder, *, full):
    """Runs with a file system of 1 MiB over the folder, in a mount namespace that ends with the run."""
    isolate = ("unshare", "--mount") + (() if os.geteuid() == 0 else ("--map-root-user",))
    works = (
        shutil.which("unshare") and subprocess.run([*isolate, "true"], capture_output=True).returncode == 0
    )
    require(works, "mount namespaces")
    folder.mkdir(parents=True, exist_ok=True)
    place = shlex.quote(str(folder))
    fill = f"cat /dev/zero > {place}/filler 2> /dev/null;" if full else ""
    script = f"mount -t tmpfs -o size=1m none {place} || exit 99; {fill} exec {shlex.join(RUN)}"
    return box.call(*isolate, "bash", "-c", script)


@pytest.fixture
def promoted(box):
    box.cases(a=WRITES, b=WRITES)
    box.promote()
    yield box
    after = box.run()
    assert (after.status, after.json["diff"]["baselineRunId"]) == (0, box.run_files()[0].stem)


@pytest.mark.parametrize("full", [True, False], ids=["from-the-start", "by-a-check"])
def test_a_full_temp_folder_is_an_error_and_no_failure(promoted, full):
    ran = on_small_disk(promoted, promoted.temp, full=full)
    assert (ran.status, ran.verdicts) == (3, {"a": "unjudged", "b": "unjudged"})
    assert "No space left" in ran.errors or "is full" in ran.errors


def test_a_full_cache_only_costs_time(promoted):
    ran = on_small_disk(promoted, promoted.root / ".ratchet/evals/fixtures_cache", full=True)
    assert (ran.status, ran.verdicts) == (0, {"a": "pass", "b": "pass"})
    assert "the cache can't keep it" in ran.json["setups"][0]["reason"]


def test_verdicts_that_a_full_disk_cannot_store_are_printed(promoted):
    ran = on_small_disk(promoted, promoted.root / ".ratchet/evals/runs", full=True)
    assert (ran.status, ran.verdicts) == (3, {"a": "pass", "b": "pass"})
    assert "No space left" in ran.errors


def with_read_only(box, folder):
    box.call("chmod", "-R", "a-w", folder)
    try:
        return as_ordinary_user(box, *RUN)
    finally:
        box.call("chmod", "-R", "u+w", folder)


def test_a_read_only_temp_folder_is_an_error_and_no_failure(promoted):
    ran = with_read_only(promoted, promoted.temp)
    assert (ran.status, ran.verdicts) == (3, {"a": "unjudged", "b": "unjudged"})
    assert "Permission denied" in ran.errors


def test_a_read_only_cache_is_still_used(promoted):
    ran = with_read_only(promoted, promoted.root / ".ratchet/evals/fixtures_cache")
    assert (ran.status, ran.json["setups"][0]["state"]) == (0, "reused")


def test_verdicts_that_a_read_only_folder_cannot_store_are_printed(promoted):
    ran = with_read_only(promoted, promoted.root / ".ratchet/evals/runs")
    assert (ran.status, ran.verdicts) == (3, {"a": "pass", "b": "pass"})
    assert "Permission denied" in ran.errors
    assert len(promoted.run_files()) == 1


@pytest.mark.parametrize(
    "words", ["record --run=latest --case=features/till#a --verdict=unjudged", "baseline latest"]
)
def test_a_store_that_cannot_be_changed_is_refused_and_stays_whole(promoted, words):
    evals = promoted.root / ".ratchet/evals"
    before = {file: file.read_bytes() for file in evals.rglob("*.json")}
    promoted.call("chmod", "-R", "a-w", evals)
    refusal = as_ordinary_user(promoted, "ratchet", "eval", *words.split()).refusal
    promoted.call("chmod", "-R", "u+w", evals)
    assert "Permission denied" in refusal
    assert {file: file.read_bytes() for file in evals.rglob("*.json")} == before


def test_an_ordinary_user_recovers_from_a_check_that_locks_its_copy(box):
    lock = "grep 42 price.txt && mkdir -p a/b && touch a/b/c && chmod 0 a/b a price.txt .. ."
    box.cases(a=command(lock), b=command(lock), c=command(lock))
    ran = as_ordinary_user(box, *RUN, "-j1")
    assert (ran.status, list(box.temp.iterdir())) == (0, [])


def test_mutation_passes_over_an_ignored_folder_that_cannot_be_read(box):
    box.cases(a=command("true"))
    box.write(".gitignore", "database/\n")
    keys = {"kind": "mutation", "seeder": "syntax", "changed": True, "budget": 1, "threshold": 1}
    box.manifest({"id": "m", "active": True, "test": "grep 1 a.py"} | keys)
    box.commit()
    box.write("a.py", "A = 1\n")
    box.write("database/locked/rows", "").parent.chmod(0)
    box.write("database/listed/rows", "").parent.chmod(0o400)
    box.write("database/key", "").chmod(0)
    (outcome,) = as_ordinary_user(box, *RUN).json["invariants"]
    box.call("chmod", "-R", "u+rwx", "database")
    assert outcome["measure"] == "mutation: 1 of 1 killed (threshold 1)", outcome["evidence"]


def test_a_fixture_edited_in_mid_run_is_seen_by_the_next_run_only(box):
    pause = "echo at > $OUT/waiting; until test -e $OUT/go; do sleep 0.02; done; rm price.txt"
    box.cases(a=command(pause), b=command("grep 42 price.txt"))
    process = box.start(*RUN, "-j1")
    wait_for(lambda: box.lines("waiting"))
    (box.fixture / "price.txt").write_text("43\n")
    (box.out / "go").touch()
    assert box.finish(process).verdicts == {"a": "pass", "b": "pass"}
    assert box.run().verdicts == {"a": "pass", "b": "fail"}


def test_a_cache_deleted_in_mid_run_fails_no_case(box):
    wipe = f"rm built; rm -rf {shlex.quote(str(box.root / '.ratchet/evals/fixtures_cache'))}"
    box.cases(a=command("true", setup="cp price.txt built"))
    box.run()
    box.cases(
        a=command(wipe, setup="cp price.txt built"), b=command("grep 42 built", setup="cp price.txt built")
    )
    ran = box.run("-j1")
    assert (ran.verdicts["b"], ran.status) in {("pass", 0), ("unjudged", 3)}
    assert box.run("-j1").status == 0


@pytest.mark.parametrize("locale", [{}, {"LANG": "C", "LC_ALL": "C"}], ids=["utf-8", "C"])
def test_odd_paths_and_long_ids_through_a_link(box, tmp_path, locale):
    odd = 'it\'s a "café" $HOME'
    box.root = shutil.move(box.root, tmp_path / odd)
    box.temp = shutil.move(box.temp, tmp_path / f"{odd} temp")
    (link := tmp_path / "link").symlink_to(box.root)
    box.env |= locale | {"TMPDIR": str(box.temp)}
    long_name = "déjà vu " * 80
    box.write(f".ratchet/evals/fixtures/{odd}/{odd}.txt", "thé\n")
    box.feature(scenario(long_name), scenario("Fails"), file=f"{odd}/{odd}")
    passing = command('cat *.txt; test "$(cat where)" = "$PWD"', "thé", fixture=odd, setup="pwd > where")
    failing = command('echo "$RATCHET_CASE_ID"; false', fixture=odd)
    box.spec({f"features/{odd}/{odd}#d-j-*": passing, f"features/{odd}/{odd}#fails": failing})

    ran = box.run("--path", odd, "--html", f"{odd}.html", cwd=link)
    assert (ran.status, list(ran.verdicts.values())) == (1, ["pass", "fail"])
    first, second = ran.json["cases"]
    assert (box.root / first["logs"]["stdout"]).read_text(encoding="utf-8") == "thé\n"
    assert second["id"] in second["reason"]
    assert box.eval("baseline", "latest", cwd=link).status == 0

    again = box.eval("run", cwd=link).stdout.partition("Again: ")[2].splitlines()[0]
    assert box.call("bash", "-c", f"{again} --json", cwd=link).verdicts == {"fails": "fail"}
    assert list(box.temp.iterdir()) == []
