import shutil
import signal

from judges.jurors import COUNT, NO, YES, answer, calls, judged_by, juror, panel, printing
from support import by_model, command, scenario, wait_for

UNLESS_DOWN = f"[ -e $OUT/down ] && exit 127; {YES}"


def resume(box):
    calls(box)
    return box.run("--resume", "latest")


def test_finished_votes_are_kept_and_the_rest_is_judged(box):
    box.cases(
        passed=judged_by(YES),
        failed=judged_by(NO),
        lost=judged_by(UNLESS_DOWN),
        partly=panel(YES, UNLESS_DOWN, YES),
        tie=panel(YES, NO),
        check=command(COUNT),
    )
    (box.out / "down").touch()
    first = box.run().json["runId"]
    (box.out / "down").unlink()
    run = resume(box)
    assert calls(box) == ["check", "lost", "partly", "tie", "tie"]
    assert {slug: (case["verdict"], case.get("reusedFrom")) for slug, case in run.cases.items()} == {
        "passed": ("pass", first),
        "failed": ("fail", first),
        "lost": ("pass", None),
        "partly": ("pass", None),
        "tie": ("unjudged", None),
        "check": ("pass", None),
    }
    shutil.rmtree(box.root / ".ratchet/evals/runs" / first)
    votes = [vote for slug in ("passed", "partly") for vote in run.cases[slug]["votes"]]
    assert [(v["seat"], answer() in (box.root / v["transcript"]).read_text()) for v in votes] == [
        (seat, True) for seat in (1, 1, 2, 3)
    ]
    assert resume(box).cases["passed"]["reusedFrom"] == first


def test_a_case_whose_inputs_changed_is_judged_again(box):
    box.write(".ratchet/evals/fixtures/other/price.txt", "1")
    box.write("till.py", "old")
    box.env["FLAVOUR"] = "old"
    bindings = {
        "same": judged_by(YES),
        "steps": judged_by(YES),
        "binding": judged_by(YES, jury={"votes": 2}),
        "fixture": judged_by(YES, fixture="other"),
        "included": judged_by(YES, include=["till.py"]),
        "setup": judged_by(YES, setup='echo "$FLAVOUR" > made'),
    }
    box.cases(**bindings)
    box.commit()
    box.run()
    box.cases(**bindings | {"binding": judged_by(YES, success="It subtracts.")})
    box.feature(*(scenario(s).replace("I pay", "I haggle" if s == "steps" else "I pay") for s in bindings))
    box.write(".ratchet/evals/fixtures/other/price.txt", "2")
    box.write("till.py", "new")
    box.env["FLAVOUR"] = "new"
    run = resume(box)
    assert calls(box) == ["binding", "fixture", "included", "setup", "steps"]
    (vote,) = run.cases["binding"]["votes"]
    assert [file.name for file in (box.root / vote["transcript"]).parent.iterdir()] == ["vote-1.txt"]


def test_another_agent_or_a_longer_limit_finishes_the_run(box):
    box.cases(done=by_model(), lost=by_model())
    box.settings(agent=juror(f'[ "$RATCHET_SCENARIO" = lost ] && exit 127; {YES}'))
    box.run()
    box.settings(agent=juror(YES), timeoutMs=900_000)
    assert (resume(box).status, calls(box)) == (0, ["lost"])


def test_kept_votes_are_counted_by_todays_jury(box):
    box.cases(a=by_model())
    jury = {"panel": {"families": [juror(YES), juror(YES), juror(NO)]}}
    box.settings(jury=jury | {"votes": 1})
    box.run()
    box.settings(jury=jury)
    assert (resume(box).verdicts, calls(box)) == ({"a": "pass"}, ["a", "a"])
    box.settings(jury=jury | {"quorum": "unanimous"})
    assert (resume(box).verdicts, calls(box)) == ({"a": "unjudged"}, ["a", "a", "a"])
    box.settings(jury=jury)
    run = resume(box)
    assert (run.status, run.verdicts, calls(box)) == (0, {"a": "pass"}, [])


def test_only_a_models_votes_are_kept(box):
    box.cases(manual=judged_by(NO), capture=judged_by(YES, capture="test -e $OUT/up"))
    box.run()
    box.eval("record", "--run", "latest", "--case", "features/till#manual", "--verdict", "pass")
    (box.out / "up").touch()
    assert resume(box).verdicts == {"manual": "fail", "capture": "pass"}


def test_votes_that_finished_before_ctrl_c_are_kept(box):
    waits = f"[ -e $OUT/up ] || {{ touch $OUT/waiting; sleep 300; }}; {YES}"
    box.cases(a=panel(YES, waits, YES) | {"exclusive": True})
    running = box.start("ratchet", "eval", "run", "--json")
    wait_for((box.out / "waiting").exists)
    running.send_signal(signal.SIGINT)
    stopped = box.finish(running)
    assert (stopped.status, stopped.verdicts) == (130, {"a": "unjudged"})
    (box.out / "up").touch()
    assert (resume(box).status, calls(box)) == (0, ["a", "a"])


def test_a_resumed_run_that_never_gets_to_a_case_loses_none_of_its_votes(box):
    setup = "[ ! -e $OUT/slow ] || { touch $OUT/waiting; sleep 300; }"
    box.cases(a=judged_by(YES, setup=setup), b=panel(YES, UNLESS_DOWN), c=command("true"))
    (box.out / "down").touch()
    first = box.run().json["runId"]
    (box.out / "down").rename(box.out / "slow")
    assert box.run("--resume", "latest", "--case", "features/till#c").verdicts == {"c": "pass"}
    running = box.start("ratchet", "eval", "run", "--json", "--resume", "latest", "--case", "*#a", "--fresh")
    wait_for((box.out / "waiting").exists)
    running.send_signal(signal.SIGINT)
    assert box.finish(running).verdicts == {"a": "unjudged"}
    for name in ("slow", "waiting"):
        (box.out / name).unlink()
    run = resume(box)
    assert (run.status, calls(box), run.cases["a"]["reusedFrom"]) == (0, ["b"], first)
    for stored in (box.root / ".ratchet/evals/runs").glob(f"{first}*.json"):
        stored.unlink()
    assert (resume(box).status, calls(box)) == (0, [])


def test_a_run_reports_only_the_cost_that_it_paid(box):
    box.program("claude", printing({"type": "result", "result": answer(), "total_cost_usd": 0.25}))
    box.cases(whole=by_model(), partly=by_model(jury={"panel": {"families": ["claude", juror(UNLESS_DOWN)]}}))
    (box.out / "down").touch()
    assert box.run().json["usage"] == {"costUsd": 0.5}
    (box.out / "down").unlink()
    run = resume(box)
    assert (run.status, run.json.get("usage")) == (0, None)


def test_without_resume_only_a_hermetic_pass_of_the_same_jury_is_reused(box):
    box.cases(usual=by_model(), hermetic=by_model(hermetic=True))
    box.settings(agent=juror(YES))
    box.run()
    calls(box)
    assert (box.run().status, calls(box)) == (0, ["usual"])
    box.settings(agent=juror(NO))
    assert box.run().verdicts == {"usual": "fail", "hermetic": "fail"}


def test_an_unknown_run_is_refused(box):
    box.cases(a=judged_by(YES))
    assert "nonesuch" in box.run("--resume", "nonesuch").refusal
    assert calls(box) == []


def test_a_new_api_key_rebuilds_the_setup_and_discards_no_vote(box):
    box.cases(a=judged_by(YES, setup="echo $RANDOM $$ > built"))
    first = box.run().json["runId"]
    box.env["MODEL_API_KEY"] = "invented-4c7e"
    run = resume(box)
    assert (run.json["setups"][0]["reason"], run.cases["a"]["reusedFrom"]) == (
        "$MODEL_API_KEY changed",
        first,
    )
