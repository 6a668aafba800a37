"""The files that a commit would hold, for `--staged`."""

import os
from pathlib import Path

from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import some


def staged_files(root: Path) -> list[str]:
    """They are read from the working tree, so this refuses where that differs from the index."""
    # `git commit --all` stages into an index of its own, and names it from the top of the repository.
    own_index = os.environ.get("GIT_INDEX_FILE")
    index = own_index and str(git.repository_of(root) / own_index)
    listed = git.ask(root, "ls-files", "-z", "--recurse-submodules", index=index)
    status = git.ask(
        root, "status", "-z", "--porcelain", "--no-renames", "-uno", "--ignore-submodules", ".", index=index
    )
    if listed is None or status is None:
        raise Refusal("--staged needs a git repository.")
    if unstaged := [line[3:] for line in os.fsdecode(status).split("\0") if line[1:2].strip()]:
        advice = "Stage or stash them, or commit through pre-commit, which sets them aside."
        raise Refusal(f"--staged: unstaged edits could hide a staged bug: {some(unstaged)}. {advice}")
    return [name for name in os.fsdecode(listed).split("\0") if name and os.path.lexists(root / name)]
