import json

import pytest
from support import command
from verdict.builders import RUN_ID, case, run_of, unbound

from ratchet_tasks.store import documents
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal


def store(box, *cases):
    return box.write(f".ratchet/evals/runs/{RUN_ID}.json", documents.encode(run_of(*cases)))


def words(slug, verdict, *more):
    return ["record", "--run", "latest", "--case", f"features/till#{slug}", "--verdict", verdict, *more]


def test_what_record_prints(box):
    store(box, unbound("a"))
    assert box.eval(*words("a", "pass", "--json")).json == {
        "runId": RUN_ID,
        "caseId": "features/till#a",
        "verdict": "pass",
        "source": "manual",
    }
    assert box.eval(*words("a", "unjudged")).stdout == (
        f"Recorded 'unjudged' for features/till#a in run {RUN_ID}.\n"
    )


def test_replaced_verdicts_and_unknown_keys_are_kept(box):
    file = store(box, case("a"), case("b"))
    expected = box.stored_run() | {"x-ticket": {"number": 10**30}}
    for part in (expected["scope"], expected["cases"][0], *expected["verdicts"].values()):
        part["x-note"] = "café"
    box.write(file, expected)
    for verdict, evidence in [("fail", " no receipt\n"), ("pass", "")]:
        assert box.eval(*words("a", verdict, "--evidence", evidence)).status == 0
        old = expected["verdicts"]["features/till#a"]
        new = {"verdict": verdict, "reason": evidence.strip(), "source": "manual", "replaced": old}
        expected["verdicts"]["features/till#a"] = new
    assert box.stored_run() == expected


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (words("a", "fail"), "A 'fail' verdict needs --evidence that says what you saw."),
        (
            words("a", "fail", "--evidence", " \n"),
            "A 'fail' verdict needs --evidence that says what you saw.",
        ),
        (
            words("aa", "pass"),
            f"Case 'features/till#aa' is not part of run {RUN_ID}. Did you mean 'features/till#a'?",
        ),
        (words("a", "skipped"), "argument --verdict: invalid choice: "),
        (words("a", "pass")[:-2], "the following arguments are required: --verdict."),
        (words("a", "pass", "--case", "features/till#a"), "--case is given twice, and takes one value."),
        ([word.replace("latest", "last") for word in words("a", "pass")], "Run 'last' not found"),
    ],
)
def test_a_refused_record_changes_nothing(box, typed, message):
    file = store(box, case("a"))
    before = file.read_bytes()
    assert box.eval(*typed).refusal.startswith(message)
    assert (file.read_bytes(), list(file.parent.iterdir())) == (before, [file])


def test_records_made_at_once_are_all_kept(box):
    slugs = [f"c{number}" for number in range(8)]
    store(box, *map(unbound, slugs))
    calls = [box.start("ratchet", "eval", *words(slug, "pass")) for slug in slugs]
    assert [box.finish(call).status for call in calls] == [0] * 8
    assert box.report().verdicts == dict.fromkeys(slugs, "pass")


def test_only_one_holder_may_change_a_run(box):
    runs = Runs(Project(box.root))
    refused = pytest.raises(Refusal, match=f"^Run {RUN_ID} is still going on")
    with runs.holding(RUN_ID), refused, runs.holding(RUN_ID, patience=0):
        pass


def test_a_record_that_the_disk_refuses_leaves_the_run_whole(box):
    file = store(box, *(case(f"c{number}") for number in range(20)))
    before = file.read_bytes()
    full = box.call("bash", "-c", 'ulimit -f 1; ratchet eval "$@"', "-", *words("c0", "unjudged"))
    assert full.refusal.endswith(f"{RUN_ID}.json: File too large")
    assert (file.read_bytes(), list(file.parent.glob(".*.tmp"))) == (before, [])


def test_evidence_is_masked(box):
    file = store(box, case("a"))
    box.env["TILL_TOKEN"] = "not-a-real-one"
    box.eval(*words("a", "fail", "--evidence", "\x1b[31mit printed not-a-real-one"))
    assert json.loads(file.read_text())["verdicts"]["features/till#a"]["reason"] == "it printed ***"


def test_recording_clears_an_error_and_a_recorded_fail_fails_the_run(box):
    box.cases(good=command("true"), invalid=command("true", "regex:("), loose=None)
    assert box.run().status == 3
    box.eval(*words("invalid", "pass"))
    assert box.report().status == 0
    box.eval(*words("loose", "fail", "--evidence", "no receipt"))
    report = box.report()
    assert (report.status, report.json["contributors"][-1]) == (
        1,
        {"id": "manual", "status": "fail", "failing": ["features/till#loose"]},
    )
