import json
import shutil
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import command

from ratchet_tasks.store.baselines import load_baseline, promote
from ratchet_tasks.store.runs import Runs
from ratchet_tasks.suite.project import Project
from ratchet_tasks.verdict.baseline import condense
from ratchet_tasks.verdict.outcome import Clause, Outcome, Usage, Vote
from ratchet_tasks.verdict.run import CaseRecord, InvariantGate, Policy, Problem, Run, SetupRecord
from ratchet_tasks.verdict.scope import Scope

SAMPLES = Path(__file__).parent / "samples"
OLD_BASELINE, OLD_RUN = "20260301T101500250Z-0a1b2c", "20260302T081000900Z-3d4e5f"


def install(box, sample):
    shutil.copytree(SAMPLES / sample, box.root / ".ratchet/evals", dirs_exist_ok=True)
    return Project(box.root)


def within(part, whole):
    """`whole`, cut down to the keys of `part`."""
    if isinstance(part, dict):
        return {key: within(value, whole[key]) for key, value in part.items()}
    return [within(*pair) for pair in zip(part, whole, strict=True)] if isinstance(part, list) else whole


@pytest.mark.parametrize(("sample", "runs"), [("version-1", 1), ("typescript", 2)])
def test_stored_runs_open_whole(box, sample, runs):
    project = install(box, sample)
    assert len(box.run_files()) == runs
    for file in box.run_files():
        written, opened = json.loads(file.read_bytes()), msgspec.json.encode(Runs(project).load(file.stem))
        assert within(written, json.loads(opened)) == written


def test_a_version_1_baseline_opens_whole_without_its_run(box):
    project = install(box, "version-1")
    shutil.rmtree(project.runs)
    written = json.loads((SAMPLES / "version-1/baseline-cases.json").read_bytes())
    assert msgspec.to_builtins(load_baseline(project)) == written


def test_a_version_1_run_is_reported_as_it_was(box):
    install(box, "version-1")
    report = box.report()
    assert (report.status, report.json["diff"]["baselineRunId"]) == (0, report.json["runId"])
    assert list(report.json["scorecard"].values()) == [6, 4, 1, 0, 1, True]
    assert (report.cases["rounds"]["known"], report.cases["voids"]["manual"]) == (True, True)


def test_a_typescript_run_is_reported_beside_its_baseline(box):
    install(box, "typescript")
    report, written = box.report(), box.stored_run()
    assert (report.status, report.json["errors"]) == (1, [])
    assert report.json["diff"]["baselineRunId"] == OLD_BASELINE
    assert {entry["id"]: entry["failing"] for entry in report.json["contributors"]} == {
        "deterministic": ["features/till#browses"],
        "llm-judge": [],
        "invariants": ["tests-bite"],
        "regression": ["features/till#browses"],
    }
    assert report.json["invariants"] == written["invariantGate"]["outcomes"]
    assert report.cases["browses"]["artifacts"] == written["verdicts"]["features/till#browses"]["artifacts"]
    assert report.cases["polite"]["votes"] == written["verdicts"]["features/till#polite"]["votes"]


def test_a_typescript_run_can_be_recorded_and_promoted(box):
    install(box, "typescript")
    expected = box.stored_run()
    old = expected["verdicts"]["features/till#voids"]
    new = {"verdict": "pass", "reason": "", "source": "manual", "replaced": old}
    expected["verdicts"]["features/till#voids"] = new
    assert (
        box.eval("record", "--run", OLD_RUN, "--case", "features/till#voids", "--verdict", "pass").status == 0
    )
    assert box.stored_run() == expected
    assert box.eval("baseline", OLD_RUN, "--json").json == {"baseline": {"runId": OLD_RUN}}
    assert box.report(OLD_BASELINE).json["diff"]["fixedCases"] == ["features/till#browses"]


def test_a_new_run_is_gated_by_a_typescript_baseline(box):
    install(box, "typescript")
    box.cases(adds=command("echo 42; false", "contains:42"), browses=command("false"))
    run = box.run()
    assert (run.json["regressions"], run.json["diff"]["changedCases"]) == (["features/till#browses"], [])
    assert run.errors.startswith("features/till#adds: Its pass condition holds, but it exits 1")


def test_a_typescript_run_from_before_gates_has_them_all(box):
    install(box, "typescript")
    written = {key: value for key, value in box.stored_run().items() if key not in ("gate", "invariantGate")}
    box.write(box.run_files()[-1], written)
    report = box.report().json
    assert (len(report["contributors"]), report["invariantsEvaluated"]) == (4, False)


def test_half_an_emoji_that_javascript_stored_opens(box):
    install(box, "typescript")
    written = box.stored_run()
    written["verdicts"]["features/till#browses"]["reason"] = "cut \ud83d, whole \U0001f600, typed \\ud83d"
    box.write(box.run_files()[-1], written)
    assert box.report().cases["browses"]["reason"] == "cut \ufffd, whole \U0001f600, typed \\ud83d"


TEXT = st.text(max_size=12) | st.sampled_from(["\\ud83d", '"\n}\n', "\ufeff", "%b"])
CLAUSES = st.lists(st.builds(Clause, TEXT, st.booleans(), TEXT), max_size=2)
USAGE = st.builds(Usage, st.integers(0), st.none(), st.floats(0, 1e6))
VOTES = st.lists(st.builds(Vote, st.booleans(), CLAUSES, usage=st.none() | USAGE), max_size=2)
OUTCOMES = st.deferred(
    lambda: st.builds(
        Outcome,
        st.sampled_from(["pass", "fail", "skipped"]),
        TEXT,
        st.sampled_from(["judged", "manual"]),
        clauses=CLAUSES,
        votes=VOTES,
        logs=st.dictionaries(TEXT, TEXT, max_size=2),
        exit_code=st.none() | st.integers(-9, 255),
        duration_ms=st.none() | st.integers(0, 10**8),
        replaced=st.none() | OUTCOMES,
    )
)


@st.composite
def complete_runs(draw):
    verdicts = draw(st.dictionaries(TEXT, OUTCOMES, max_size=3))
    tags = st.none() | st.lists(TEXT, max_size=2)
    cases = [CaseRecord(name, draw(TEXT), name, name, [], tags=draw(tags)) for name in verdicts]
    details = {
        "policy": st.none() | st.builds(Policy, st.booleans(), st.booleans()),
        "invariant_gate": st.none() | st.builds(InvariantGate, st.just([]), st.lists(TEXT, max_size=2)),
        "errors": st.lists(st.builds(Problem, TEXT, TEXT), max_size=2),
        "setups": st.lists(st.builds(SetupRecord, TEXT, st.just("built")), max_size=1),
        "dirty": st.none() | st.booleans(),
    }
    return Run(OLD_RUN, "now", Scope("store"), cases, verdicts, 1, **draw(st.fixed_dictionaries(details)))


@settings(max_examples=50)
@given(complete_runs())
def test_a_run_and_its_baseline_come_back_from_the_store(run):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        runs = Runs(project)
        with runs.holding(run.run_id):
            runs.save(run)
        assert runs.load("latest") == run
        promote(project, "latest", force=False)
        runs.delete(run.run_id)
        assert load_baseline(project) == condense(run)
