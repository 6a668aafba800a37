"""The `ratchet` command."""

import sys
from importlib import import_module
from typing import Any

from ratchet_tasks import __version__
from ratchet_tasks.cli.commands import EVAL, TOP, Command
from ratchet_tasks.graph import leave_out_doits_command_line
from ratchet_tasks.plan.flags import Parser
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import locale
from ratchet_tasks.system.console import exit_status_of
from ratchet_tasks.system.garbage import collected_rarely

_OVERVIEW = """\
examples:
  ratchet init                   write a spec for the project's tests
  ratchet eval run               judge them
  ratchet eval baseline latest   make that run the baseline

exit status: 0 pass, 1 fail, 2 refused, 3 incomplete, 130 or 143 interrupted"""


def main() -> int:
    locale.restart_in_utf8_mode()
    leave_out_doits_command_line()
    with collected_rarely():
        return exit_status_of(lambda: _dispatch(sys.argv[1:]), Project.secrets_here)


def _dispatch(words: list[str]) -> int:
    parser = Parser(prog="ratchet", description="Your tests and scenarios as a gate.", epilog=_OVERVIEW)
    parser.add_argument("--version", action="version", version=f"ratchet {__version__}")
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "list, judge and report on the suite"
    evals = top.add_parser("eval", help=summary, description=summary, epilog=_OVERVIEW)
    if words[:1] == ["eval"]:
        _add_commands(evals.add_subparsers(required=True, metavar="COMMAND"), EVAL, words[1:])
    else:
        _add_commands(top, TOP, words)
    arguments, unknown = parser.parse_known_args(words)
    if unknown:
        arguments.parser.refuse_unknown(unknown[0])
    module, function = arguments.handler.split(":")
    status: int = getattr(import_module(f"ratchet_tasks.cli.{module}"), function)(arguments)
    return status


def _add_commands(subparsers: Any, commands: dict[str, Command], words: list[str]) -> None:
    """Only the one that is named, if one is: building them all takes a tenth of a short command's time."""
    for name in [word for word in words[:1] if word in commands] or commands:
        command = commands[name]
        parser: Parser = subparsers.add_parser(name, help=command.summary, description=command.summary)
        parser.epilog = "examples:" + "".join(
            f"\n  {parser.prog} {rest}".rstrip() for rest in command.examples
        )
        parser.set_defaults(handler=command.handler, parser=parser)
        for argument, keywords in command.arguments.items():
            parser.add_argument(argument, **keywords)
        parser.add_flags(command.flags)
