"""A git repository for the copies, which shares nothing with the user's."""

import os
import shutil
from pathlib import Path

from ratchet_tasks.system import git
from ratchet_tasks.trees.pack import freeze
from ratchet_tasks.trees.scan import scan
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.workspace import Workspace


def private_repository(project: Path, workspace: Workspace) -> Tree | None:
    """A tree of just `.git`, with the project's history, refs and index. None when git has none to give.

    It lasts as long as the workspace's folder, which must be empty. The objects are copied there once, and
    not borrowed, because git sets the time of each borrowed object that it would otherwise write.
    """
    repository = git.repository_of(project)
    if not (repository / ".git").exists():
        return None
    top = Path(workspace.folder, "top")
    own = top / ".git"
    clone = ["git", "clone", "--quiet", "--mirror", "--no-hardlinks", "--dissociate", "--template="]
    if not (shutil.which("git") and workspace.run([*clone, "--origin=origin", str(repository), str(own)]).ok):
        return None
    # In a monorepo these paths lead from the project's root, which is the root of each copy.
    index = git.ask(project, "ls-files", "--stage", "-z") or b""
    for arguments, stdin in (
        # The remote is the user's repository, and a push would write to it.
        (["config", "--remove-section", "remote.origin"], None),
        (["config", "core.bare", "false"], None),
        (["update-index", "-z", "--index-info"], index),
    ):
        if not workspace.run(["git", f"--git-dir={own}", *arguments], folder=str(top), stdin=stdin).ok:
            return None
    objects = (own / "objects").rename(Path(workspace.folder, "objects"))
    (own / "objects/info").mkdir(parents=True)
    (own / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
    return freeze(scan(bytes(top)), os.fsencode(f"{workspace.folder}/pack"))[0]
