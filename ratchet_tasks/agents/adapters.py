"""Each agent's command line: the call, where its answer is, and what a failure looks like."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ratchet_tasks.system.process import Finished
from ratchet_tasks.verdict.outcome import Usage

# The HTTP statuses of a refused request, login or model.
_REFUSALS = (400, 401, 403, 404)


class Call(NamedTuple):
    """One start of an agent. Only one that `edits` gets the tools for it. `schema` describes its answer."""

    folder: str
    side_dir: str
    env: Mapping[str, str]
    model: str | None
    edits: bool
    schema: Mapping[str, object] | None


class Reply(NamedTuple):
    """What a model answered, with the usage and the model's name where those were reported."""

    text: str
    usage: Usage | None = None
    model: str | None = None


# Each prompt of a conversation, with its reply.
Transcript = list[tuple[str, Reply]]


class NoReply(Exception):
    """A call that gave no answer. If `final`, asking again can't help.

    `wait` is the pause that the provider asked for, in seconds.
    """

    def __init__(self, cause: str, *, final: bool = False, wait: float | None = None) -> None:
        super().__init__(cause)
        self.final, self.wait = final, wait


class Adapter(NamedTuple):
    """How to call one agent.

    `settings` are the names that it would load from the fixture, having no flag against that.
    `quote` keeps it from acting on the prompt's text before the model reads it.
    """

    programs: tuple[str, ...]
    install: str
    arguments: Callable[[Call], list[str]]
    read: Callable[[Call, Finished], Reply]
    settings: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    quote: Callable[[Call, str], str] = lambda _, prompt: prompt


def _model(flag: str, call: Call) -> list[str]:
    return [flag, call.model] if call.model else []


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _object(text: str) -> dict[str, Any]:
    """The last JSON object that starts a line. A tool may print notices around it."""
    for start in (text.rfind("\n{") + 1, text.rfind("\n[{") + 1, 0):
        with suppress(ValueError, RecursionError):
            found, _ = json.JSONDecoder().raw_decode(text, start)
            return _mapping(found[-1] if isinstance(found, list) and found else found)
    return {}


def _sum(counts: list[dict[str, Any]], *keys: str) -> int | None:
    numbers = [count[key] for count in counts for key in keys if type(count.get(key)) is int]
    return sum(numbers) if numbers else None


def _claude_arguments(call: Call) -> list[str]:
    tools = "Read,Grep,Glob,Bash" + (",Edit,Write" if call.edits else "")
    return [
        *("-p", "--output-format", "json", *_model("--model", call), "--permission-mode", "dontAsk"),
        *("--tools", tools, "--allowedTools", tools),
        *("--setting-sources=", "--strict-mcp-config", "--no-session-persistence"),
        *(("--json-schema", json.dumps(call.schema)) if call.schema else ()),
    ]


def _claude_read(call: Call, done: Finished) -> Reply:
    result = _object(done.stdout.text())
    text, status = result.get("result"), result.get("api_error_status")
    if not result.get("is_error") and isinstance(structured := result.get("structured_output"), dict):
        text = json.dumps(structured, ensure_ascii=False)
    if done.code or result.get("is_error") or status or not isinstance(text, str):
        errors = result.get("errors")
        cause = text or ("; ".join(map(str, errors)) if isinstance(errors, list) else "")
        raise NoReply(str(cause), final=status in _REFUSALS)
    usage, cost = [_mapping(result.get("usage"))], result.get("total_cost_usd")
    inputs = _sum(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    spent = Usage(inputs, _sum(usage, "output_tokens"), cost if type(cost) in (int, float) else None)
    return Reply(text, spent, ", ".join(_mapping(result.get("modelUsage"))) or None)


def _codex_arguments(call: Call) -> list[str]:
    # Left unsaid, Codex trusts a writable folder, and notes that in the user's own config.
    distrust = f'projects={{{json.dumps(call.folder, ensure_ascii=False)}={{trust_level="untrusted"}}}}'
    schema = Path(call.side_dir, "schema.json")
    if call.schema:
        schema.write_text(json.dumps(call.schema))
    return [
        *("exec", "--skip-git-repo-check", "--ephemeral", "--sandbox", "workspace-write"),
        *_model("-m", call),
        *(("--output-schema", str(schema)) if call.schema else ()),
        # Without this, a server that the agent starts can't be reached even on loopback.
        *("-c", "sandbox_workspace_write.network_access=true"),
        *("-c", distrust, "-c", "project_doc_max_bytes=0", "-o", f"{call.side_dir}/answer", "--json", "-"),
    ]


def _codex_read(call: Call, done: Finished) -> Reply:
    events = [_object(line) for line in done.stdout.text().split("\n") if line.startswith("{")]
    failures = [_mapping(event.get("error")) for event in events if event.get("type") == "turn.failed"]
    answer = Path(call.side_dir, "answer")
    if done.code or failures or not answer.is_file():
        causes = failures or [event for event in events if event.get("type") == "error"]
        cause = str(causes[-1].get("message", "")) if causes else ""
        raise NoReply(cause, final=any(f"unexpected status {status}" in cause for status in _REFUSALS))
    usage = [_mapping(event.get("usage")) for event in events if event.get("type") == "turn.completed"]
    spent = Usage(_sum(usage, "input_tokens"), _sum(usage, "output_tokens"))
    return Reply(answer.read_text("utf-8", "replace"), spent)


def _gemini_arguments(call: Call) -> list[str]:
    tools = ["run_shell_command", *(["write_file", "replace"] if call.edits else [])]
    policy = Path(call.side_dir, "policy.toml")
    # The lowest priority, so that the user's own rules win.
    policy.write_text(
        f'[[rule]]\ntoolName = {json.dumps(tools)}\ndecision = "allow"\n'
        "priority = 0\nallowRedirection = true\n"
    )
    flags = [word for path in (*_gemini_policies(call.env), str(policy)) for word in ("--policy", path)]
    return ["--output-format", "json", *_model("-m", call), *flags]


def _gemini_policies(env: Mapping[str, str]) -> list[str]:
    """The user's own, which any `--policy` would otherwise replace."""
    home = Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home(), ".gemini")
    with suppress(OSError, ValueError):
        paths = _mapping(json.loads((home / "settings.json").read_bytes())).get("policyPaths")
        if paths and isinstance(paths, list):
            return [str(path) for path in paths]
    return [str(home / "policies")]


def _gemini_quote(call: Call, prompt: str) -> str:
    """Gemini attaches a file for each `@word`. A backslash stops that, but stays in the text."""
    if "@" not in prompt:
        return prompt
    exact = Path(call.side_dir, "prompt.txt")
    exact.write_text(prompt, "utf-8")
    note = f"A backslash was added before each at sign below. Read past it. The exact text is in {exact}."
    return f"{note}\n\n{prompt}".replace("@", "\\@")


def _gemini_read(call: Call, done: Finished) -> Reply:
    result = _object(done.stdout.text()) or _object(done.stderr.text())
    text, error = result.get("response"), result.get("error")
    if done.code or error or not isinstance(text, str):
        # No login, bad input, bad config, an untrusted folder.
        raise NoReply(str(_mapping(error).get("message", "")), final=done.code in (41, 42, 52, 55))
    models = _mapping(_mapping(result.get("stats")).get("models"))
    tokens = [_mapping(_mapping(model).get("tokens")) for model in models.values()]
    spent = Usage(_sum(tokens, "prompt"), _sum(tokens, "candidates", "thoughts"))
    return Reply(text, spent, ", ".join(models) or None)


def _cursor_arguments(call: Call) -> list[str]:
    return ["-p", "--trust", "--output-format", "text", *_model("--model", call), "--sandbox", "enabled"]


def _read_stdout(call: Call, done: Finished) -> Reply:
    if done.code:
        raise NoReply("")
    return Reply(done.stdout.text())


ANY_COMMAND = Adapter((), "", lambda _: [], _read_stdout)
ADAPTERS = {
    "claude": Adapter(
        ("claude",),
        "curl -fsSL https://claude.ai/install.sh | bash",
        _claude_arguments,
        _claude_read,
        # It would otherwise attach a file for each `@path` in the prompt.
        env={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"},
    ),
    "codex": Adapter(
        ("codex",), "npm install -g @openai/codex", _codex_arguments, _codex_read, (".codex", ".agents")
    ),
    "gemini": Adapter(
        ("gemini",),
        "npm install -g @google/gemini-cli",
        _gemini_arguments,
        _gemini_read,
        (".gemini", ".agents", ".env", "GEMINI.md"),
        {
            # Without a login, it would ask whether to open a browser and read the prompt as the answer.
            "NO_BROWSER": "true",
            # `--skip-trust` does the same, but only after the settings were loaded.
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            # Either one makes it strip nearly every variable from the programs that it runs.
            "GITHUB_SHA": "",
            "SURFACE": "",
        },
        _gemini_quote,
    ),
    "cursor": Adapter(
        ("cursor-agent", "agent"),
        "curl https://cursor.com/install -fsS | bash",
        _cursor_arguments,
        _read_stdout,
        (
            *(".cursor", ".cursorrules", ".claude", ".agents", ".mcp.json"),
            *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"),
        ),
    ),
}
