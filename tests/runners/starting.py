"""Starts a real runner in a real working copy, without the rest of a run."""

import os
from contextlib import closing
from textwrap import dedent

from ratchet_tasks.runners.selection import Selection
from ratchet_tasks.runners.start import run_tests
from ratchet_tasks.suite.bindings import Runner
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.scan import scan
from ratchet_tasks.verdict.scope import Scope
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.workspace import CopyWorkspace


def only(**keys):
    return Selection(Scope("store", **keys))


class Started:
    def __init__(self, results, batches):
        self.results, self.error, self.batches = results, results.error, batches
        self.ids = [f"{test.file}#{test.name}" for test in results.tests]
        self.tests = {test.name: test for test in results.tests}
        self.verdicts = {test.name: test.verdict for test in results.tests}
        assert len(set(self.ids)) == len(self.ids)
        assert [test for batch in batches for test in batch] == results.tests


class Project:
    """Its runner is called `unit`."""

    def __init__(self, box):
        self.box = box

    def write(self, path, content):
        return self.box.write(path, dedent(content).lstrip("\n") if isinstance(content, str) else content)

    def start(self, type, selection=None, timeout_ms=60_000, should_stop=bool, **keys):
        box, batches = self.box, []
        runner = Runner(type=type, include=["."], **keys)
        host = Host([str(box.root)], box.temp / "cache", box.env, Secrets(box.env), Cancel(), 1)
        with closing(host), host.copies.lend(scan(os.fsencode(box.root))) as copy:
            workspace = CopyWorkspace(host, copy.folder, dict(host.env), timeout_ms, copy)
            results = run_tests(
                "unit", runner, workspace, selection or Selection(), batches.append, should_stop
            )
        return Started(results, batches)
