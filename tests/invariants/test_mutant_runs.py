"""How mutants are run, so that a failure is the fault's doing."""

import pytest


@pytest.fixture
def two_lanes(box, evaluate):
    """The outcome for two mutants of a.py, with two jobs."""
    box.write("a.py", "A = 1\nB = 1\n")

    def run(test):
        invariant = {"kind": "mutation", "seeder": "syntax", "test": test, "budget": 2, "threshold": 2}
        return evaluate("--jobs", "2", m=invariant)["m"]

    return run


def test_a_test_that_stops_passing_kills_nothing(mutate):
    outcome = mutate(test="mkdir $OUT/once", budget=1, threshold=1)
    assert outcome["status"] == "unevaluable"
    assert outcome["evidence"].startswith("`test` fails on unchanged code after the mutants")


def test_a_build_that_fails_unchanged_is_unevaluable(mutate):
    assert mutate(build="false")["evidence"] == "`build` fails before any fault is seeded: exit 1"


def test_an_endless_loop_is_killed_long_before_the_time_limit(box, mutate):
    outcome = mutate(test="grep right app.txt || sleep 600", budget=1, threshold=1, timeoutMs=600_000)
    assert outcome["status"] == "pass"
    assert (box.root / outcome["artifacts"][0]["testOutputPath"]).read_text().startswith("timed out")


def test_a_slow_rebuild_is_no_endless_loop(box, mutate):
    cached = box.write(box.out / "cached", "right\n")
    outcome = mutate(test=f"cmp app.txt {cached} || sleep 3", budget=1, threshold=1)
    assert outcome["measure"] == "mutation: 0 of 1 killed (threshold 1)"


def test_a_moment_of_load_kills_nothing(mutate):
    test = "if ! grep right app.txt && mkdir $OUT/once; then sleep 600; fi"
    assert mutate(test=test, budget=1, threshold=1)["measure"] == "mutation: 0 of 1 killed (threshold 1)"


def test_a_time_limit_that_sound_code_barely_meets_kills_nothing(mutate):
    test = "grep right app.txt && sleep 1.55 || sleep 600"
    outcome = mutate(test=test, budget=1, threshold=1, timeoutMs=3000)
    assert outcome["status"] == "unevaluable" and "Raise the invariant's `timeoutMs`" in outcome["evidence"]


def test_a_test_that_fails_on_any_edit_kills_nothing(box, two_lanes):
    box.commit()
    outcome = two_lanes("git diff --exit-code a.py")
    assert outcome["status"] == "unevaluable"
    assert outcome["evidence"].startswith("`test` fails when only a comment is added")


def test_lanes_that_install_into_one_place_do_not_kill_each_others_mutants(box, two_lanes):
    # Each lane's file stays installed for a second, and the one with A's fault wins.
    outcome = two_lanes("""own=$OUT/installed-$$; cp a.py $own; sleep 1
      if grep 'A = 2' $OUT/installed-*; then status=1; fi; sleep 0.5; rm $own; exit $status""")
    assert [mutant["outcome"] for mutant in outcome["artifacts"]] == ["killed", "survived"]
    assert "took turns" in outcome["evidence"]


def test_no_survivor_stays_installed(box, two_lanes):
    assert two_lanes("cat a.py > $OUT/installed")["status"] == "fail"
    assert box.lines("installed")[:2] == ["A = 1", "B = 1"]


@pytest.mark.parametrize("test", ["true pip install -e .; {}", "sh ./ci.sh"], ids=["command", "script"])
def test_a_test_that_installs_with_pip_gets_an_environment_in_its_copy(box, two_lanes, test):
    where = "python -c 'import os, sys; print(os.path.relpath(sys.prefix))' >> $OUT/in"
    box.write("ci.sh", f"true pip install -e .; {where}")
    two_lanes(test.format(where))
    assert set(box.lines("in")) == {".ratchet-venv"}


def test_mutants_are_tested_side_by_side(box, two_lanes):
    meet = "echo >> $OUT/met; until [ $(wc -l < $OUT/met) -ge 2 ]; do sleep 0.01; done; echo caught; exit 1"
    mutants = two_lanes(f"if grep 2 a.py; then {meet}; fi")["artifacts"]
    assert [(box.root / mutant["testOutputPath"]).read_text().split()[-1] for mutant in mutants] == [
        "caught"
    ] * 2


@pytest.mark.parametrize("quiet_runs", [0, 2], ids=["at-once", "only-later"])
def test_tests_that_clash_take_turns_and_the_clash_kills_nothing(box, two_lanes, quiet_runs):
    outcome = two_lanes(f"""echo >> $OUT/runs
      if [ $(wc -l < $OUT/runs) -gt {quiet_runs} ]; then mkdir $OUT/port; sleep 0.6; rmdir $OUT/port; fi""")
    assert outcome["measure"] == "mutation: 0 of 2 killed (threshold 2)"
    assert "took turns" in outcome["evidence"]


@pytest.mark.parametrize("outside", [False, True], ids=["pycache", "prefix"])
def test_each_mutant_of_the_same_size_really_runs(box, evaluate, outside):
    if outside:
        box.env["PYTHONPYCACHEPREFIX"] = str(box.out / "bytecode")
    box.write("a.py", "A = [1, 1, 1]\n")
    test = "python -S -c 'import a; print(a.A); assert a.A == [1, 1, 1]' >> $OUT/seen"
    invariant = {"kind": "mutation", "seeder": "syntax", "test": test, "budget": 3, "threshold": 3}
    assert evaluate("--jobs", "1", m=invariant)["m"]["status"] == "pass"
    assert box.lines("seen") == ["[1, 1, 1]", "[2, 1, 1]", "[1, 2, 1]", "[1, 1, 2]", "[1, 1, 1]"]


def test_a_build_cache_outside_the_copy_does_not_keep_the_last_mutant(box, evaluate):
    box.write("a.py", "A = 1\n")
    box.write("b.py", "B = 1\n")
    build = "for f in a.py b.py; do if [ $f -nt $OUT/$f ]; then cp -p $f $OUT; fi; done"
    keys = {"kind": "mutation", "seeder": "syntax", "test": "grep 1 $OUT/a.py", "budget": 2, "threshold": 2}
    outcome = evaluate("--jobs", "1", m=keys | {"build": build})["m"]
    assert [mutant["outcome"] for mutant in outcome["artifacts"]] == ["killed", "survived"]


def test_compilers_caches_outlast_the_first_run_and_nothing_else_does(box, mutate):
    test = """echo $(ls -d __pycache__/* target/* left 2> /dev/null) >> $OUT/seen
      mkdir -p __pycache__ target; touch left __pycache__/$(wc -l < $OUT/seen | xargs) target/CACHEDIR.TAG
      grep right app.txt"""
    assert mutate(test=test, budget=1, threshold=1)["status"] == "pass"
    assert box.lines("seen") == ["", *["__pycache__/1 target/CACHEDIR.TAG"] * 2]


@pytest.mark.parametrize("needs_the_other_file", [False, True], ids=["independent", "fails-alone"])
def test_pytest_first_runs_the_file_that_killed_the_last_mutant(box, evaluate, needs_the_other_file):
    box.write("shop.py", "A = 1\nB = 1\nC = 1\n")
    slow_once = (
        "    if not os.path.exists(log):\n        time.sleep(1.5)\n    open(log, 'a').write('ran\\n')\n"
    )
    box.write("test_a.py", f"import os, time\nlog = '{box.out}/a'\ndef test():\n{slow_once}")
    order = " and 'test_a' in sys.modules" if needs_the_other_file else ""
    box.write("test_b.py", f"import shop, sys\ndef test():\n    assert shop.A == shop.B{order}\n")
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    keys = {
        "kind": "mutation",
        "seeder": "syntax",
        "test": "python -m pytest -qx",
        "budget": 3,
        "threshold": 3,
    }
    outcome = evaluate("--jobs", "1", m=keys)["m"]
    assert [mutant["outcome"] for mutant in outcome["artifacts"]] == ["killed", "killed", "survived"]
    # Unchanged code twice, the first mutant and the survivor.
    assert needs_the_other_file or len(box.lines("a")) == 4
