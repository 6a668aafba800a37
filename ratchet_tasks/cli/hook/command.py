"""`ratchet hook`. It never exits 2, which an agent takes as an order to go on."""

import json
import os
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ratchet_tasks import __version__
from ratchet_tasks.cli.hook import checkout
from ratchet_tasks.cli.hook.memory import Finding, Memory, memory_file
from ratchet_tasks.cli.hook.protocols import PROTOCOLS, Json
from ratchet_tasks.plan import flags
from ratchet_tasks.report.layout import indented, shorten
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import git
from ratchet_tasks.system.console import OUT, complain, show
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.errors import Refusal, describe
from ratchet_tasks.system.text import count, plain, some

_REASON_LIMIT = 3900
_LEAST_PER_FINDING = 600
_ORDERS = (
    "Fix the code so that these pass. Don't weaken, skip or remove a check. If a check changed because the "
    "behaviour was meant to change, or you can't fix this, tell the user so and say why."
)


def hook(arguments: Namespace) -> int:
    protocol = PROTOCOLS.get(arguments.agent)
    if protocol is None:
        complain(f"Name the agent, as in `ratchet hook claude`: one of {', '.join(PROTOCOLS)}.")
        return 1
    notes: list[str] = []
    try:
        reason = _decide(_read_event(notes), arguments.flags, notes)
    except (Exception, KeyboardInterrupt) as error:
        reason = None
        cause = describe(error) if isinstance(error, Exception) else "it was interrupted."
        notes.append(f"ratchet could not check the agent's work: {cause}")
    note = Project.secrets_here().mask(plain("\n".join(notes))) if notes else ""
    answer = protocol.block(reason) if reason else {}
    show(OUT, json.dumps(answer | ({"systemMessage": note} if note and protocol.can_tell else {})) + "\n")
    if note and not protocol.can_tell:
        complain(note)
        # Cursor logs a hook that fails, and reads the answer only of one that doesn't.
        return 0 if reason else 1
    return 0


def _read_event(notes: list[str]) -> Json:
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(data.strip() or b"{}"), dict):
            return event
    notes.append("ratchet's hook was sent no JSON object, so it looked for the project in its own folder.")
    return {}


def _find_project(event: Json) -> Project:
    roots = event.get("workspace_roots")
    for folder in (
        event.get("cwd"),
        *(roots if isinstance(roots, list) else ()),
        os.environ.get("CLAUDE_PROJECT_DIR"),
    ):
        with suppress(Refusal):
            if isinstance(folder, str) and folder:
                return Project.find(Path(folder))
    return Project.find()


def _decide(event: Json, words: list[str], notes: list[str]) -> str | None:
    """The reason to block, if there is one. What the person should know is added to `notes`."""
    if event.get("status") == "aborted":
        # The person has stopped Cursor, and a follow-up would start it again.
        return None
    parser = flags.Parser(prog="ratchet hook AGENT")
    parser.add_flags(flags.RUN)
    project = _find_project(event)
    options = flags.to_options(vars(parser.parse_args(words)), project.root)
    file = memory_file(project)
    memory = Memory.load(file)
    _refresh(memory, project, options, notes)
    blocking = memory.blocking(checkout.branch_name(project.root))
    try:
        memory.save(file)
    except OSError as error:
        # Without a count of its blocks, the hook could block for ever.
        notes.append(f"ratchet's hook can't keep its state, and so blocks nothing: {describe(error)}.")
        blocking = []
    if blocking:
        return _reason(blocking)
    if memory.findings:
        titles = some([shorten(finding.title, 200) for finding in memory.findings])
        notes.append(f"ratchet is not green: {titles}. See `ratchet eval report latest`.")
    return None


def _refresh(memory: Memory, project: Project, options: flags.Options, notes: list[str]) -> None:
    """Bring the findings up to date. An error may be the machine's, which can be mended with no edit."""
    head = git.resolve(project.root, "HEAD")
    base = options.baseline_ref or (head and checkout.base_commit(project.root, head, memory.trusted))
    asked = (
        __version__,
        repr(options),
        head,
        git.resolve(project.root, base) if options.baseline_ref and base else None,
    )
    tree = checkout.tree_state(project, memory.ignored_inputs)
    if fingerprint(asked, tree) == memory.tree and not any(finding.is_error for finding in memory.findings):
        return
    from ratchet_tasks.cli.hook.findings import judge

    # On the default branch, the base stays behind HEAD until a stop finds a clean tree.
    is_behind = head and base != head and not options.baseline_ref
    newer_base = head if head and is_behind and checkout.is_on_default_branch(project.root, head) else None
    options = options._replace(
        baseline_ref=base, allow_known_failures=True, no_holdout=True, no_llm_judge=True
    )
    if head and not checkout.has_suite(project.root, head):
        notes.append("ratchet can't notice an edited test until .ratchet/ is committed.")
    memory.findings, ignored_inputs = judge(project, options, newer_base)
    if ignored_inputs != memory.ignored_inputs:
        memory.ignored_inputs, tree = ignored_inputs, checkout.tree_state(project, ignored_inputs)
    memory.tree = fingerprint(asked, tree)
    if head and (base == head or not (memory.findings or git.head(project.root)[1])):
        memory.trust(head)


def _reason(findings: list[Finding]) -> str:
    room = _REASON_LIMIT - len(_ORDERS) - 200
    shown = findings[: room // _LEAST_PER_FINDING]
    each = room // len(shown) - 50
    parts = [shorten(f"{finding.title}\n{indented(finding.text)}", each) for finding in shown]
    if left_out := len(findings) - len(shown):
        parts.append(f"`ratchet eval report latest` shows {count(left_out, 'more finding')}.")
    return "\n\n".join(["ratchet's gate is not green.", *parts, _ORDERS])
