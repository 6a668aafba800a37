import pytest
from support import command, wait_for
from verdict.builders import case, manual, run_of

from ratchet_tasks.store import documents

IDS = [f"2020010{day}T000000000Z-00000{day}" for day in range(1, 7)]


def store(box, run_id, *cases, **keys):
    box.write(f".ratchet/evals/runs/{run_id}/artifacts/stdout.log", "output")
    box.write(f".ratchet/evals/runs/{run_id}.json", documents.encode(run_of(*cases, run_id=run_id, **keys)))


@pytest.fixture
def history(box):
    store(box, IDS[0], case("a", duration_ms=12), commit="0123456789ab", dirty=False, duration_ms=1500)
    store(box, IDS[1], manual("a", "fail"), commit="abcdef012345", dirty=True)
    store(box, IDS[2], case("b"), interrupted=True)
    box.write(".ratchet/evals/baseline.json", {"runId": IDS[0]})
    return box


def test_runs_are_listed_newest_first(history):
    passed, failed = (f"1 case: {n} pass, {1 - n} fail, 0 unjudged, 0 skipped" for n in (1, 0))
    assert history.eval("runs").stdout.splitlines() == [
        f"{IDS[2]}  -          incomplete  {passed}           [interrupted]",
        f"{IDS[1]}  abcdef01+  fail        {failed}",
        f"{IDS[0]}  01234567   pass        {passed} in 1.5 s  [baseline]",
    ]


def test_runs_as_json(history):
    assert history.eval("runs", "--json", "--limit", "0", "--case", "features/till#a").json["runs"][-1] == {
        "runId": IDS[0],
        "createdAt": "2030-01-02T03:04:05.006Z",
        "commit": "0123456789ab",
        "dirty": False,
        "status": "pass",
        "scorecard": {"total": 1, "pass": 1, "fail": 0, "unjudged": 0, "skipped": 0, "complete": True},
        "durationMs": 1500,
        "baseline": True,
        "narrowed": False,
        "case": {"id": "features/till#a", "verdict": "pass", "durationMs": 12},
    }


def test_one_case_over_time(history):
    assert history.eval("runs", "--case", "features/till#a", "--limit", "9" * 30).stdout.splitlines() == [
        f"{IDS[2]}  2030-01-02 03:04 UTC  -          not in scope  -      [interrupted]",
        f"{IDS[1]}  2030-01-02 03:04 UTC  abcdef01+  fail          -      [manual]",
        f"{IDS[0]}  2030-01-02 03:04 UTC  01234567   pass          12 ms  [baseline]",
    ]
    assert history.eval("runs", "--case", "features/till#aa").refusal == (
        "No listed run has the case 'features/till#aa'. Did you mean 'features/till#a'?"
    )


def test_a_limit_says_what_it_left_out(history):
    lines = history.eval("runs", "--limit", "1").stdout.splitlines()
    assert lines[1:] == ["and 2 older runs; --limit 0 lists them all"]


def test_a_broken_run_is_listed_beside_the_others(history):
    history.write(f".ratchet/evals/runs/{IDS[1]}.json", "{")
    assert ["error" in row for row in history.eval("runs", "--json").json["runs"]] == [False, True, False]


def test_without_runs(box):
    assert box.eval("runs").stdout == "No runs yet.\n"
    assert box.eval("prune", "--keep", "0").stdout == "Removed 0 runs.\n"
    assert box.report().refusal == (
        "Run 'latest' not found in .ratchet/evals/runs. There is none yet: `ratchet eval run`."
    )


def test_prune_spares_the_newest_the_baseline_manual_verdicts_and_what_it_cannot_read(history):
    for run_id in IDS[3:]:
        store(history, run_id, case("a"))
    history.write(f".ratchet/evals/runs/{IDS[3]}.json", {"formatVersion": 2})
    assert history.eval("prune", "--keep", "7", "--json").json == {"removed": []}
    assert history.eval("prune", "--keep", "1", "--json").json == {"removed": [IDS[2], IDS[4]]}
    left = sorted(path.name for path in history.root.glob(".ratchet/evals/runs/2*"))
    assert left == [name for at in (0, 1, 3, 5) for name in (IDS[at], f"{IDS[at]}.json")]


def test_prune_removes_nothing_while_it_cannot_tell_the_baseline(history):
    history.write(".ratchet/evals/baseline.json", "<<<<<<<")
    assert history.eval("prune", "--keep", "0").refusal.startswith(".ratchet/evals/baseline.json:1: ")
    assert len(history.run_files()) == 3


def test_prune_spares_a_run_that_is_going_on(box):
    box.cases(a=command("echo on > $OUT/began; until test -e $OUT/go; do sleep 0.02; done"))
    running = box.start("ratchet", "eval", "run", "--json")
    try:
        wait_for(lambda: box.lines("began"))
        assert box.eval("prune", "--keep", "0", "--json").json == {"removed": []}
    finally:
        (box.out / "go").touch()
        assert box.finish(running).status == 0


def test_a_failures_history_skips_what_says_nothing_and_what_came_later(box):
    vouched = manual("a", "pass", replaced=case("a", "fail")[1])
    for run_id, outcome in zip(
        IDS, [case("a"), vouched, case("a", "skipped"), case("a"), case("a", "fail"), case("a")], strict=True
    ):
        store(box, run_id, outcome)
    box.write(f".ratchet/evals/runs/{IDS[3]}.json", "{")
    streaks = box.report(IDS[4]).cases["a"]["history"]
    assert [(s["verdict"], s["runs"], s["first"]["runId"], s["last"]["runId"]) for s in streaks] == [
        ("fail", 2, IDS[1], IDS[4]),
        ("pass", 1, IDS[0], IDS[0]),
    ]
