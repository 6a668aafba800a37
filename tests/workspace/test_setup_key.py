"""What makes a setup run again, and the reason that the run gives."""

import os
import shutil

import pytest
from support import command, is_running


def why(box, *flags):
    run = box.run(*flags)
    assert run.status == 0, run.output
    (setup,) = run.json["setups"]
    return setup["reason"] if setup["state"] == "built" else setup["state"]


def test_a_setup_runs_once_for_its_cases_and_its_reuse_is_shown(box):
    counted = "echo {} >> $OUT/setups; touch {}"
    box.cases(
        **{n: command(f"ls {k}", setup=counted.format(k, k)) for n, k in zip("abcd", "xxxy", strict=True)}
    )
    assert [setup["reason"] for setup in box.run().json["setups"]] == ["it is not in the cache"] * 2
    again = box.eval("run")
    assert (again.status, again.stdout.count(" reused\n")) == (0, 2)
    assert sorted(box.lines("setups")) == ["x", "y"]


def test_the_key_covers_the_fixtures_bytes_modes_and_links(box):
    for name in ("mode", "gone", "touched"):
        box.write(box.fixture / name, "")
    (link := box.fixture / "link").symlink_to("mode")
    box.cases(a=command("cp built $OUT", setup="cp price.txt built"))
    why(box)
    before = (price := box.fixture / "price.txt").stat()
    price.write_text("43\n")
    os.utime(price, ns=(before.st_atime_ns, before.st_mtime_ns))
    (box.fixture / "mode").chmod(0o755)
    (box.fixture / "gone").unlink()
    (box.fixture / "empty").mkdir()
    link.unlink()
    link.symlink_to("touched")
    os.utime(box.fixture / "touched", (1, 1))
    assert (why(box), box.lines("built")) == ("empty, gone, link, mode, price.txt changed", ["43"])


def test_the_key_covers_every_variable_but_those_ignored(box):
    box.settings(ignoreEnv=["BUILD_STAMP", "TRACE_*"])
    box.cases(a=command("true", setup="echo $TRACE_NAMED $GITHUB_SHA > built"))
    why(box)
    box.env |= dict.fromkeys(("BUILD_STAMP", "TRACE_ID", "SSH_TTY", "TMUX_PANE", "GITHUB_RUN_ID"), "1")
    assert why(box) == "reused"
    box.env |= dict.fromkeys(("CFLAGS", "npm_config_omit", "TRACE_NAMED", "GITHUB_SHA"), "1")
    assert why(box) == "$CFLAGS, $GITHUB_SHA, $TRACE_NAMED, $npm_config_omit changed"


def test_the_key_covers_the_programs_that_the_command_and_its_scripts_name(box):
    box.write(box.fixture / "tools/build.sh", "touch built; scripted\n")
    box.cases(a=command("true", setup="typed && cd tools && sh build.sh"))
    for value in ("1", "2"):
        for name in ("typed", "scripted", "unnamed"):
            box.program(name, f": {value}")
        reason = why(box)
    assert reason == "the program scripted, the program typed changed"


def test_the_key_covers_the_installers_settings(box):
    box.env["PIP_CONSTRAINT"] = str(box.out / "constraints")
    box.cases(a=command("true", setup="touch built"))
    why(box)
    for file in (box.home / ".npmrc", box.home / ".config/pip/pip.conf", box.out / "constraints"):
        box.write(file, "")
    assert why(box) == "the file of $PIP_CONSTRAINT, ~/.config/pip/pip.conf, ~/.npmrc changed"


def test_the_key_covers_outside_files_that_are_arguments(box):
    reads = 'cat ~/a "$OUT/b c" $OUT/*.sql < $OUT/d; cp -r $OUT/e .; : --cache $OUT/cache'
    box.cases(a=command("true", setup=f"{reads} 2> ~/errors | tee -a $OUT/log"))
    for version in "12":
        for name in ("../home/a", "b c", "1.sql", "d", "e/deep/file", "cache/file", "log", "../home/errors"):
            box.write(box.out / name, version)
        reason = why(box)
    assert reason == "$OUT/*.sql, $OUT/b c, $OUT/d, $OUT/e, ~/a changed"
    box.write(box.out / "cache/file", "3")
    assert why(box) == "reused"


def test_the_last_few_trees_of_a_setup_are_kept(box):
    box.cases(a=command("true", setup="touch built"))
    reused = []
    for branch in "abacdeab":
        box.write(box.fixture / "price.txt", branch)
        reused.append(why(box) == "reused")
    assert reused == [False, False, True, False, False, False, True, False]


def test_the_key_covers_a_programs_interpreter(box):
    (box.bin / "installer").write_text("#!/usr/bin/env runtime\n")
    (box.bin / "installer").chmod(0o755)
    box.cases(a=command("true", setup="installer"))
    for version in (18, 22):
        box.program("runtime", f"echo {version} > built")
        reason = why(box)
    assert reason == "the program runtime changed"


def test_the_key_covers_the_platform(box):
    box.env["PYTHONPATH"] = str(box.root / "site")
    box.cases(a=command("true", setup="touch built"))
    why(box)
    other = "import os; real = os.uname(); os.uname = lambda: os.uname_result((*real[:4], 'vax'))"
    box.write("site/sitecustomize.py", other)
    assert why(box) == "the platform changed"


def test_what_the_key_leaves_out(box):
    box.cases(a=command("true", setup="echo $PWD $OLDPWD > built"))
    why(box)
    box.env |= {"OLDPWD": str(box.root), "RATCHET_SCENARIO": "outer"}
    os.utime(box.fixture / "price.txt", (1, 1))
    box.cases(a=command("test -e built", setup="echo $PWD $OLDPWD > built"))
    assert box.run(cwd=box.fixture).json["setups"][0]["state"] == "reused"


def test_fresh_builds_again_and_replaces_the_entry(box):
    box.cases(a=command("cat built >> $OUT/seen", setup="download > built"))
    box.program("download", "cat $OUT/registry")
    (box.out / "registry").write_text("old\n")
    why(box)
    (box.out / "registry").write_text("new\n")
    assert [why(box, "--fresh"), why(box)] == ["--fresh", "reused"]
    assert box.lines("seen") == ["old", "new", "new"]


def test_setups_that_run_every_time(box):
    box.env |= {"APP": str(box.root / "src"), "NPM_TOKEN": "invented-91b2"}
    box.write(box.fixture / "copy.sh", f"ls {box.root} > built\n")
    live = "it names a path in the live project"
    reasons = {
        f"ls {box.root}/.ratchet > built": live,
        "sh copy.sh": live,
        "ls ~/../project > built": live,
        "echo $APP > built": "$APP holds a path in the live project",
        "touch built; sleep 600 &": "it leaves a process running",
        "touch $OUT/installed": "it changes nothing in its tree",
        "printenv NPM_TOKEN > .npmrc": "its tree holds a secret from $NPM_TOKEN",
        "touch opted-out": "setupCache is false",
    }
    bindings = {
        f"c{n}": command("true", setup=f"echo >> $OUT/count; {setup}", setupCache="opted" not in setup)
        for n, setup in enumerate(reasons)
    }
    box.cases(**bindings)
    box.run()
    given = [setup["reason"] for setup in box.run().json["setups"]]
    assert sorted(given) == sorted(f"it runs every time: {reason}" for reason in reasons.values())
    assert len(box.lines("count")) == 2 * len(reasons)


def test_what_a_setup_starts_lives_until_the_run_ends(box):
    serve = "set -m; (while :; do seq 20000; echo >> $OUT/beats; sleep .02; done) & echo $! > $OUT/pid"
    beats = "rm -f $OUT/beats; until test -e $OUT/beats; do sleep .02; done"
    later = command(beats, setup="touch other", exclusive=True, timeoutMs=30_000)
    box.cases(a=command(beats, setup=serve, timeoutMs=30_000), later=later)
    assert box.run().verdicts == {"a": "pass", "later": "pass"}
    assert not is_running(box.lines("pid")[0])


def test_a_setup_that_links_to_a_system_file_is_rebuilt_when_that_is_gone(box):
    box.cases(a=command("cat tool", setup="mkdir -p ~/sdk && touch ~/sdk/tool && ln -s ~/sdk/tool tool"))
    why(box)
    shutil.rmtree(box.home / "sdk")
    assert why(box) == f"it links to {box.home}/sdk/tool, which is gone"


def test_failed_setups_and_missing_fixtures_fail_their_own_cases(box):
    box.cases(
        broken=command("true", setup="echo >> $OUT/tries; echo no such package >&2; exit 4"),
        slow=command("true", setup="sleep 600", setupTimeoutMs=200),
        missing=command("true", fixture="shopp"),
        sound=command("true"),
    )
    run = box.run()
    assert run.verdicts == {"broken": "fail", "missing": "fail", "slow": "fail", "sound": "pass"}
    assert [run.cases[slug]["clauses"][0]["evidence"] for slug in ("broken", "slow", "missing")] == [
        "the setup failed: exit 4\nstderr:\nno such package",
        "the setup failed: timed out after 200 ms",
        "The fixture 'shopp' is not a folder in .ratchet/evals/fixtures/. Did you mean 'shop'?",
    ]
    assert len(box.lines("tries")) == 1


@pytest.mark.parametrize(("edited", "status", "verdict"), [(False, 3, "unjudged"), (True, 1, "fail")])
def test_a_setup_that_worked_in_the_baseline_is_blamed_only_when_its_files_changed(
    box, edited, status, verdict
):
    box.cases(a=command("true", setup="test ! -e $OUT/outage && touch built"))
    box.promote()
    (box.out / "outage").touch()
    if edited:
        box.write(box.fixture / "price.txt", "43\n")
    run = box.run("--fresh")
    assert (run.status, run.verdicts) == (status, {"a": verdict})
