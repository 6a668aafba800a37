"""What the commands share."""

from argparse import Namespace
from pathlib import Path

from ratchet_tasks.plan.flags import Options, to_options
from ratchet_tasks.store import documents
from ratchet_tasks.system.console import OUT, show
from ratchet_tasks.system.text import plain


def options_of(arguments: Namespace) -> Options:
    return to_options(vars(arguments), Path.cwd())


def answer(arguments: Namespace, document: object, text: str) -> None:
    show(OUT, documents.encode(document) if arguments.json else plain(text) + "\n")
