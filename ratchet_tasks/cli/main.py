"""The `ratchet` command: its parser, and the one handler of errors."""

import argparse
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from ratchet_tasks import __version__, flags
from ratchet_tasks.flags import Flag, Parser
from ratchet_tasks.system.console import exit_status_of

_OVERVIEW = """\
examples:
  ratchet init                   write a small suite that passes
  ratchet eval run               judge it
  ratchet eval baseline latest   make that run the baseline

exit status: 0 pass, 1 fail, 2 refused, 3 incomplete, 130 or 143 interrupted"""


def main(arguments: list[str] | None = None) -> int:
    return exit_status_of(lambda: _dispatch(sys.argv[1:] if arguments is None else arguments))


def _dispatch(arguments: list[str]) -> int:
    parsed = _parser().parse_args(arguments)
    module, function = parsed.handler.split(":")
    status: int = getattr(import_module(f"ratchet_tasks.cli.{module}"), function)(parsed)
    return status


def _command(
    commands: Any, name: str, handler: str, summary: str, example: str, options: Iterable[Flag] = ()
) -> Parser:
    examples = "".join(f"\n  {line}" for line in example.splitlines())
    parser: Parser = commands.add_parser(
        name, help=summary, description=summary, epilog=f"examples:{examples}"
    )
    parser.set_defaults(handler=handler)
    parser.add_flags(options)
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="ratchet", description="Gherkin scenarios as a regression gate.", epilog=_OVERVIEW)
    parser.add_argument("--version", action="version", version=f"ratchet {__version__}")
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "list, judge and report on the suite"
    evals = top.add_parser("eval", help=summary, description=summary, epilog=_OVERVIEW)
    _add_eval_commands(evals.add_subparsers(required=True, metavar="COMMAND"))

    _command(top, "init", "init:init", "write a small suite that passes, and a dodo.py", "ratchet init")
    summary = "check that this machine has what the project needs"
    _command(top, "doctor", "doctor:doctor", summary, "ratchet doctor", [flags.JSON])

    summary = "fold assessments into one decision: 0 pass, 1 fail, 2 bad input, 3 no decision"
    example = "ratchet aggregate --expect 2 a.json b.json --json"
    aggregate = _command(top, "aggregate", "aggregate:aggregate", summary, example, [flags.JSON])
    aggregate.add_argument("--expect", required=True, type=int, metavar="N", help="how many there must be")
    aggregate.add_argument("files", nargs="*", metavar="FILE", help="one assessment each")

    example = "ratchet schema spec > spec.schema.json"
    schema = _command(top, "schema", "schema:schema", "print the JSON Schema of a file format", example)
    schema.add_argument("format", choices=("spec", "config", "manifest", "run", "assessment", "aggregate"))
    return parser


def _add_eval_commands(commands: Any) -> None:
    summary, example = "list the cases and their bindings", "ratchet eval set --path auth --no-holdout"
    _command(commands, "set", "listing:list_cases", summary, example, [*flags.SCOPE, flags.JSON])

    example = (
        "ratchet eval run\nratchet eval run --case '*#checkout' --no-invariants\n"
        "ratchet eval run --baseline-ref origin/main --frozen --junit junit.xml"
    )
    run = _command(commands, "run", "running:run", "judge the cases, and store the run", example)
    for title, group in flags.RUN_GROUPS.items():
        run.add_flags(group, title)

    example = (
        "ratchet eval record --run latest --case 'features/cart#pay' --verdict fail --evidence 'no receipt'"
    )
    record = _command(commands, "record", "stored:record", "set one verdict by hand", example, [flags.JSON])
    record.add_argument("--run", required=True, metavar="RUN", help="a run id, or latest")
    record.add_argument("--case", required=True, metavar="ID", help="the case's id")
    record.add_argument("--verdict", required=True, choices=("pass", "fail", "unjudged"))
    record.add_argument("--evidence", default="", metavar="TEXT", help="what you saw; a fail needs it")

    summary, example = (
        "print a stored run beside the baseline",
        "ratchet eval report --run latest --html run.html",
    )
    report = _command(commands, "report", "stored:report", summary, example, flags.OUTPUT)
    report.add_argument("--run", metavar="RUN", help="a run id, or latest")
    report.add_argument("named", nargs="?", metavar="RUN", help="the same as --run")

    summary, example = "make a complete run the baseline", "ratchet eval baseline latest"
    force = Flag("force", "promote a narrowed run although it drops cases from the baseline")
    baseline = _command(commands, "baseline", "stored:baseline", summary, example, [force, flags.JSON])
    baseline.add_argument("run", metavar="RUN", help="a run id, or latest")

    summary = "report every fault in features, specs, config and manifest"
    _command(commands, "check", "lint:check", summary, "ratchet eval check", [flags.JSON])

    summary, example = (
        "print starter bindings for unbound cases",
        "ratchet eval bind > .ratchet/evals/specs/new.yaml",
    )
    _command(commands, "bind", "listing:bind", summary, example, flags.SCOPE)

    summary, example = "open a shell in a case's fresh working copy", "ratchet eval shell 'features/cart#pay'"
    shell = _command(commands, "shell", "shell:shell", summary, example, [Flag("fresh", "reuse no setup")])
    shell.add_argument("id", metavar="ID", help="the case's id, or a glob that matches one")

    example = "ratchet eval runs\nratchet eval runs --case 'features/cart#pay' --limit 50"
    runs = _command(commands, "runs", "history:runs", "list stored runs, newest first", example, [flags.JSON])
    runs.add_argument("--case", metavar="ID", help="show this case over time")
    runs.add_argument(
        "--limit", type=int, default=10, metavar="N", help="how many runs (default: 10; 0 is all)"
    )

    summary = "remove old runs, but not the baseline's or one with a manual verdict"
    prune = _command(
        commands, "prune", "history:prune", summary, "ratchet eval prune --keep 20", [flags.JSON]
    )
    prune.add_argument("--keep", required=True, type=int, metavar="N", help="how many of the newest to keep")

    summary, example = "join shards into one whole run", "ratchet eval merge shards/*.json --junit junit.xml"
    merge = _command(commands, "merge", "running:merge", summary, example, [*flags.POLICY, *flags.OUTPUT])
    merge.add_argument("files", nargs="+", metavar="FILE", help="the run file of each shard")
