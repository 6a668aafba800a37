"""A git repository for the copies, which shares nothing with the user's."""

import os
from pathlib import Path

from ratchet_tasks.system import git
from ratchet_tasks.trees.pack import freeze
from ratchet_tasks.trees.scan import scan
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.workspace import Workspace


def private_repository(project: Path, workspace: Workspace) -> Tree | None:
    """A tree of just `.git`, with the project's history, refs and index. None when git has none to give.

    It lasts as long as the workspace's folder. The objects are copied there once, and not borrowed,
    because git sets the time of each borrowed object that it would otherwise write.
    """
    try:
        # In a monorepo these paths lead from the project's root, which is the root of each copy.
        index = git.ask(project, "ls-files", "--stage", "-z")
    except git.GitError:
        index = None
    if index is None:
        return None
    repository, top = git.repository_of(project), Path(workspace.folder, "top")
    top.mkdir()
    own = top / ".git"
    clone = ["clone", "--quiet", "--mirror", "--no-hardlinks", "--dissociate", "--template="]
    steps = (
        (["-c", "clone.defaultRemoteName=origin", *clone, str(repository), str(own)], None),
        # The remote is the user's repository, and a push would write to it.
        ([f"--git-dir={own}", "config", "--remove-section", "remote.origin"], None),
        ([f"--git-dir={own}", "config", "core.bare", "false"], None),
        ([f"--git-dir={own}", "update-index", "-z", "--index-info"], index),
    )
    if not all(workspace.run(["git", *step], folder=str(top), stdin=stdin).ok for step, stdin in steps):
        return None
    objects = (own / "objects").rename(Path(workspace.folder, "objects"))
    (own / "objects/info").mkdir(parents=True)
    (own / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
    return freeze(scan(bytes(top)), os.fsencode(f"{workspace.folder}/pack"))[0]
