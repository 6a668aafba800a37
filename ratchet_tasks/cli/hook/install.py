"""Adding the hook to an agent's project settings."""

import json
from pathlib import Path

from ratchet_tasks.cli.hook.memory import Memory, memory_file
from ratchet_tasks.cli.hook.protocols import PROTOCOLS
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import write_atomic
from ratchet_tasks.system.strict_json import without_repeats


def install_hook(root: Path, agent: str) -> str:
    """Keeps all that the file holds. Returns a line that says what was done."""
    protocol, command = PROTOCOLS[agent], f"ratchet hook {agent}"
    file, entry = (root / protocol.settings).resolve(), protocol.entry(command)
    try:
        text = file.read_text("utf-8-sig") if file.exists() else ""
        settings = json.loads(text.strip() or "{}", object_pairs_hook=without_repeats)
        if not isinstance(
            hooks := settings.setdefault("hooks", {}) if isinstance(settings, dict) else None, dict
        ):
            raise ValueError("`hooks` is no object")
        if not isinstance(entries := hooks.setdefault(protocol.event, []), list):
            raise ValueError(f"`{protocol.event}` is no list")
    except ValueError as error:
        advice = f"It was left as it is. Add this to its `hooks.{protocol.event}` list: {json.dumps(entry)}"
        raise Refusal(f"{protocol.settings}: can't be edited safely ({error}). {advice}") from None
    if command in json.dumps(entries):
        return f"kept     {protocol.settings}, which already has the hook"
    entries.append(entry)
    mode = file.stat().st_mode if file.exists() else None
    file.parent.mkdir(parents=True, exist_ok=True)
    edited = json.dumps(protocol.required_settings | settings, indent=2, ensure_ascii=False)
    write_atomic(file, f"{edited}\n".encode(errors="backslashreplace"))
    if mode is not None:
        file.chmod(mode)
    _trust_head(Project(root))
    return f"{'updated' if text else 'created'}  {protocol.settings}"


def _trust_head(project: Project) -> None:
    """Otherwise the hook would trust whatever the agent has committed by the time of its first stop."""
    memory = Memory.load(memory_file(project))
    if not memory.trusted and (head := git.head(project.root)[0]):
        memory.trust(head)
        memory.save(memory_file(project))
