"""Reading the tree that a setup left in its site, the working copy that it ran in."""

import os
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.setups.python_layer import PythonLayer
from ratchet_tasks.setups.secret_inputs import freeze_site
from ratchet_tasks.system.files import is_within
from ratchet_tasks.system.git import repository_of
from ratchet_tasks.system.text import some
from ratchet_tasks.trees.scan import Treatment, is_interpreter, scan
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.working_copy import WorkingCopy


class Site(NamedTuple):
    """The working copy of a setup that succeeded. `source` are the files that it was made from."""

    copy: WorkingCopy
    layer: PythonLayer
    source: Tree
    fixture: str | None
    left_running: bool

    def read(self, host: Host, pack: bytes) -> tuple[Tree, str | None]:
        """The set-up tree, and why it must not be cached, if so."""
        root, project = os.fsencode(self.copy.folder), os.fsencode(host.live_paths[0])
        repository = bytes(repository_of(Path(host.live_paths[0])))
        live_links = []

        def leaving(target: bytes) -> Treatment:
            if is_within(target, os.fsencode(host.scratch.folder)):
                # What the setup put beside its tree is removed with this run.
                return "content"
            if not is_within(target, repository) or is_interpreter(target):
                return "link"
            live_links.append(target)
            return "content"

        alias = b"%b/.ratchet/evals/fixtures/%b" % (project, self.fixture.encode()) if self.fixture else None
        listed = scan(root, leaving, alias=alias, serving=self.left_running)
        tree, held = freeze_site(listed, self.source, pack, root, host.secrets, busy=self.left_running)
        tree = self.layer.unless_unused(tree)
        holders = some(sorted(f"${name}" for name in held))
        reasons = {
            "it leaves a process running": self.left_running,
            "it links to a path in the live project": bool(live_links),
            "it changes nothing in its tree": self._is_unchanged(tree),
            f"its tree holds a secret from {holders}": bool(held),
        }
        return tree, next((reason for reason, holds in reasons.items() if holds), None)

    def _is_unchanged(self, after: Tree) -> bool:
        """A file that spells the fixture's path was rewritten for the site, so its time has to tell."""
        if len(self.source.nodes) != len(after.nodes):
            return False
        return all(
            old.path == new.path and (old.mtime == new.mtime if laid.root_at else old.content == new.content)
            for laid, old, new in zip(self.copy.tree.nodes, self.source.nodes, after.nodes, strict=True)
        )
