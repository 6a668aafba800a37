"""`eval run` and `eval merge`."""

from argparse import Namespace

from ratchet_tasks.cli.common import options_of
from ratchet_tasks.graph.tasks import execute
from ratchet_tasks.run.planning import make_plan
from ratchet_tasks.run.session import Session
from ratchet_tasks.suite.project import Project


def run(arguments: Namespace) -> int:
    return execute(Session(make_plan(Project.find(), options_of(arguments))))


def merge(arguments: Namespace) -> int:
    from ratchet_tasks.run.merging import plan_merge

    return execute(Session(plan_merge(Project.find(), arguments.files, options_of(arguments))))
