import signal

from judges.jurors import NO, YES, calls, judged_by, juror, panel
from support import by_model, command, is_running, wait_for


def meeting(size):
    """Waits until that many votes have begun."""
    return f"pwd >> $OUT/here; until [ $(wc -l < $OUT/here) -ge {size} ]; do sleep 0.02; done"


def test_votes_are_counted_by_the_quorum(box):
    box.cases(
        most=panel(YES, NO, YES),
        few=panel(NO, YES, NO),
        tie=panel(YES, NO),
        all=panel(YES, YES, quorum="unanimous"),
        none=panel(NO, NO, quorum="unanimous"),
        split=panel(YES, YES, NO, quorum="unanimous"),
    )
    run = box.run()
    assert {slug: (c["verdict"], [v["pass"] for v in c["votes"]]) for slug, c in run.cases.items()} == {
        "most": ("pass", [True, False, True]),
        "few": ("fail", [False, True, False]),
        "tie": ("unjudged", [True, False]),
        "all": ("pass", [True, True]),
        "none": ("fail", [False, False]),
        "split": ("unjudged", [True, True, False]),
    }
    assert run.errors.splitlines() == [
        "features/till#split: The jury reached no unanimous verdict: 2 of 3 votes passed.",
        "features/till#tie: The jury reached no majority verdict: 1 of 2 votes passed.",
    ]


def test_the_report_shows_the_evidence_and_the_tally(box):
    box.cases(a=panel(NO, YES, NO))
    printed = box.eval("run")
    assert printed.status == 1
    assert "it prints a receipt: no receipt" in printed.stdout
    assert "Jury: 1/3 passed" in printed.stdout


def test_a_binding_is_layered_over_the_projects_jury(box):
    box.settings(jury={"votes": 3, "quorum": "unanimous", "panel": {"families": [juror(YES), juror(NO)]}})
    box.cases(
        shared=by_model(),
        quorum=by_model(jury={"quorum": "majority"}),
        votes=by_model(jury={"votes": 1}),
        agent=judged_by(NO),
    )
    assert {slug: (c["verdict"], [v["pass"] for v in c["votes"]]) for slug, c in box.run().cases.items()} == {
        "shared": ("unjudged", [True, False, True]),
        "quorum": ("pass", [True, False, True]),
        "votes": ("pass", [True]),
        "agent": ("fail", [False, False, False]),
    }


def test_the_variable_overrides_every_agent(box):
    box.settings(agent="codex")
    box.env["RATCHET_EVAL_AGENT_CMD"] = YES
    box.cases(shared=by_model(), own=by_model(agent="ollama"), mixed=panel(NO, NO))
    assert box.run().verdicts == {"shared": "pass", "own": "pass", "mixed": "pass"}


def test_votes_of_all_cases_run_at_once_each_in_its_own_copy(box):
    script = f"echo $$ >> mark; {meeting(8)}; [ $(wc -l < mark) = 1 ] && {YES} || {NO}"
    binding = judged_by(script, jury={"votes": 4, "quorum": "unanimous"}, timeoutMs=30_000)
    box.cases(a=binding, b=binding)
    assert box.run("-j", "1").verdicts == {"a": "pass", "b": "pass"}
    assert len(set(box.lines("here"))) == 8
    assert [file.name for file in box.fixture.iterdir()] == ["price.txt"]


def test_agent_jobs_bounds_the_votes_at_work_and_each_starts_afresh(box):
    box.settings(agentJobs=2)
    script = (
        f"echo 1 >> $OUT/load; {meeting(2)}; sleep 0.1; echo -1 >> $OUT/load; "
        f"[ -e mark ] && {NO} || {YES}; touch mark"
    )
    binding = judged_by(script, jury={"votes": 3, "quorum": "unanimous"})
    box.cases(a=binding, b=binding)
    assert box.run("-j", "4").verdicts == {"a": "pass", "b": "pass"}
    load = list(map(int, box.lines("load")))
    assert max(sum(load[:end]) for end in range(len(load))) == 2


def test_the_votes_of_an_exclusive_case_take_turns(box):
    script = f"echo in >> $OUT/turns; sleep 0.1; echo out >> $OUT/turns; {YES}"
    box.cases(a=judged_by(script, jury={"votes": 3}, exclusive=True))
    assert box.run().verdicts == {"a": "pass"}
    assert box.lines("turns") == ["in", "out"] * 3


def test_a_failing_vote_is_not_cast_again(box):
    box.cases(no=judged_by(f"{meeting(2)}; {NO}"), prose=judged_by(f"{meeting(2)}; echo It all works."))
    assert box.run("-j", "2").verdicts == {"no": "fail", "prose": "fail"}
    assert calls(box) == ["no", "prose", "prose"]


def test_an_unclear_reply_is_shown_to_the_agent_and_its_second_answer_counts(box):
    def then(first, second):
        return judged_by(f"if grep -q 'first thoughts'; then {second}; else echo first thoughts; {first}; fi")

    chatty = f"{YES}; echo Files modified: no."
    box.cases(
        chatty=then(chatty, chatty),
        retracts=then(f"{YES}; echo I was wrong.", NO),
        mends=then("echo '[{'", YES),
        garbles=then(chatty, "echo Yes."),
        leaves=then(chatty, "exit 127"),
        no=then(f"{NO}; echo Or maybe it does.", YES),
    )
    run = box.run()
    failed = dict.fromkeys(("retracts", "garbles", "no"), "fail")
    assert run.verdicts == failed | {"chatty": "pass", "mends": "pass", "leaves": "unjudged"}
    assert calls(box) == sorted([*run.verdicts, *run.verdicts.keys() - {"no"}])
    transcript = (box.root / run.cases["retracts"]["votes"][0]["transcript"]).read_text()
    assert (transcript.count("\nREPLY\n"), transcript.count("I was wrong.")) == (2, 2)


def test_no_model_is_asked_after_a_failed_setup_or_capture(box):
    box.cases(setup=judged_by(YES, setup="exit 4"), capture=judged_by(YES, capture="echo jam >&2; exit 5"))
    run = box.run()
    assert (run.verdicts, calls(box)) == ({"setup": "fail", "capture": "fail"}, [])
    assert run.cases["capture"]["clauses"][0]["evidence"] == "the capture failed: exit 5\nstderr:\njam"


def test_an_outage_is_tried_three_times_and_is_never_a_regression(box):
    second_time = "mkdir $OUT/once 2>/dev/null && { touch mark; exit 1; }"
    outages = {
        "exits": "echo overloaded >&2; exit 1",
        "late": f"{YES}; echo overloaded >&2; exit 1",
        "silent": "true",
        "killed": f"{NO}; kill -9 $$",
        "missing": "no-such-agent",
        "floods": "head -c 34000000 /dev/zero",
        "recovers": f"{second_time}; [ -e mark ] && {NO} || {YES}",
    }
    box.settings(agentJobs=16)
    box.cases(**dict.fromkeys([*outages, "slow", "partly"], judged_by(YES)), plain=command("true"))
    box.promote()
    calls(box)
    box.cases(
        **{slug: judged_by(script) for slug, script in outages.items()},
        slow=by_model(agent={"command": "sleep 60"}, timeoutMs=100),
        partly=panel(NO, NO, "exit 127"),
        plain=command("true"),
    )
    run = box.run()
    assert (run.status, run.json["regressions"]) == (3, [])
    assert [slug for slug, verdict in run.verdicts.items() if verdict != "unjudged"] == ["plain", "recovers"]
    asked = calls(box)
    tries = {"exits": 3, "late": 3, "silent": 3, "killed": 3, "missing": 1, "floods": 1, "recovers": 2}
    assert {slug: asked.count(slug) for slug in outages} == tries
    errors = {error["subject"].partition("#")[2]: error["message"] for error in run.json["errors"]}
    lost = "The judge could not cast 1 of 1 votes: the agent command"
    assert errors["exits"] == f"{lost} gave no reply: exit 1\nstderr:\noverloaded"
    assert errors["silent"] == f"{lost} gave no reply: its answer is empty. exit 0"
    assert errors["slow"] == f"{lost} gave no reply: timed out after 100 ms"
    assert errors["floods"] == f"{lost} printed more than the limit of 32 MiB."
    assert errors["partly"].startswith("The judge could not cast 1 of 3 votes")


def test_ctrl_c_ends_the_agent_and_what_it_started(box):
    box.settings(agentJobs=1)
    box.cases(a=judged_by("sleep 300 & printf '%s\\n' $$ $! > $OUT/pids; wait", jury={"votes": 3}))
    running = box.start("ratchet", "eval", "run", "--json")
    wait_for(lambda: len(box.lines("pids")) == 2)
    running.send_signal(signal.SIGINT)
    run = box.finish(running)
    assert (run.status, run.verdicts, calls(box)) == (130, {"a": "unjudged"}, ["a"])
    assert not any(map(is_running, box.lines("pids")))
    assert list(box.temp.iterdir()) == []
