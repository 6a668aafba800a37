import json
import shutil

import pytest
from support import command, scenario
from verdict.builders import BASELINE_ID, RUN_ID, case, run_of, unbound

from ratchet_tasks.store import documents
from ratchet_tasks.verdict.run import Shard
from ratchet_tasks.verdict.scope import Scope

POINTER, CASES = ".ratchet/evals/baseline.json", ".ratchet/evals/baseline-cases.json"
A, B = "features/till#a", "features/till#b"


def store(box, *cases, **keys):
    run = run_of(*cases, **keys)
    box.write(f".ratchet/evals/runs/{run.run_id}.json", documents.encode(run))


def promote_first(box, *cases, **keys):
    store(box, *cases, run_id=BASELINE_ID, **keys)
    assert box.eval("baseline", BASELINE_ID).status == 0
    return baseline_files(box)


def baseline_files(box):
    return {file.name: file.read_text() for file in box.root.glob(".ratchet/evals/*") if file.is_file()}


def test_promotion_writes_the_pointer_and_a_case_a_line(box):
    store(box, case("b", "fail"), case("a", "skipped", None))
    assert box.eval("baseline", "latest").stdout == (
        f"The baseline is run {RUN_ID} (2 cases, 1 failing).\nCommit {POINTER} and {CASES}.\n"
    )
    files = baseline_files(box)
    assert json.loads(files["baseline.json"]) == {"runId": RUN_ID}
    lines = [json.loads(line.rstrip(",")) for line in files["baseline-cases.json"].splitlines()[6:-2]]
    assert [(line["id"], line["verdict"]) for line in lines] == [(A, "skipped"), (B, "fail")]


@pytest.mark.parametrize(
    ("cases", "keys", "message"),
    [
        (
            [case("a"), unbound("b")],
            {},
            f"is incomplete, with 1 unjudged case: {B}. Bind them, skip them, or use `ratchet eval record`.",
        ),
        ([case("a")], {"interrupted": True}, "was interrupted, and is incomplete. Make a new run."),
        (
            [case("a")],
            {"shard": Shard(1, 2, "h")},
            "is a shard, and incomplete. Promote what `ratchet eval merge` makes.",
        ),
    ],
)
def test_not_even_force_promotes_a_partial_run(box, cases, keys, message):
    before = promote_first(box, case("a"))
    store(box, *cases, **keys)
    assert box.eval("baseline", "latest", "--force").refusal == f"Run {RUN_ID} {message}"
    assert baseline_files(box) == before


def test_dropping_cases_by_narrowing_takes_force(box):
    before = promote_first(box, case("a"), case("b"))
    store(box, case("a"), scope=Scope("store", cases=[A]))
    assert box.eval("baseline", "latest").refusal == (
        f"Run {RUN_ID} was narrowed, and promoting it would drop 1 case from the baseline: {B}. "
        "Promote a whole run, or add --force."
    )
    assert baseline_files(box) == before
    assert box.eval("baseline", "latest", "--force", "--json").json == {"baseline": {"runId": RUN_ID}}


@pytest.mark.parametrize(("folder", "status"), [("changes/tips", 2), ("changes/archive/tips", 0)])
def test_the_cases_of_a_change_may_be_dropped_once_it_is_archived(box, folder, status):
    promote_first(box, case("a"), case("b"), case("changes/tips/features/jar#tip"), scope=Scope("changes"))
    (box.root / ".ratchet" / folder).mkdir(parents=True)
    store(box, case("a"))
    assert box.eval("baseline", "latest").status == status


@pytest.mark.parametrize(
    ("content", "scope", "needs_force"),
    [
        ("<<<<<<<", Scope("store"), False),
        ("<<<<<<<", Scope("store", cases=[A]), True),
        ('{"formatVersion": 2}', Scope("store"), True),
    ],
)
def test_replacing_a_baseline_that_cannot_be_read(box, content, scope, needs_force):
    box.write(POINTER, {"runId": BASELINE_ID})
    box.write(CASES, content)
    store(box, case("a"), scope=scope)
    if needs_force:
        assert box.eval("baseline", "latest").refusal.endswith(f"run {RUN_ID} all the same, add --force.")
        assert baseline_files(box)["baseline-cases.json"] == content
    assert box.eval("baseline", "latest", *["--force"] * needs_force).status == 0
    assert box.report().json["diff"]["baselineRunId"] == RUN_ID


def test_a_promotion_that_the_disk_refuses_moves_neither_file(box):
    before = promote_first(box, case("a"))
    store(box, *(case(f"c{number}") for number in range(20)))
    assert box.call("bash", "-c", "ulimit -f 1; ratchet eval baseline latest").status == 2
    assert baseline_files(box) == before


def test_the_run_file_is_the_baseline_when_only_the_pointer_moved(box):
    promote_first(box, case("a"))
    store(box, case("a", "fail"))
    box.write(POINTER, {"runId": RUN_ID})
    assert box.report(BASELINE_ID).json["diff"]["fixedCases"] == [A]


def test_record_moves_the_baseline_only_at_the_next_promotion(box):
    promote_first(box, case("a", "fail"))
    store(box, case("a", "fail"))
    box.eval("record", "--run", BASELINE_ID, "--case", A, "--verdict", "pass")
    assert box.report().json["regressions"] == []
    box.eval("baseline", BASELINE_ID)
    assert box.report().json["regressions"] == [A]


def test_a_fresh_clone_has_the_baseline_and_no_runs(box):
    box.cases(a=command("grep 42 price.txt"))
    promoted = box.promote()
    box.commit()
    clone = box.root.with_name("clone")
    box.git("clone", "--quiet", ".", str(clone))
    shutil.rmtree(box.root)
    box.root = clone
    assert box.run_files() == []
    box.write(".ratchet/evals/fixtures/shop/price.txt", "41\n")
    diff = box.run().json["diff"]
    assert (diff["baselineRunId"], diff["regressions"]) == (promoted, [A])


def test_a_narrowed_run_is_compared_with_its_part_of_the_baseline(box):
    box.feature(scenario("a"), scenario("b"))
    box.feature(scenario("count"), file="stock")
    box.spec({"features/*": command("true")})
    box.promote()
    box.feature(scenario("a"))
    assert box.run("--path", "till.feature").json["diff"]["retiredCases"] == [B]
    assert "features/stock#count" in box.eval("baseline", "latest").refusal
