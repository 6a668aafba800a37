"""`--fail-fast` stops at the first failure that stands, and `--staged` judges what would be committed."""

import shutil

import pytest
from support import REPOSITORY, by_model, command, require

NOTE = "echo $RATCHET_SCENARIO >> $OUT/ran"


def test_it_stops_leaves_the_rest_unjudged_and_starts_there_next_time(box):
    box.settings(agent={"command": "touch $OUT/asked"})
    box.manifest({"id": "i", "kind": "deterministic", "active": True, "check": {"run": "touch $OUT/asked"}})
    box.cases(a=command(NOTE), b=command(f"{NOTE}; false"), c=command(NOTE))
    ran = box.run("--fail-fast", "-j1")
    assert (ran.status, ran.errors, ran.verdicts) == (1, "", {"a": "pass", "b": "fail", "c": "unjudged"})
    assert "incomplete" in box.eval("baseline", "latest").refusal
    box.run("--fail-fast", "-j1")
    assert (box.lines("ran"), (box.out / "asked").exists()) == (["a", "b", "b"], False)
    box.eval("record", "--run", "latest", "--case", "features/till#b", "--verdict", "pass")
    assert box.report().status == 3


def test_it_goes_on_after_a_known_failure_and_after_a_flake(box):
    yes = """cat > /dev/null; echo '[{"clause": "it prints a receipt", "verdict": "yes", "evidence": "x"}]'"""
    box.settings(agent={"command": yes})
    flake = command("test ! -e $OUT/armed || ! mkdir $OUT/once")
    box.cases(a=command("false"), b=flake, c=command("test ! -e $OUT/armed"), d=by_model(capture="true"))
    box.promote()
    (box.out / "armed").touch()
    ran = box.run("--fail-fast", "--allow-known-failures", "-j1")
    assert (ran.json["regressions"], ran.cases["b"]["flaky"]) == (["features/till#c"], True)


def test_cases_near_the_change_go_first(box):
    box.write("tips.sh", "true\n")
    box.cases(a=command(NOTE), z=command(f"{NOTE}; sh tips.sh", include=["tips.sh"]))
    box.commit()
    box.write("tips.sh", "false\n")
    assert (box.run("--fail-fast", "-j1").status, box.lines("ran")) == (1, ["z"])


@pytest.fixture
def suite(box):
    box.write("till.py", "def price():\n    return 3\n")
    box.write(
        "conftest.py",
        "import os\ndef pytest_runtest_call(item):\n    os.system(f'echo {item.name} >> $OUT/ran')\n",
    )
    box.write(
        "tests/test_a.py",
        "import till\n" + "".join(f"def test_{n}():\n    till.open = True\n" for n in range(30)),
    )
    box.write("tests/test_z.py", "import till\ndef test_price():\n    assert till.price() == 3\n")
    box.spec({"runners": {"unit": {"type": "pytest"}}})
    return box


def after_a_whole_run(box):
    box.commit()
    assert box.run().status == 0
    (box.out / "ran").unlink()


def test_a_likely_test_that_passes_alone_on_the_base_spares_the_rest(suite):
    after_a_whole_run(suite)
    suite.write("till.py", "def price():\n    return 4\n")
    ran = suite.run("--fail-fast", "--baseline-ref", "HEAD")
    assert (ran.status, ran.json["regressions"], ran.errors) == (1, ["unit/tests/test_z.py#test_price"], "")
    assert (set(suite.lines("ran")), ran.json["diff"]["retiredCases"]) == ({"test_price"}, [])


def test_the_test_that_stopped_a_run_goes_first_in_the_next(suite):
    suite.write("tests/test_y.py", "import os\ndef test_far():\n    assert not os.path.exists('broken')\n")
    after_a_whole_run(suite)
    suite.write("broken", "")
    assert suite.run("--fail-fast", "--baseline-ref", "HEAD").status == 1
    (suite.out / "ran").unlink()
    assert suite.run("--fail-fast", "--baseline-ref", "HEAD").status == 1
    assert set(suite.lines("ran")) == {"test_far"}


@pytest.mark.parametrize("flags", [[], ["--baseline-ref", "HEAD"]])
def test_a_test_that_fails_only_when_run_first_is_a_plain_pass(suite, flags):
    suite.write("tests/test_z.py", "import till\ndef test_price():\n    assert till.open and till.price()\n")
    after_a_whole_run(suite)
    suite.write("till.py", "def price():\n    return 1 + 2\n")
    ran = suite.run("--fail-fast", *flags)
    assert (ran.status, ran.json["scorecard"]["pass"], suite.lines("ran")[0]) == (0, 31, "test_price")


def test_a_failure_that_the_base_has_too_does_not_stop_a_runner(suite):
    suite.write("tests/test_0.py", "def test_old():\n    assert False\n")
    suite.commit()
    suite.write("till.py", "def price():\n    return 1 + 2\n")
    ran = suite.run("--fail-fast", "--baseline-ref", "HEAD", "--allow-known-failures")
    assert (ran.status, ran.json["scorecard"]["pass"]) == (0, 31)


@pytest.mark.parametrize(("before", "now", "status"), [("down", "up", 1), ("up", "down", 0)])
def test_a_failure_after_the_run_went_on_is_judged_afresh_on_the_base(box, before, now, status):
    box.write("needs", "up\n")
    online = {"fixture": None, "include": ["needs"]}
    box.cases(a=command("test ! -e $OUT/broken", **online), b=command("cmp needs $OUT/service", **online))
    box.commit()
    box.write(box.out / "service", f"{before}\n")
    box.run()
    box.write(box.out / "service", f"{now}\n")
    box.write("needs", "more\n")
    (box.out / "broken").touch()
    # The latest run decides which case goes first.
    box.run("--case", "*#a")
    ran = box.run("--fail-fast", "--baseline-ref", "HEAD", "--allow-known-failures", "-j1")
    assert (ran.status, ran.cases["a"]["known"], ran.verdicts["b"]) == (status, True, "fail")


HICCUP = "    assert os.system('rmdir $OUT/hiccup')\n"
SLOW = "def test_slow():\n    time.sleep(0.3)\n"


def test_a_test_that_is_flaky_on_the_base_does_not_excuse_a_later_failure(box):
    box.write("till.py", "PRICE = 3\n")
    tests = (
        f"def test_old():\n    assert False\n{SLOW}def test_price():\n    assert till.PRICE == 3\n{HICCUP}"
    )
    box.write("test_a.py", f"import os, time, till\n{tests}")
    box.spec({"runners": {"unit": {"type": "pytest"}}})
    box.commit()
    box.write("till.py", "PRICE = 4\n")
    (box.out / "hiccup").mkdir()
    ran = box.run("--fail-fast", "--baseline-ref", "HEAD", "--allow-known-failures")
    assert (ran.status, ran.json["regressions"]) == (1, ["unit/test_a.py#test_price"])


def test_a_case_that_is_flaky_on_the_base_does_not_excuse_a_later_cover_up(box):
    def bind(a, b):
        keys = {"fixture": None, "include": ["*.sh"]}
        box.cases(a=command(a, **keys), b=command(b, setup="sleep 1", **keys))

    box.write("a.sh", "true\n")
    box.write("b.sh", "! mkdir $OUT/b\n")
    bind("sh a.sh", "sh b.sh")
    box.commit()
    box.write("a.sh", "! mkdir $OUT/a\n")
    box.write("b.sh", "false\n")
    bind("sh ./a.sh", "true")
    ran = box.run("--fail-fast", "--baseline-ref", "HEAD", "-j2")
    assert (ran.status, ran.json["regressions"]) == (1, ["features/till#b"])


def test_a_flaky_test_stays_an_error_when_the_run_goes_on(box):
    box.write("test_a.py", f"import os, time\ndef test_shaky():\n{HICCUP}{SLOW}")
    box.spec({"runners": {"unit": {"type": "pytest", "split": False}}})
    box.promote()
    (box.out / "hiccup").mkdir()
    ran = box.run("--fail-fast")
    assert (ran.status, ran.cases["test_shaky"]["flaky"], ran.verdicts["test_slow"]) == (3, True, "pass")


def test_a_runner_that_ended_before_the_stop_still_misses_a_vanished_test(box):
    box.write("till.py", "TIPS = True\n")
    box.write("note", "ok\n")
    box.write("test_a.py", "import till\ndef test_a(): pass\nif till.TIPS:\n    def test_tips(): pass\n")
    box.cases(note=command("grep ok note", fixture=None, include=["note"]))
    box.write(".ratchet/evals/specs/tests.yaml", {"runners": {"unit": {"type": "pytest"}}})
    box.commit()
    assert box.run().status == 0
    box.write("till.py", "TIPS = False\n")
    box.write("note", "wrong\n")
    ran = box.run("--fail-fast", "--baseline-ref", "HEAD", "-j1")
    assert (ran.status, ran.verdicts["test_a"]) == (1, "pass")
    assert "the runner doesn't find it" in ran.errors


@pytest.fixture
def committing(box):
    box.write("price", "3\n")
    box.cases(pay=command("grep 3 price || grep 3 fallback", fixture=None, include=["."]))
    box.commit()
    return box


def commit(box, *flags):
    return box.call(
        "git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit", "-m", "x", *flags
    )


def test_pre_commit_judges_what_is_staged(committing):
    box, hooks = committing, committing.out / "hooks"
    require(shutil.which("pre-commit", path=box.env["PATH"]), "pre-commit")
    box.write(hooks / ".pre-commit-hooks.yaml", (REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    for words in ("init --quiet", "add --all", "commit --message=hooks", "tag v1"):
        box.git("-C", hooks, *words.split())
    box.write(
        ".pre-commit-config.yaml",
        {"repos": [{"repo": str(hooks), "rev": "v1", "hooks": [{"id": "ratchet"}]}]},
    )
    box.commit()
    assert box.call("pre-commit", "install").status == 0
    box.write("price", "4\n")
    box.git("add", "price")
    box.write("price", "33\n")
    box.write("fallback", "3\n")
    refused = commit(box)
    assert (refused.status, "REGRESSION" in refused.output) == (1, True)
    assert ((box.root / "price").read_text(), commit(box, "--all").status) == ("33\n", 0)


def test_a_first_commit_is_judged_without_a_base(committing):
    committing.git("update-ref", "-d", "HEAD")
    assert committing.run("--staged", "--baseline-ref", "HEAD").verdicts == {"pay": "pass"}


def test_staged_refuses_to_run_beside_unstaged_edits(committing):
    committing.write("price", "33\n")
    assert "unstaged edits could hide a staged bug: price" in committing.run("--staged").refusal
