"""What counts as a mutant, and what the mutants make of the invariant."""

import json
import signal

from support import is_running, wait_for


def test_killed_mutants_pass_and_each_keeps_its_diff_and_log(box, mutate):
    outcome = mutate(test="cat app.txt; grep -q right app.txt")
    folder = f".ratchet/evals/runs/{box.stored_run()['runId']}/artifacts/invariants/m"
    assert (outcome["status"], outcome["measure"]) == ("pass", "mutation: 2 of 2 killed (threshold 2)")
    assert outcome["artifacts"] == [
        {
            "index": index,
            "outcome": "killed",
            "diffPath": f"{folder}/mutant-{index}.diff",
            "testOutputPath": f"{folder}/mutant-{index}.log",
            "file": "app.txt",
            "line": 1,
            "before": "right",
            "after": f"wrong {index + 1}",
        }
        for index in (0, 1)
    ]
    diff = "--- a/app.txt\n+++ b/app.txt\n@@ -1 +1 @@\n-right\n+wrong 2\n"
    assert (box.root / folder / "mutant-1.diff").read_text() == diff
    assert (box.root / folder / "mutant-1.log").read_text().split() == ["exit", "1", "wrong", "2"]


def test_a_survivor_fails_it_even_below_the_threshold_and_the_report_shows_its_diff(box, mutate):
    outcome = mutate(
        agent='echo seeded >> $OUT/agent; echo "wrong $N" > app.txt', test="! grep 1 app.txt", threshold=3
    )
    assert outcome["status"] == "fail"
    assert [mutant["outcome"] for mutant in outcome["artifacts"]] == ["killed", "survived"]
    report = box.eval("report", "--run", "latest")
    assert (
        "No test notices app.txt:1: `right` → `wrong 2`" in report.stdout and "mutant-1.diff" in report.stdout
    )
    assert (report.status, "wrong 1" in report.stdout, len(box.lines("agent"))) == (1, False, 2)


def test_a_test_that_fails_unmutated_is_unevaluable_and_no_agent_is_asked(box, mutate):
    outcome = mutate(agent="echo asked >> $OUT/agent", test="echo red already; false")
    assert (outcome["status"], box.lines("agent")) == ("unevaluable", [])
    assert outcome["evidence"] == "`test` fails before any fault is seeded: exit 1\nstdout:\nred already"


def test_empty_and_repeated_changes_are_no_mutants(box, mutate):
    box.write(".gitignore", "*.log\n")
    box.write("build.log", "old\n")
    agent = """case $N in
      1) ;;
      2) touch app.txt; echo right > app.txt ;;
      3) echo notes > notes.txt; echo new > build.log ;;
      *) echo wrong > app.txt; echo $N > notes.txt ;;
    esac"""
    outcome = mutate(agent, budget=5)
    assert (outcome["status"], len(outcome["artifacts"])) == ("unevaluable", 1)
    assert outcome["evidence"] == (
        "Too few mutants. 5 attempts gave 1 mutant, 3 changed no source file, 1 repeated another."
    )


def test_a_mutant_may_delete_and_add_files_and_its_diff_applies(box, mutate):
    box.write("long.txt", "".join(f"{number}\n" for number in range(9000)))
    agent = (
        "rm app.txt; mkdir lib; echo new > lib/new.txt; sed -i.bak '/^[18]000$/d' long.txt; rm long.txt.bak"
    )
    (mutant,) = mutate(agent, budget=1, threshold=1)["artifacts"]
    box.git("apply", mutant["diffPath"])
    assert ((box.root / "app.txt").exists(), (box.root / "lib/new.txt").read_text()) == (False, "new\n")
    assert len((box.root / "long.txt").read_text().split()) == 8998


def test_an_outage_is_unevaluable_and_its_half_made_change_is_no_mutant(mutate):
    outcome = mutate("echo wrong $N > app.txt; echo logged out >&2; exit 127")
    assert (outcome["status"], outcome.get("artifacts", [])) == ("unevaluable", [])
    assert "2 got no reply" in outcome["evidence"] and "logged out" in outcome["evidence"]


def test_a_passing_outage_is_retried_in_a_clean_copy(box, mutate):
    agent = "cat app.txt >> $OUT/seen; echo wrong > app.txt; ! mkdir $OUT/once"
    assert mutate(agent, budget=1, threshold=1)["status"] == "pass"
    assert box.lines("seen") == ["right", "right"]


def test_an_outage_of_some_seeders_leaves_the_rest_to_meet_the_threshold(mutate):
    outcome = mutate("[ $N != 2 ] || exit 127; echo wrong $N > app.txt", budget=3)
    assert outcome["status"] == "pass" and "3 attempts gave 2 mutants, 1 got no reply" in outcome["evidence"]


def test_a_change_to_tests_comments_or_settings_is_no_mutant(box, mutate):
    box.write("till.py", 'def pay(a):\n    """Pays."""\n    return a  # as it is\n')
    box.write("till.rb", "puts 1\n")
    box.write("tests/test_till.py", "assert True\n")
    box.write("src/lib.rs", "#[cfg(test)]\nmod tests {\n    fn a() { assert!(true); }\n}\n")
    box.write("pyproject.toml", "")
    box.write("spared.py", "LIMIT = 1  # ratchet: no-mutate\n")
    agent = """case $N in
      1) echo 'assert False' >> tests/test_till.py ;;
      2) sed -i.bak 's/Pays/Robs/; s/# as it is//' till.py; echo '# note' >> till.py ;;
      3) echo '# note' >> till.rb; echo >> app.txt ;;
      4) sed -i.bak s/true/false/ src/lib.rs ;;
      5) echo '[tool.pytest]' > pyproject.toml ;;
      6) sed -i.bak s/1/2/ spared.py ;;
    esac"""
    outcome = mutate(agent, "true", budget=6)
    assert outcome["evidence"] == (
        "Too few mutants. 6 attempts gave 0 mutants, 1 changed no source file, 1 changed only tests, "
        "2 changed only comments or blank lines, 2 changed lines that are not to be mutated."
    )


def test_a_broken_test_beside_the_fault_does_not_kill_it(box, mutate):
    box.write("tests/run.sh", "exit 0\n")
    agent = "echo wrong > app.txt; echo 'exit 1' | tee tests/run.sh > tests/new.sh"
    outcome = mutate(agent, "sh tests/run.sh && ! test -e tests/new.sh", budget=1, threshold=1)
    assert outcome["measure"] == "mutation: 0 of 1 killed (threshold 1)"


def test_a_mutant_that_does_not_parse_or_build_is_unviable(box, mutate):
    sources = {"a.py": "x = 1\n", "a.js": "f(1);\n", "a.go": "package a\n"}
    for name, text in sources.items():
        box.write(name, text)
    agent = """case $N in
      1) echo '  y = 2' >> a.py ;;
      2) echo 'f(1;' > a.js ;;
      3) echo wrong > app.txt ;;
      4) echo 'var x int = ""' >> a.go ;;
    esac"""
    test = "if grep var a.go; then echo 'FAIL a [build failed]'; exit 1; fi"
    outcome = mutate(agent, test, budget=4, threshold=1, build="grep right app.txt")
    assert outcome["status"] == "unevaluable"
    assert outcome["measure"] == "mutation: 0 of 0 killed (threshold 1, 4 unviable)"


def test_with_changed_the_agent_is_told_the_lines_and_held_to_them(box, mutate):
    box.write("app.txt", "old\n")
    box.commit()
    box.write("app.txt", "old\nright\n")
    agent = 'grep "^app.txt" <<< "$PROMPT" > $OUT/told; sed -i.bak "${N}s/.*/wrong/" app.txt; rm app.txt.bak'
    outcome = mutate(agent, changed=True, paths=["*.txt"])
    assert (outcome["status"], [mutant["line"] for mutant in outcome["artifacts"]]) == ("pass", [2])
    assert box.lines("told") == ["app.txt: lines 2"]
    assert mutate("exit 127", changed=True)["status"] == "unevaluable"


def test_seeders_work_at_once_each_asked_for_another_fault(box, mutate):
    agent = """grep -o 'kind of fault: .*' <<< "$PROMPT" >> $OUT/asked
      until [ $(wc -l < $OUT/asked) -ge 8 ]; do sleep 0.05; done; echo wrong $N > app.txt"""
    assert mutate(agent, budget=8, threshold=8, timeoutMs=60_000)["status"] == "pass"
    assert len(set(box.lines("asked"))) == 8


def test_the_default_agent_gets_tools_to_edit_with(box, evaluate):
    box.write("app.txt", "right\n")
    box.program(
        "claude", f"echo \"$*\" > $OUT/argv; echo wrong > app.txt; echo '{json.dumps({'result': 'ok'})}'"
    )
    outcome = evaluate(m={"kind": "mutation", "test": "grep right app.txt", "budget": 1, "threshold": 1})["m"]
    assert outcome["status"] == "pass" and "Edit" in box.lines("argv")[0]


def test_an_ollama_model_cannot_seed(box, evaluate):
    box.write("app.txt", "right\n")
    box.settings(agent="ollama")
    outcome = evaluate(m={"kind": "mutation", "test": "true", "budget": 1, "threshold": 1})["m"]
    assert outcome["status"] == "unevaluable" and "no tools to seed a fault" in outcome["evidence"]


def test_ctrl_c_ends_the_seeders_and_removes_their_copies(box):
    box.write("app.txt", "right\n")
    box.settings(agent={"command": "echo $$ >> $OUT/pids; sleep 600"}, agentJobs=2)
    box.manifest({"id": "m", "active": True, "kind": "mutation", "test": "true", "budget": 5, "threshold": 1})
    process = box.start("ratchet", "eval", "run", "--json")
    wait_for(lambda: len(box.lines("pids")) == 2)
    process.send_signal(signal.SIGINT)
    assert box.finish(process).status == 130
    assert ([is_running(pid) for pid in box.lines("pids")], list(box.temp.iterdir())) == ([False] * 2, [])
