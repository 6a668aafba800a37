"""The manifest, the stored result, and the `deterministic` kind."""

import signal

import pytest
from support import command, is_running, wait_for

MANIFEST = ".ratchet/evals/invariants.yaml"


def check(run, condition="exit-zero", **keys):
    return {"kind": "deterministic", "check": {"run": run, "pass": condition}} | keys


def entry(name, run="echo ran >> $OUT/ran", active=True):
    return {"id": name, "active": active} | check(run)


def test_each_check_gets_the_status_of_its_pass_condition(evaluate):
    outcomes = evaluate(
        exits=check("true"),
        fails=check("echo broken >&2; exit 4"),
        prints=check("echo 3 passed", "regex:\\d passed"),
        silent=check("true", "contains:passed"),
        hangs=check("sleep 600", timeoutMs=200),
    )
    assert {name: outcome["status"] for name, outcome in outcomes.items()} == {
        "exits": "pass",
        "fails": "fail",
        "prints": "pass",
        "silent": "fail",
        "hangs": "fail",
    }
    assert outcomes["fails"]["evidence"].endswith("exit 4\nstderr:\nbroken")
    assert "timed out after 200 ms" in outcomes["hangs"]["evidence"]


def test_checks_take_turns_in_the_project_root_in_the_manifests_order(box):
    turn = "echo {0} $PWD >> $OUT/turns; sleep 0.1; echo {0} done >> $OUT/turns"
    box.manifest(entry("z", turn.format("z")), entry("a", turn.format("a")))
    assert box.run("-j", "4", cwd=box.fixture).status == 0
    assert box.lines("turns") == [f"z {box.root}", "z done", f"a {box.root}", "a done"]


def test_a_violation_fails_the_run_and_report_evaluates_nothing(box):
    box.manifest(entry("tidy", "echo ran >> $OUT/ran; false"))
    run = box.run()
    box.manifest(entry("tidy"))
    report = box.report()
    assert (run.status, report.status, box.lines("ran")) == (1, 1, ["ran"])
    assert report.json["invariants"] == run.json["invariants"]
    assert box.stored_run()["invariantGate"] == {"outcomes": run.json["invariants"], "failing": ["tidy"]}


def test_an_inert_entry_of_any_kind_never_runs(box):
    note = "echo ran >> $OUT/ran; false"
    box.manifest(
        entry("check", note, active=False),
        {"id": "s", "active": False, "kind": "snapshot", "golden": "absent", "produce": {"run": note}},
        {"id": "c", "active": False, "kind": "monotonic", "measure": "unknown"},
        {"id": "m", "active": False, "kind": "mutation", "test": note, "budget": 1, "threshold": 1},
    )
    run = box.run()
    assert (run.status, run.json["invariants"], box.lines("ran")) == (0, [], [])


def test_a_disabled_gate_runs_nothing_and_the_report_says_so(box):
    box.manifest(entry("tidy", "echo ran >> $OUT/ran; false"))
    assert (box.run("--no-invariants").status, box.lines("ran")) == (0, [])
    assert box.report().json["invariantsEvaluated"] is False
    assert "Invariants: not evaluated" in box.eval("report", "--run", "latest").stdout


@pytest.mark.parametrize("content", ["", "# none yet\n", "invariants: []\n"])
def test_an_empty_manifest_holds(box, content):
    box.write(MANIFEST, content)
    run = box.run()
    assert (run.status, run.json["invariants"]) == (0, [])


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("invariants:\n  - {id: a", MANIFEST),
        ({"invarients": [entry("a")]}, "invariants"),
        ({"invariants": [entry("a"), entry("a")]}, "'a' is used twice"),
        ({"invariants": [entry("a"), {"id": "b"} | check("true")]}, "active"),
        ({"invariants": [entry("a"), entry("b", active=False) | {"kind": "snapshots"}]}, "snapshot"),
        ([entry("a")], MANIFEST),
    ],
    ids=["syntax", "top-key", "id-twice", "no-active", "inert-kind", "bare-list"],
)
def test_a_faulty_manifest_fails_the_run_and_none_of_it_runs(box, content, named):
    box.write(MANIFEST, content)
    run = box.run()
    assert (run.status, run.verdicts, box.lines("ran")) == (1, {"a": "pass"}, [])
    assert named in run.json["invariantLoadError"]
    assert box.stored_run()["invariantGate"]["loadError"] == run.json["invariantLoadError"]


def test_secrets_are_masked_in_the_evidence_and_the_log(box, evaluate):
    box.env["DEPLOY_TOKEN"] = "hunter2hunter2"
    outcome = evaluate(leak=check("echo $DEPLOY_TOKEN; false"))["leak"]
    (log,) = box.root.glob(".ratchet/evals/runs/*/artifacts/invariants/leak/stdout.log")
    assert (outcome["evidence"].splitlines()[-1], log.read_text()) == ("***", "***\n")


def test_each_invariant_is_a_doit_task(box):
    box.write("dodo.py", "from ratchet_tasks import DOIT_CONFIG, task_eval\n")
    box.manifest(entry("good"), entry("bad", "false"))
    assert box.call("doit", "invariant:good").status == 0
    assert box.call("doit", "invariant:bad").status == 1
    assert box.lines("ran") == ["ran"]


def test_a_command_that_starts_a_run_does_not_recurse(evaluate):
    outcome = evaluate(again=check('DEPTH=x$DEPTH; export DEPTH; [ "$DEPTH" = xxx ] || ratchet eval run'))[
        "again"
    ]
    assert outcome["status"] == "fail"
    assert "Its own command started this run. Give that command --no-invariants." in outcome["evidence"]


def test_an_interrupted_invariant_is_ended_and_never_green(box):
    box.manifest(entry("quick", "true"), entry("slow", "echo $$ > $OUT/pid; sleep 600"))
    process = box.start("ratchet", "eval", "run", "--json")
    (pid,) = wait_for(lambda: box.lines("pid"))
    process.send_signal(signal.SIGINT)
    assert (box.finish(process).status, box.report().status, is_running(pid)) == (130, 3, False)


def test_an_invariant_that_starts_to_exit_non_zero_is_not_green(box):
    box.cases(a=command("true"))
    check = {"run": "echo 3 passed; test ! -e $OUT/broken", "pass": "contains:passed"}
    box.manifest({"id": "tests", "kind": "deterministic", "active": True, "check": check})
    box.promote()
    (box.out / "broken").touch()
    ran = box.run()
    assert (ran.status, [error["subject"] for error in ran.json["errors"]]) == (3, ["invariant:tests"])
    assert ran.json["warnings"] == ["Invariant 'tests' passed on its output, although its check exited 1."]
    box.promote()
    assert box.run().status == 0
