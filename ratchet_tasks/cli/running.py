"""`eval run` and `eval merge`: the wrapper's door to the graph."""

from argparse import Namespace

from ratchet_tasks.cli.common import options_of
from ratchet_tasks.graph.engine import execute
from ratchet_tasks.run.agenda import make_agenda
from ratchet_tasks.run.session import Session
from ratchet_tasks.suite.project import Project


def run(arguments: Namespace) -> int:
    return execute(Session(make_agenda(Project.find(), options_of(arguments))))


def merge(arguments: Namespace) -> int:
    from ratchet_tasks.run.merging import Shards

    shards = Shards(Project.find(), arguments.files, options_of(arguments))
    session = Session(shards.agenda)
    session.on_start = shards.bring_artifacts
    return execute(session)
