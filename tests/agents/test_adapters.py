"""Each agent's command line, against stand-ins that print what its documentation describes."""

import json
import os
import re
import tomllib

import jsonschema
import pytest
from judges.jurors import COUNT, YES, answer, calls, printing
from support import by_model

PROGRAMS = {"claude": "claude", "codex": "codex", "gemini": "gemini", "cursor": "cursor-agent"}


def claude(**keys):
    usage = {
        "input_tokens": 10,
        "cache_creation_input_tokens": 200,
        "cache_read_input_tokens": 3000,
        "output_tokens": 40,
        "service_tier": "standard",
    }
    result = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 0.125}
    return printing(result | {"usage": usage, "modelUsage": {"opus-x": {"costUSD": 0.125}}} | keys)


def codex(*events, last=None):
    lines = [printing(event) for event in ({"type": "thread.started"}, {"type": "turn.started"}, *events)]
    keep = [] if last is None else [f'until [ "$1" = -o ]; do shift; done; {printing(last)} > "$2"']
    return "; ".join(lines + keep)


def gemini(**keys):
    tokens = {"input": 400, "prompt": 500, "candidates": 20, "thoughts": 5, "cached": 100, "total": 525}
    stats = {"models": {"pro-x": {"tokens": tokens}, "flash-x": {"tokens": {"prompt": 7, "candidates": 1}}}}
    return printing(json.dumps({"session_id": "s1", "stats": stats} | keys, indent=2))


COMPLETED = {
    "type": "turn.completed",
    "usage": {"input_tokens": 900, "cached_input_tokens": 800, "output_tokens": 30},
}
STRUCTURED = {"verdicts": [{"reasoning": "It does."} | entry for entry in json.loads(answer())]}
ANSWERS = {
    "claude": f"echo 'An update is available'; {claude(result=answer())}",
    "codex": codex(
        {"type": "error", "message": "Reconnecting 1/5"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": answer("no")}},
        COMPLETED,
        last=answer(),
    ),
    "gemini": f"echo 'Loaded cached credentials.'; {gemini(response=answer())}; echo Bye",
    "cursor": YES,
}


def each_agent(box, before, **keys):
    """A case for each agent, whose stand-in runs `before` and then says yes."""
    for name, program in PROGRAMS.items():
        box.program(program, f"{before}\n{ANSWERS[name]}")
    box.cases(**{name: by_model(agent={"name": name} | keys) for name in PROGRAMS})
    run = box.run()
    assert run.verdicts == dict.fromkeys(PROGRAMS, "pass"), run.errors
    return run


def test_each_agent_is_called_unattended_with_the_prompt_on_stdin(box):
    record = (
        'printf "%s\\n" "$@" > $OUT/$RATCHET_SCENARIO; grep -c "The till adds up" >> $OUT/prompts; '
        "pwd -P > $OUT/$RATCHET_SCENARIO.folder; cat ../policy.toml >> $OUT/policy; "
        "cat ../schema.json >> $OUT/schema; env > $OUT/$RATCHET_SCENARIO.env"
    )
    box.env["GITHUB_SHA"] = "5c" * 20
    each_agent(box, record, model="big one")
    codex_folder, gemini_folder = box.lines("codex.folder")[0], box.lines("gemini.folder")[0]
    assert box.lines("claude") == [
        *("-p", "--output-format", "json", "--model", "big one", "--permission-mode", "dontAsk"),
        *("--tools", "Read,Grep,Glob,Bash", "--allowedTools", "Read,Grep,Glob,Bash"),
        *("--setting-sources=", "--strict-mcp-config", "--no-session-persistence"),
        *("--json-schema", (box.out / "schema").read_text()),
    ]
    assert box.lines("codex") == [
        *("exec", "--skip-git-repo-check", "--ephemeral", "--sandbox", "workspace-write", "-m", "big one"),
        *("--output-schema", f"{os.path.dirname(codex_folder)}/schema.json"),
        *("-c", "sandbox_workspace_write.network_access=true"),
        *("-c", f'projects={{"{codex_folder}"={{trust_level="untrusted"}}}}'),
        *("-c", "project_doc_max_bytes=0", "-o", f"{os.path.dirname(codex_folder)}/answer", "--json", "-"),
    ]
    assert box.lines("gemini") == [
        *("--output-format", "json", "-m", "big one", "--policy", f"{box.home}/.gemini/policies"),
        *("--policy", f"{os.path.dirname(gemini_folder)}/policy.toml"),
    ]
    assert box.lines("cursor") == [
        *("-p", "--trust", "--output-format", "text", "--model", "big one", "--sandbox", "enabled")
    ]
    assert tomllib.loads((box.out / "policy").read_text())["rule"] == [
        {"toolName": ["run_shell_command"], "decision": "allow", "priority": 0, "allowRedirection": True}
    ]
    assert box.lines("prompts") == ["1"] * 4
    assert "CLAUDE_CODE_DISABLE_ATTACHMENTS=1" in box.lines("claude.env")
    assert {"NO_BROWSER=true", "GEMINI_CLI_TRUST_WORKSPACE=true", "GITHUB_SHA="} <= set(
        box.lines("gemini.env")
    )
    jsonschema.validate(STRUCTURED, json.loads((box.out / "schema").read_text()))


def test_structured_output_is_the_answer(box):
    box.program(
        "claude", f"{COUNT}; {claude(result='Done. Files modified: no.', structured_output=STRUCTURED)}"
    )
    box.program("codex", f"{COUNT}; {codex(COMPLETED, last=STRUCTURED)}")
    box.cases(claude=by_model(agent="claude"), codex=by_model(agent="codex"))
    assert (box.run().status, calls(box)) == (0, ["claude", "codex"])


def test_no_at_sign_tells_gemini_to_attach_a_file(box):
    success = r"It mails ada@host the file @price.txt, and prints \@."
    box.program("gemini", f"cat > $OUT/sent; cp ../prompt.txt $OUT; {ANSWERS['gemini']}")
    box.cases(a=by_model(agent="gemini", success=success))
    assert box.run().status == 0
    sent, exact = (box.out / "sent").read_text(), (box.out / "prompt.txt").read_text()
    assert not re.search(r"(?<!\\)@", sent)
    assert success in exact and sent.replace(r"\@", "@").endswith(exact)


def test_gemini_keeps_the_policies_that_the_users_settings_name(box):
    box.write(box.out / ".gemini/settings.json", {"policyPaths": ["~/strict"]})
    box.env["GEMINI_CLI_HOME"] = str(box.out)
    box.program("gemini", f'echo "$@" > $OUT/arguments; {ANSWERS["gemini"]}')
    box.cases(a=by_model(agent="gemini"))
    assert box.run().status == 0
    assert "--policy ~/strict --policy " in box.lines("arguments")[0]


def test_models_tokens_and_cost_are_kept_and_summed(box):
    run = each_agent(box, "")
    votes = {slug: case["votes"][0] for slug, case in run.cases.items()}
    assert {slug: (v["agent"], v.get("model"), v.get("usage")) for slug, v in votes.items()} == {
        "claude": ("claude", "opus-x", {"inputTokens": 3210, "outputTokens": 40, "costUsd": 0.125}),
        "codex": ("codex", None, {"inputTokens": 900, "outputTokens": 30}),
        "gemini": ("gemini", "pro-x, flash-x", {"inputTokens": 507, "outputTokens": 26}),
        "cursor": ("cursor", None, None),
    }
    assert run.json["usage"] == {"inputTokens": 4617, "outputTokens": 96, "costUsd": 0.125}
    assert "4,617 tokens in, 96 tokens out, $0.1250" in box.eval("report", "--run", "latest").stdout


def test_the_fixtures_own_settings_are_set_aside_where_no_flag_stops_them(box):
    files = {
        ".agents/skills/s.md": ("codex", "gemini", "cursor"),
        ".claude/settings.json": ("cursor",),
        ".codex/config.toml": ("codex",),
        ".cursor/hooks.json": ("cursor",),
        ".env": ("gemini",),
        ".gemini/settings.json": ("gemini",),
        "AGENTS.md": ("cursor",),
        "price.txt": (),
        "sub/Gemini.md": ("gemini",),
    }
    for file in files:
        box.write(box.fixture / file, "{}")
    box.settings(agentJobs=1)
    each_agent(box, "find * .[a-z]* -type f > $OUT/$RATCHET_SCENARIO")
    for name in PROGRAMS:
        seen = box.lines(name)
        assert {path.replace(".inert", "") for path in seen} == set(files)
        assert set(files).difference(seen) == {file for file, agents in files.items() if name in agents}


def test_a_panel_spreads_its_votes_over_the_families(box):
    for name, program in PROGRAMS.items():
        box.program(program, ANSWERS[name])
    families = ["claude", {"name": "codex", "model": "mini"}, "gemini"]
    box.cases(a=by_model(jury={"votes": 4, "panel": {"families": families}}), default=by_model())
    cases = box.run().cases
    assert [(v["agent"], v["model"]) for v in cases["a"]["votes"] + cases["default"]["votes"]] == [
        ("claude", "opus-x"),
        ("codex", "mini"),
        ("gemini", "pro-x, flash-x"),
        ("claude", "opus-x"),
        ("claude", "opus-x"),
    ]


def test_a_failure_that_a_tool_reports_is_no_vote(box):
    turn_failed = {"type": "turn.failed", "error": {"message": "usage limit"}}
    no_login = printing(
        json.dumps({"error": {"type": "Error", "message": "Set a key", "code": 41}}, indent=2)
    )
    failures = {
        "claude-busy": (claude(is_error=True, result="Overloaded", api_error_status=529), 3, "Overloaded"),
        "claude-key": (
            f"{claude(is_error=True, result='Bad key', api_error_status=401)}; exit 1",
            1,
            "Bad key",
        ),
        "claude-turns": (
            claude(subtype="error_max_turns", errors=["Too long", "Gave up"]),
            3,
            "Too long; Gave",
        ),
        "claude-flag": ("echo 'unknown option' >&2; exit 1", 3, "exit 1\nstderr:\nunknown option"),
        "claude-text": (YES, 3, "exit 0"),
        "codex-failed": (codex(turn_failed, last=answer()), 3, "usage limit (exit 0)"),
        "codex-cut": (f"{codex({'type': 'error', 'message': 'stream closed'})}; exit 1", 3, "stream closed"),
        "codex-login": (
            codex({"type": "turn.failed", "error": {"message": "unexpected status 401 Unauthorized"}}),
            1,
            "unexpected status 401",
        ),
        "codex-mute": (codex(COMPLETED), 3, "exit 0"),
        "codex-node": ("echo 'env: node: not found' >&2; exit 127", 1, "exit 127"),
        "gemini-login": (f"{{ echo Warning; {no_login}; echo Bye; }} >&2; exit 41", 1, "Set a key (exit 41)"),
        "gemini-late": (gemini(response=answer(), error={"message": "Loop found"}), 3, "Loop found (exit 0)"),
        "gemini-empty": (gemini(response=""), 3, "its answer is empty"),
        "cursor-login": ("echo 'Log in first' >&2; exit 1", 3, "exit 1\nstderr:\nLog in first"),
    }
    for program in PROGRAMS.values():
        box.program(program, f"{COUNT}; . $OUT/$RATCHET_SCENARIO")
    for slug, (script, _, _) in failures.items():
        (box.out / slug).write_text(script)
    box.settings(agentJobs=16)
    box.cases(**{slug: by_model(agent=slug.partition("-")[0]) for slug in failures})
    run, asked = box.run(), calls(box)
    assert (run.status, run.verdicts) == (3, dict.fromkeys(failures, "unjudged"))
    for slug, (_, tries, cause) in failures.items():
        assert (slug, asked.count(slug)) == (slug, tries)
        start = f"#{slug}: The judge could not cast 1 of 1 votes: {slug.partition('-')[0]} gave no reply: "
        assert start + cause in run.errors


@pytest.mark.parametrize(
    "odd",
    [
        {"usage": None, "modelUsage": [], "total_cost_usd": "free"},
        {"usage": {"input_tokens": "many"}, "modelUsage": {"\ud800": 1}, "total_cost_usd": True},
    ],
)
def test_odd_accounting_costs_no_vote(box, odd):
    box.program("claude", claude(result=answer(), **odd))
    box.cases(a=by_model())
    assert box.run().status == 0
    report = box.report()
    assert (report.status, report.json.get("usage")) == (0, None)


def test_a_missing_agent_gives_the_command_that_installs_it(box):
    ratchet = box.call("bash", "-c", "command -v ratchet").stdout.strip()
    box.env["PATH"] = str(box.out)
    box.cases(a=by_model(agent="codex"))
    run = box.call(ratchet, "eval", "run", "--json")
    assert run.status == 3
    assert "codex is not on PATH. Install it: npm install -g @openai/codex" in run.errors


def test_cursor_is_found_under_its_newer_name_and_never_in_the_fixture(box):
    ratchet = box.call("bash", "-c", "command -v ratchet").stdout.strip()
    box.program("agent", YES)
    box.write("tools/agent", (box.bin / "agent").read_text()).chmod(0o755)
    box.write(box.fixture / "tools/agent", "#!/bin/sh\nexit 127\n").chmod(0o755)
    box.env["PATH"] = "tools"
    box.cases(a=by_model(agent="cursor"))
    assert box.call(ratchet, "eval", "run", "--json").verdicts == {"a": "pass"}
