import re
import signal

import pytest
from support import by_model, command, scenario, wait_for

A, B = "features/till#a", "features/till#b"
NOTES_ITSELF = command('echo "$RATCHET_SCENARIO" >> $OUT/ran')


def test_the_json_of_a_run_and_of_its_report(box):
    box.cases(a=command("true"), b=command("false"), c=None)
    commit = box.commit()
    run = box.run()
    document = run.json
    assert (run.status, document["status"], document["overall"]) == (1, "fail", "fail")
    assert re.fullmatch(r"\d{8}T\d{9}Z-[0-9a-f]{6}", document["runId"])
    assert " ".join(sorted(document)) == (
        "cases commit contributors createdAt diff dirty durationMs errors failing gate invariants "
        "invariantsEvaluated overall policy regressions runId scope scorecard setups status unjudgedCases "
        "warnings"
    )
    assert (document["commit"], document["dirty"], document["unjudgedCases"]) == (
        commit,
        False,
        [A[:-1] + "c"],
    )
    assert document["scorecard"] == {
        "total": 3,
        "pass": 1,
        "fail": 1,
        "unjudged": 1,
        "skipped": 0,
        "complete": False,
    }
    assert document["contributors"] == [
        {"id": "deterministic", "status": "fail", "failing": [B]},
        *(
            {"id": name, "status": "pass", "failing": []}
            for name in ("llm-judge", "invariants", "regression")
        ),
    ]
    lists = ["regressions", "newCases", "retiredCases", "skippedRegressions", "changedCases", "fixedCases"]
    assert document["diff"] == {"baselineRunId": None} | {name: [] for name in lists}
    clauses = [{"clause": "exit-zero", "pass": True, "evidence": "check passed (exit-zero)"}]
    assert [run.cases["a"][key] for key in ("id", "scenario", "source", "rubric", "clauses", "votes")] == [
        *(A, "a", "features/till.feature", ["exit-zero"]),
        *(clauses, [{"pass": True, "clauses": clauses}]),
    ]
    assert run.cases["c"]["reason"] == "No eval-spec binding for this case"
    report = box.report(document["runId"])
    assert (report.status, report.json) == (1, document)
    assert (box.stored_run()["formatVersion"], box.git("status", "--porcelain")) == (1, "")


def test_the_json_of_set(box):
    box.feature(scenario("b"), scenario("a", "@holdout"))
    box.spec({A: by_model()})
    listed = box.eval("set", "--json").json
    assert (listed["scope"], listed["count"]) == ({"kind": "store"}, 2)
    assert [(c["id"], c["binding"], c["holdout"]) for c in listed["cases"]] == [
        (A, "llm-judge", True),
        (B, "unbound", False),
    ]
    assert f"{A} [holdout]\n" in box.eval("set").stdout


def test_report_runs_nothing_again(box):
    box.cases(a=NOTES_ITSELF)
    box.manifest(
        {"id": "tidy", "kind": "deterministic", "active": True, "check": {"run": "echo x >> $OUT/ran"}}
    )
    box.run()
    box.manifest({"id": "tidy", "kind": "deterministic", "active": True, "check": {"run": "false"}})
    assert (box.report().status, box.lines("ran")) == (0, ["a", "x"])


def test_a_broken_manifest_fails_the_run_unless_invariants_are_off(box):
    box.cases(a=command("true"))
    box.write(".ratchet/evals/invariants.yaml", "invariants: 3")
    run = box.run()
    assert run.status == 1
    assert run.json["invariantLoadError"].startswith(".ratchet/evals/invariants.yaml:1: ")
    assert box.run("--no-invariants").json["invariantsEvaluated"] is False
    shown = box.eval("report", "latest")
    assert (shown.status, "Invariants: not evaluated" in shown.stdout) == (0, True)


@pytest.mark.parametrize(
    ("flags", "gate", "ran"),
    [
        ("", "deterministic llm-judge regression", ["a"]),
        ("--gate regression,invariants", "invariants regression", []),
        ("--only invariants,deterministic", "deterministic", ["a"]),
        ("--no-llm-judge", "deterministic regression", ["a"]),
        ("--judge llm-judge", "llm-judge regression", []),
    ],
)
def test_the_gate_is_stored_and_decides_what_runs(box, flags, gate, ran):
    box.cases(a=NOTES_ITSELF)
    box.settings(gate={"invariants": False})
    contributors = [entry["id"] for entry in box.run(*flags.split()).json["contributors"]]
    assert (box.stored_run()["gate"], contributors, box.lines("ran")) == (gate.split(), gate.split(), ran)


def test_skipped_cases_are_counted_and_run_only_on_request(box):
    box.feature(scenario("a", "@skip"), scenario("b"), scenario("c"))
    box.spec({f"features/till#{slug}": NOTES_ITSELF for slug in "abc"})
    box.settings(skip=["*#b"])
    box.promote("--include-skipped")
    run = box.run()
    assert (run.status, sorted(box.lines("ran"))) == (0, ["a", "b", "c", "c"])
    assert [entry.get("skip") for entry in run.cases.values()] == [
        {"source": "tag", "detail": "features/till.feature"},
        {"source": "config", "detail": "*#b"},
        None,
    ]
    assert run.json["warnings"] == [
        f"Case '{i}' was 'pass' in the baseline and is now skipped." for i in (A, B)
    ]
    assert box.eval("baseline", "latest").status == 0


@pytest.mark.parametrize(
    ("flags", "slugs"),
    [
        (["--changes"], "tip count a b"),
        (["--change", "tips"], "tip"),
        (["--path", "stock", "--no-holdout"], "count"),
        (["--holdout"], "b"),
        (["--tags", "@fast and not @holdout"], "a"),
        (["--case", "*#a", "--case", "features/stock/*"], "count a"),
        (["--case", "changes/tips/features/jar#tip"], "tip"),
    ],
)
def test_set_and_run_take_the_same_cases(box, flags, slugs):
    box.feature(scenario("a", "@fast"), scenario("b", "@fast @holdout"))
    box.feature(scenario("count"), file="stock/shelf")
    box.feature(scenario("tip"), file="../changes/tips/features/jar")
    box.feature(scenario("old"), file="../changes/archive/features/jar")
    box.spec({"*": command("true")})
    assert list(box.eval("set", "--json", *flags).cases) == list(box.run(*flags).cases) == slugs.split()


def test_failed_takes_the_failures_and_errors_of_the_latest_run(box):
    box.cases(a=command("true"), b=command("false"), c=command("true", "regex:("), d=None)
    box.run()
    box.cases(a=command("true"), b=command("true"), c=command("true"), d=None)
    again = box.run("--failed")
    assert again.verdicts == {"b": "pass", "c": "pass"}
    assert box.run("--failed").refusal == (
        f"--failed: no case failed or had an error in the latest run, {again.json['runId']}."
    )


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_an_interrupted_run_is_the_latest_and_incomplete(box, sent, status):
    box.cases(a=command("while test -e $OUT/wait; do echo on > $OUT/began; sleep 0.02; done"))
    assert box.run().status == 0
    (box.out / "wait").touch()
    running = box.start("ratchet", "eval", "run")
    try:
        wait_for(lambda: box.lines("began"))
        running.send_signal(sent)
        assert running.wait(60) == status
    finally:
        (box.out / "wait").unlink()
        box.finish(running)
    report = box.report()
    assert (report.status, report.errors) == (3, "run: The run was interrupted, or is still going on.")
    assert "was interrupted" in box.eval("baseline", "latest").refusal
