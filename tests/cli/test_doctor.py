import json
import shlex
import shutil
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import by_model, command

ALWAYS = ["bash", "temp", "cache"]
WEB = {
    "kind": "web",
    "fixture": "shop",
    "start": "true",
    "readiness": {"command": "true", "timeoutMs": 1},
    "spec": "a.spec.js",
}
MUTATION = {"id": "m", "kind": "mutation", "active": True, "test": "true", "budget": 1, "threshold": 1}


@pytest.fixture
def box(box):
    """A machine with nothing on PATH but bash, ratchet and what a test puts there."""
    for stand_in in box.bin.iterdir():
        stand_in.unlink()
    (box.bin / "bash").symlink_to(shutil.which("bash"))
    (box.bin / "ratchet").symlink_to(Path(sys.executable).with_name("ratchet"))
    box.env["PATH"] = str(box.bin)
    box.cases(a=command("true"))
    return box


def examine(box, status=0):
    called = box.call("ratchet", "doctor", "--json")
    assert (called.status, called.json["ok"]) == (status, status == 0), called.output
    checks = {check["id"]: check for check in called.json["checks"]}
    assert len(checks) == len(called.json["checks"])
    for check in checks.values():
        assert (check["status"], check["remedy"] is None) in [("pass", True), ("fail", False)]
        assert box.call("/bin/sh", "-n", "-c", check["remedy"] or "").status == 0
    return checks


def test_a_project_of_commands_needs_bash_and_two_folders(box):
    checks = examine(box)
    assert list(checks) == ALWAYS
    assert checks["bash"] == {
        "id": "bash",
        "label": "bash",
        "status": "pass",
        "severity": "required",
        "detail": str(box.bin / "bash"),
        "remedy": None,
    }
    assert checks["temp"]["detail"].startswith(f"{box.temp}, ") and "GiB free" in checks["temp"]["detail"]


def test_it_runs_nothing_and_writes_nothing(box):
    for program in ("claude", "node", "npm", "npx"):
        box.program(program, "echo ran >> $OUT/ran")
    box.cases(a=by_model(), b=WEB | {"setup": "npm install @playwright/test"})
    before = sorted(box.root.parent.rglob("*"))
    examine(box)
    assert sorted(box.root.parent.rglob("*")) == before


def test_the_text_gives_the_remedy_under_the_failed_check(box):
    box.cases(a=by_model(agent="codex"))
    called = box.call("ratchet", "doctor")
    assert called.status == 1
    assert called.stdout.splitlines()[-2:] == [
        "FAIL  codex: not on PATH",
        "      npm install -g @openai/codex",
    ]


def test_it_refuses_a_bad_config_or_no_project(box):
    box.settings(jbos=2)
    assert "jobs" in box.call("ratchet", "doctor", "--json").refusal
    assert box.call("ratchet", "doctor", cwd=box.out).refusal.startswith("No .ratchet/ folder")


def test_a_missing_bash_fails(box):
    (box.bin / "bash").unlink()
    assert examine(box, 1)["bash"]["remedy"].endswith("install bash")


def test_a_missing_temp_folder_fails(box):
    box.temp.rmdir()
    assert examine(box, 1)["temp"]["remedy"].startswith("export TMPDIR=")


def test_an_unusable_cache_only_warns(box):
    box.settings(cacheDir="file/cache")
    box.write("file", "")
    cache = examine(box)["cache"]
    assert (cache["status"], cache["severity"]) == ("fail", "optional")
    assert cache["remedy"].startswith("export RATCHET_CACHE_DIR=")


def test_git_is_needed_only_for_an_include(box):
    box.cases(a=command("true", include=["src"]))
    assert examine(box, 1)["git"]["remedy"].endswith("install git")


def test_dask_is_needed_only_with_a_scheduler(box):
    box.settings(scheduler="stand-in://none")
    assert examine(box)["dask"]["detail"] == "installed"


def test_each_agent_of_a_panel_is_checked_once(box):
    box.program("claude", "")
    box.program("agent", "")
    families = ["claude", {"name": "claude", "model": "other"}, "gemini", "cursor"]
    box.cases(a=by_model(jury={"panel": {"families": families}}))
    checks = examine(box, 1)
    assert {name: checks[name]["status"] for name in checks if name not in ALWAYS} == {
        "claude": "pass",
        "gemini": "fail",
        "cursor": "pass",
    }


def test_the_override_stands_for_every_agent_and_its_secrets_are_masked(box):
    box.cases(a=by_model(agent="codex"))
    box.env |= {"RATCHET_EVAL_AGENT_CMD": "judge --key hunter2hunter2", "JUDGE_KEY": "hunter2hunter2"}
    checks = examine(box)
    assert list(checks) == [*ALWAYS, "agent-command"]
    assert "judge --key ***" in checks["agent-command"]["detail"]


def test_only_an_active_mutation_needs_the_agent(box):
    box.manifest(MUTATION | {"active": False}, MUTATION | {"id": "s", "seeder": "syntax"})
    assert list(examine(box)) == ALWAYS
    box.manifest(MUTATION)
    assert list(examine(box, 1)) == [*ALWAYS, "claude"]


def test_a_disabled_contributor_needs_no_agent(box):
    box.cases(a=by_model())
    box.manifest(MUTATION)
    box.settings(agent="codex", gate={"llm-judge": False, "invariants": False})
    assert list(examine(box)) == ALWAYS


class OllamaWithOneModel(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"version": "0.24.0", "models": [{"name": "tiny:latest", "digest": "d"}]})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        shown = {"capabilities": ["completion"], "model_info": {"llama.context_length": 8192}}
        self.answer(200 if asked["model"] == "tiny" else 404, shown)

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def test_ollama_must_have_the_model(box):
    with HTTPServer(("127.0.0.1", 0), OllamaWithOneModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        box.env["OLLAMA_HOST"] = address = f"http://127.0.0.1:{server.server_port}"
        box.settings(agent={"name": "ollama", "model": "tiny"})
        assert examine(box)["ollama"]["detail"] == f"tiny at {address} (8192 tokens, no vision)"
        box.settings(agent={"name": "ollama", "model": "huge"})
        assert examine(box, 1)["ollama"]["remedy"] == "ollama pull huge"
        server.shutdown()


def test_ollama_must_be_serving(box):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        box.env["OLLAMA_HOST"] = f"127.0.0.1:{closed.getsockname()[1]}"
        box.cases(a=by_model(agent="ollama"))
        assert examine(box, 1)["ollama"]["remedy"] == "ollama serve"


def test_an_invalid_web_binding_needs_no_playwright(box):
    box.cases(a={"kind": "web", "fixture": "shop"})
    assert list(examine(box)) == ALWAYS


def test_playwright_needs_node(box):
    box.cases(a=WEB)
    assert examine(box, 1)["playwright"]["detail"] == "node is not on PATH"


@pytest.mark.parametrize(
    ("file", "keys", "status"),
    [
        (".ratchet/evals/fixtures/shop/node_modules/.bin/playwright", {}, 0),
        (".ratchet/evals/fixtures/shop/package.json", {"setup": "npm ci"}, 0),
        ("package.json", {"setup": "npm ci", "setupInclude": ["package.json"]}, 0),
        (".ratchet/evals/fixtures/shop/package.json", {}, 1),
        ("package.json", {"setup": "npm ci"}, 1),
        ("node_modules/.bin/playwright", {"include": ["src"]}, 1),
        ("../bin/playwright", {}, 1),
    ],
    ids=["in-fixture", "setup", "included", "no-setup", "not-included", "in-live-project", "pythons"],
)
def test_playwright_must_reach_the_working_copy(box, file, keys, status):
    box.program("node", "")
    box.program("git", "")
    box.write(file, {"devDependencies": {"@playwright/test": "1"}}).chmod(0o755)
    box.cases(a=WEB | keys)
    install = "npm install --save-dev @playwright/test && npx playwright install chromium"
    remedy = f"cd {shlex.quote(str(box.fixture))} && {install}" if status else None
    assert examine(box, status)["playwright"]["remedy"] == remedy


def test_a_missing_browser_only_warns(box):
    box.program("node", "")
    box.cases(a=WEB | {"setup": "npm install @playwright/test"})
    assert examine(box)["browser"]["remedy"] == "npx playwright install chromium"
    box.program("chromium", "")
    assert examine(box)["browser"]["detail"] == str(box.bin / "chromium")
    (box.home / ".cache/ms-playwright/firefox-1500").mkdir(parents=True)
    assert examine(box)["browser"]["detail"] == str(box.home / ".cache/ms-playwright")
