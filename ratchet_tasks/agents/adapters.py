"""Each agent's command line: the call, where its answer is, and what a failure looks like."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ratchet_tasks.verdict.outcome import Usage


class Call(NamedTuple):
    """`side_dir` is a folder for side files. Only an agent that `edits` gets the tools for it."""

    folder: str
    side_dir: str
    model: str | None
    edits: bool


class Printed(NamedTuple):
    code: int
    stdout: str
    stderr: str


class Reply(NamedTuple):
    text: str
    usage: Usage | None = None
    model: str | None = None


class NoReply(Exception):
    def __init__(self, cause: str, *, final: bool = False) -> None:
        """`final` says that asking again can't help."""
        super().__init__(cause)
        self.final = final


class Adapter(NamedTuple):
    """`settings` are the names that the tool would load from the fixture, having no flag against it."""

    programs: tuple[str, ...]
    install: str
    arguments: Callable[[Call], list[str]]
    read: Callable[[Call, Printed], Reply]
    settings: tuple[str, ...] = ()
    env: Mapping[str, str] = {}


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
    ]


def _claude_read(call: Call, printed: Printed) -> Reply:
    result = _object(printed.stdout)
    text, status = result.get("result"), result.get("api_error_status")
    if printed.code or result.get("is_error") or status or not isinstance(text, str):
        errors = result.get("errors")
        cause = text or ("; ".join(map(str, errors)) if isinstance(errors, list) else "")
        raise NoReply(str(cause), final=status in (400, 401, 403, 404))
    usage, cost = [_mapping(result.get("usage"))], result.get("total_cost_usd")
    inputs = _sum(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    spent = Usage(inputs, _sum(usage, "output_tokens"), cost if type(cost) in (int, float) else None)
    return Reply(text, spent, ", ".join(_mapping(result.get("modelUsage"))) or None)


def _codex_arguments(call: Call) -> list[str]:
    # Left unsaid, Codex trusts a writable folder, and notes that in the user's own config.
    distrust = f'projects={{{json.dumps(call.folder, ensure_ascii=False)}={{trust_level="untrusted"}}}}'
    return [
        *("exec", "--skip-git-repo-check", "--ephemeral", "--sandbox", "workspace-write"),
        *_model("-m", call),
        *("-c", distrust, "-c", "project_doc_max_bytes=0", "-o", f"{call.side_dir}/answer", "--json", "-"),
    ]


def _codex_read(call: Call, printed: Printed) -> Reply:
    events = [_object(line) for line in printed.stdout.split("\n") if line.startswith("{")]
    failures = [_mapping(event.get("error")) for event in events if event.get("type") == "turn.failed"]
    answer = Path(call.side_dir, "answer")
    if printed.code or failures or not answer.is_file():
        causes = failures or [event for event in events if event.get("type") == "error"]
        raise NoReply(str(causes[-1].get("message", "")) if causes else "")
    usage = [_mapping(event.get("usage")) for event in events if event.get("type") == "turn.completed"]
    spent = Usage(_sum(usage, "input_tokens"), _sum(usage, "output_tokens"))
    return Reply(answer.read_text("utf-8", "replace"), spent)


def _gemini_arguments(call: Call) -> list[str]:
    tools = ["run_shell_command", *(["write_file", "replace"] if call.edits else [])]
    policy = Path(call.side_dir, "policy.toml")
    policy.write_text(
        f'[[rule]]\ntoolName = {json.dumps(tools)}\ndecision = "allow"\n'
        "priority = 100\nallowRedirection = true\n"
    )
    return ["--skip-trust", "--output-format", "json", *_model("-m", call), "--policy", str(policy)]


def _gemini_read(call: Call, printed: Printed) -> Reply:
    result = _object(printed.stdout) or _object(printed.stderr)
    text, error = result.get("response"), result.get("error")
    if printed.code or error or not isinstance(text, str):
        # No login, bad input, bad config, an untrusted folder.
        raise NoReply(str(_mapping(error).get("message", "")), final=printed.code in (41, 42, 52, 55))
    models = _mapping(_mapping(result.get("stats")).get("models"))
    tokens = [_mapping(_mapping(model).get("tokens")) for model in models.values()]
    spent = Usage(_sum(tokens, "prompt"), _sum(tokens, "candidates", "thoughts"))
    return Reply(text, spent, ", ".join(models) or None)


def _cursor_arguments(call: Call) -> list[str]:
    return ["-p", "--trust", "--output-format", "text", *_model("--model", call), "--sandbox", "enabled"]


def read_stdout(call: Call, printed: Printed) -> Reply:
    if printed.code:
        raise NoReply("")
    return Reply(printed.stdout)


ADAPTERS = {
    "claude": Adapter(
        ("claude",), "curl -fsSL https://claude.ai/install.sh | bash", _claude_arguments, _claude_read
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
        # Without a login it would otherwise take the prompt for the answer to its own question.
        {"NO_BROWSER": "true"},
    ),
    "cursor": Adapter(
        ("cursor-agent", "agent"),
        "curl https://cursor.com/install -fsS | bash",
        _cursor_arguments,
        read_stdout,
        (
            *(".cursor", ".cursorrules", ".claude", ".agents", ".mcp.json"),
            *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"),
        ),
    ),
}
