"""Every command of `ratchet`, with its flags and its help."""

from argparse import REMAINDER
from collections.abc import Sequence
from typing import Any, NamedTuple

from ratchet_tasks.plan import flags
from ratchet_tasks.plan.flags import JSON, Flag, Once


class Command(NamedTuple):
    """`handler` is `module:function` in this package. `arguments` are keywords for argparse, by name."""

    handler: str
    summary: str
    examples: list[str]
    flags: Sequence[Flag] = ()
    arguments: dict[str, dict[str, Any]] = {}


_RUN = {"metavar": "RUN", "help": "a run id, or latest", "action": Once}

EVAL = {
    "set": Command(
        "listing:list_cases",
        "list the cases and their bindings",
        ["--path auth --no-holdout"],
        [*flags.SCOPE, JSON],
    ),
    "run": Command(
        "running:run",
        "judge the cases, and store the run",
        ["", "--case '*#checkout' --no-invariants", "--baseline-ref origin/main --frozen --junit junit.xml"],
        flags.RUN,
    ),
    "record": Command(
        "stored:record",
        "set one verdict by hand",
        ["--run latest --case 'features/cart#pay' --verdict fail --evidence 'no receipt'"],
        [JSON],
        {
            "--run": _RUN | {"required": True},
            "--case": {"required": True, "metavar": "ID", "help": "the case's id", "action": Once},
            "--verdict": {"required": True, "choices": ("pass", "fail", "unjudged"), "action": Once},
            "--evidence": {"default": "", "metavar": "TEXT", "help": "what you saw; a fail needs it"},
        },
    ),
    "report": Command(
        "stored:report",
        "print a stored run beside the baseline",
        ["--run latest --html run.html"],
        flags.OUTPUT,
        {"--run": _RUN, "named": {"nargs": "?", "metavar": "RUN", "help": "the same as --run"}},
    ),
    "baseline": Command(
        "stored:baseline",
        "make a complete run the baseline",
        ["latest"],
        [Flag("policy", "promote although cases of the present baseline may be lost", name="force"), JSON],
        {"run": _RUN},
    ),
    "check": Command(
        "lint:check", "report every fault in features, specs, config and manifest", [""], [JSON]
    ),
    "bind": Command(
        "listing:bind",
        "print starter bindings for unbound cases",
        [">> .ratchet/evals/specs/new.yaml"],
        flags.SCOPE,
    ),
    "shell": Command(
        "shell:shell",
        "open a shell in a case's fresh working copy",
        ["'features/cart#pay'"],
        [Flag("execution", "reuse no setup", name="fresh")],
        {"id": {"metavar": "ID", "help": "the case's id, or a glob that matches one"}},
    ),
    "runs": Command(
        "history:runs",
        "list stored runs, newest first",
        ["", "--case 'features/cart#pay' --limit 50"],
        [JSON],
        {
            "--case": {"metavar": "ID", "help": "show this case over time", "action": Once},
            "--limit": {
                "type": int,
                "default": 10,
                "metavar": "N",
                "help": "how many (default: 10; 0 is all)",
            },
        },
    ),
    "prune": Command(
        "history:prune",
        "remove old runs, but not the baseline's or one with a manual verdict",
        ["--keep 20"],
        [JSON],
        {"--keep": {"required": True, "type": int, "metavar": "N", "help": "how many of the newest to keep"}},
    ),
    "merge": Command(
        "running:merge",
        "join shards into one whole run",
        ["shards/*.json --junit junit.xml"],
        [*flags.POLICY, *flags.OUTPUT],
        {"files": {"nargs": "+", "metavar": "FILE", "help": "the run file of each shard"}},
    ),
}

TOP = {
    "init": Command(
        "init:init",
        "write a spec for the project's own tests, or an example, and a dodo.py",
        ["", "--ci github", "--hook claude"],
        arguments={
            "--ci": {"choices": ("github",), "help": "also write a workflow that gates pull requests"},
            "--hook": {
                "action": Once,
                "choices": ("claude", "codex", "gemini", "cursor"),
                "help": "also add a stop hook for this agent",
            },
        },
    ),
    "hook": Command(
        "hook.command:hook",
        "gate a coding agent's work when it stops; `ratchet init --hook` sets this up",
        ["claude", "codex --fail-fast"],
        arguments={
            "agent": {"nargs": "?", "metavar": "AGENT", "help": "claude, codex, gemini or cursor"},
            "flags": {"nargs": REMAINDER, "metavar": "FLAGS", "help": "any flags of `ratchet eval run`"},
        },
    ),
    "doctor": Command("doctor:doctor", "check that this machine has what the project needs", [""], [JSON]),
    "aggregate": Command(
        "aggregate:aggregate",
        "fold assessments into one decision: 0 pass, 1 fail, 2 bad input, 3 no decision",
        ["--expect 2 a.json b.json --json"],
        [JSON],
        {
            "--expect": {"required": True, "type": int, "metavar": "N", "help": "how many there must be"},
            "files": {"nargs": "*", "metavar": "FILE", "help": "one assessment each"},
        },
    ),
    "schema": Command(
        "schema:schema",
        "print the JSON Schema of a file format",
        ["spec > spec.schema.json"],
        arguments={"format": {"choices": ("spec", "config", "manifest", "run", "assessment", "aggregate")}},
    ),
}
