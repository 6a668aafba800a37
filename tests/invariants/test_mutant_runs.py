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


def test_mutants_are_tested_side_by_side(box, two_lanes):
    meet = "echo >> $OUT/met; until [ $(wc -l < $OUT/met) = 2 ]; do sleep 0.01; done; echo caught; exit 1"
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
