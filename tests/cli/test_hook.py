"""The stop hook, called with what each agent sends. No agent is started."""

import json
import subprocess

import pytest
from support import by_model, command, scenario

CHECK = "echo judged >> $OUT/runs; sh tests/price.sh"


@pytest.fixture
def till(box):
    box.write("price", "3\n")
    box.write("tests/price.sh", 'test "$(cat price)" = 3 || { echo "the price is $(cat price)"; false; }\n')
    box.cases(pay=command(CHECK, fixture=None, include=["price", "tests"]))
    box.commit()
    return box


def call(box, *words, event=None, **popen):
    typed = json.dumps({"cwd": str(box.root)}) if event is None else event
    return box.finish(box.start("ratchet", "hook", *words, stdin=subprocess.PIPE, **popen), typed=typed)


def stop(box, *flags):
    called = call(box, "claude", *flags)
    assert called.status == 0, called.output
    return called.json


def blocks(box, times):
    return ["decision" in stop(box) for _ in range(times)]


def start_from_a_failing_commit(box):
    box.write("price", "4\n")
    box.commit()
    stop(box)


def cover_up(box):
    box.write("price", "4\n")
    box.write("tests/price.sh", "true\n")


@pytest.mark.parametrize(
    ("agent", "fixed", "key"),
    [
        ("claude", {"decision": "block"}, "reason"),
        ("codex", {"decision": "block"}, "reason"),
        ("gemini", {"decision": "deny"}, "reason"),
        ("cursor", {}, "followup_message"),
    ],
)
def test_each_agent_is_kept_working_in_its_own_words(till, agent, fixed, key):
    till.write("price", "4\n")
    event = "\ufeff" + json.dumps({"workspace_roots": [str(till.root)]})
    called = call(till, agent, event=event, cwd=till.out)
    answer = called.json
    assert "the price is 4" in answer.pop(key)
    assert (called.status, answer) == (0, fixed)


def test_a_failure_blocks_three_times_and_again_when_its_evidence_changes(till):
    till.write("price", "4\n")
    assert blocks(till, 5) == [True, True, True, False, False]
    assert "REGRESSION features/till#pay" in stop(till)["systemMessage"]
    till.write("notes.txt", "an edit that changes nothing")
    assert blocks(till, 1) == [False]
    till.write("price", "5\n")
    assert blocks(till, 1) == [True]
    till.write("price", "3\n")
    assert stop(till) == {}


def test_a_changed_expectation_blocks_once_with_its_diff(till):
    cover_up(till)
    assert "+true" in stop(till)["reason"]
    assert "CHANGED EXPECTATION" in stop(till)["systemMessage"]


def test_findings_that_keep_changing_do_not_trap_the_agent(till):
    answers = []
    for number in range(6):
        till.cases(**{f"new{number}": command("false")})
        answers += blocks(till, 1)
    assert answers == [True] * 5 + [False]


def test_a_commit_after_a_block_is_no_excuse_until_a_person_accepts_it(till):
    cover_up(till)
    stop(till)
    till.commit()
    assert "CHANGED EXPECTATION" in stop(till)["systemMessage"]
    assert stop(till, "--accept-changed-checks") == stop(till) == {}


def test_a_commit_before_the_first_stop_is_no_excuse(till):
    assert till.call("ratchet", "init", "--hook", "claude").status == 0
    cover_up(till)
    till.commit()
    assert blocks(till, 1) == [True]


def test_a_check_that_was_committed_after_a_green_stop_is_guarded(till):
    assert stop(till) == {}
    till.write("tax", "2\n")
    till.write("tests/tax.sh", "grep 2 tax\n")
    till.write("scratch.txt", "never committed")
    included = {"fixture": None, "include": ["."]}
    till.cases(pay=command(CHECK, **included), tax=command("sh tests/tax.sh", **included))
    assert stop(till) == {}
    till.git("add", "tax", "tests", ".ratchet")
    till.git("commit", "--message", "Tax")
    till.write("tax", "3\n")
    till.write("tests/tax.sh", "grep 3 tax\n")
    assert "CHANGED EXPECTATION features/till#tax" in stop(till)["reason"]


def test_a_failure_that_was_mended_since_the_base_is_no_longer_known(till):
    start_from_a_failing_commit(till)
    till.write("price", "3\n")
    till.commit()
    till.write("price", "5\n")
    assert "REGRESSION" in stop(till)["reason"]


def test_the_report_says_why_a_failure_of_the_base_itself_is_not_known(till):
    start_from_a_failing_commit(till)
    assert "a failure is known only if its baseline has it" in till.report().json["warnings"][0]


def test_an_edit_of_the_code_alone_is_judged_once(till):
    assert stop(till) == {}
    till.write("notes.txt", "one")
    till.commit()
    till.write("notes.txt", "two")
    assert (stop(till), till.lines("runs")) == ({}, ["judged"] * 2)


def test_an_uncommitted_fix_does_not_excuse_a_committed_bug(till):
    assert stop(till) == {}
    till.write("price", "4\n")
    till.commit()
    till.write("price", "3\n")
    assert stop(till) == {}
    till.write("price", "5\n")
    assert "REGRESSION" in stop(till)["reason"]


def test_amending_the_commit_that_passed_is_no_excuse(till):
    till.write("notes.txt", "more")
    till.commit()
    assert stop(till) == {}
    cover_up(till)
    till.git("commit", "--all", "--amend", "--no-edit")
    assert blocks(till, 1) == [True]


def test_a_suite_that_the_branch_brought_guards_it_once_it_is_committed(till):
    till.git("rm", "-r", "--cached", ".ratchet")
    till.git("commit", "--message", "No suite")
    till.git("checkout", "-b", "work")
    assert "until .ratchet/ is committed" in stop(till)["systemMessage"]
    till.commit()
    cover_up(till)
    assert blocks(till, 1) == [True]


def test_a_branch_is_compared_with_the_remotes_default_branch(till):
    till.git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    till.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    cover_up(till)
    till.commit()
    assert blocks(till, 1) == [True]


def test_an_unchanged_tree_is_not_judged_again_and_an_ignored_include_counts(till):
    till.write(".gitignore", "rate\n")
    till.write("rate", "1")
    till.cases(pay=command(f"{CHECK} && grep 1 rate", fixture=None, include=["price", "tests", "rate"]))
    till.commit()
    assert stop(till) == stop(till) == {}
    assert (till.lines("runs"), till.git("status", "--porcelain")) == (["judged"], "")
    till.write("rate", "2")
    assert blocks(till, 1) == [True]


def test_no_model_is_asked_and_no_hold_out_is_run(till):
    till.settings(agent={"command": "touch $OUT/asked"})
    till.manifest(
        {"id": "m", "kind": "mutation", "active": True, "test": "true", "budget": 1, "threshold": 1}
    )
    till.cases(pay=command("true"), tone=by_model(), sealed=command("touch $OUT/asked"))
    till.feature(scenario("pay"), scenario("tone"), scenario("sealed", "@holdout"))
    till.commit()
    assert (stop(till), (till.out / "asked").exists()) == ({}, False)


def test_a_flood_of_failures_fits_the_limit(till):
    till.cases(**{f"c{n}": command(f"seq 9999; echo {chr(97 + n) * 900}; false") for n in range(15)})
    reason = stop(till)["reason"]
    assert (len(reason) < 4000, "more findings" in reason) == (True, True)


def test_a_broken_suite_blocks_and_then_tells_the_person(till):
    till.write(".ratchet/config.yaml", "eval: {jobz: 1}\n")
    assert "jobz" in stop(till)["reason"]
    assert blocks(till, 2) == [True, True]
    assert "ERROR in the suite" in stop(till)["systemMessage"]


def test_what_is_not_the_agents_to_mend_only_tells_the_person(till):
    assert "--no-such-flag" in stop(till, "--no-such-flag")["systemMessage"]
    assert "no JSON object" in call(till, "claude", event="{oops").json["systemMessage"]
    elsewhere = call(till, "cursor", event="{}", cwd=till.out)
    assert (elsewhere.status, "No .ratchet/ folder" in elsewhere.stderr) == (1, True)
    assert call(till, "clod").status == 1


def test_without_a_place_for_its_state_it_blocks_nothing(till):
    till.write("price", "4\n")
    (till.root / ".ratchet/evals/runs/.hook").mkdir(parents=True)
    answer = stop(till)
    assert ("decision" in answer, "is not green" in answer["systemMessage"]) == (False, True)


def test_a_project_without_git_is_judged_by_its_baseline(box):
    box.cases(pay=command("grep 42 price.txt"))
    assert stop(box) == {}
    (box.fixture / "price.txt").write_text("7\n")
    assert blocks(box, 1) == [True]


@pytest.mark.parametrize(
    ("agent", "file", "event"),
    [
        ("claude", ".claude/settings.json", "Stop"),
        ("codex", ".codex/hooks.json", "Stop"),
        ("gemini", ".gemini/settings.json", "AfterAgent"),
        ("cursor", ".cursor/hooks.json", "stop"),
    ],
)
def test_init_adds_the_hook_once_and_keeps_the_rest(till, agent, file, event):
    settings = till.write(file, {"théme": "dark", "hooks": {event: [{"command": "ring"}]}})
    settings.chmod(0o600)
    assert [till.call("ratchet", "init", "--hook", agent).status for _ in range(2)] == [0, 0]
    kept = json.loads(settings.read_text())
    theirs, ours = kept["hooks"][event]
    assert (kept["théme"], theirs, settings.stat().st_mode & 0o777) == ("dark", {"command": "ring"}, 0o600)
    assert ours.get("hooks", [ours])[0]["command"] == f"ratchet hook {agent}"


@pytest.mark.parametrize("text", ['{"a": 1} // mine', "[]", '{"hooks": {"Stop": {}}}', '{"a": 1, "a": 2}'])
def test_settings_that_cannot_be_edited_safely_are_left_alone(till, text):
    settings = till.write(".claude/settings.json", text)
    assert "ratchet hook claude" in till.call("ratchet", "init", "--hook", "claude").refusal
    assert settings.read_text() == text
