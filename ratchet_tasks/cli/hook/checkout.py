"""What the hook asks of the checkout: its branch, the commit to compare with, and whether it has changed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ratchet_tasks.suite.project import Project
from ratchet_tasks.system import git
from ratchet_tasks.system.digests import digest

_MOST_ANCESTORS = "2000"


def _lines(root: Path, *arguments: str) -> list[str]:
    return os.fsdecode(git.ask(root, *arguments) or b"").splitlines()


def branch_name(root: Path) -> str:
    return "".join(_lines(root, "symbolic-ref", "--quiet", "--short", "HEAD"))


def has_suite(root: Path, commit: str) -> bool:
    return bool(_lines(root, "ls-tree", commit, ".ratchet"))


def base_commit(root: Path, head: str, trusted: Sequence[str]) -> str:
    """Where the work started. If the suite came later, the commit that brought it has the oldest checks."""
    start = _start_of_work(root, head, trusted)
    if start == head or has_suite(root, start):
        return start
    return next(iter(_lines(root, "rev-list", "--reverse", f"{start}..{head}", "--", ".ratchet")), start)


def is_on_default_branch(root: Path, head: str) -> bool:
    """Also true in a repository that has no default branch."""
    return base_commit(root, head, trusted=()) == head


def _start_of_work(root: Path, head: str, trusted: Sequence[str]) -> str:
    """The merge base with the default branch. On that branch, a commit must not excuse what it brought."""
    patterns = ("refs/remotes/origin/HEAD", "refs/remotes/*/HEAD", "refs/heads/main", "refs/heads/master")
    refs = _lines(root, "for-each-ref", "--format=%(refname)", *patterns)
    refs.sort(key=lambda ref: (ref != patterns[0], ref.startswith("refs/heads/"), ref))
    base = "".join(_lines(root, "merge-base", refs[0], head)) if refs else ""
    if base and base != head:
        return base
    if head in trusted or not trusted:
        return head
    ancestors = _lines(root, "rev-list", "--topo-order", f"--max-count={_MOST_ANCESTORS}", head)
    if found := next((commit for commit in ancestors if commit in trusted), None):
        return found
    # The trusted commit was amended or rebased, and git may have pruned it since.
    shared = _lines(root, "merge-base", trusted[-1], head) if git.resolve(root, trusted[-1]) else []
    return shared[0] if shared else head


def tree_state(project: Project, ignored_inputs: list[str]) -> str:
    """A fingerprint that changes with any write to a file of the project or of its suite."""
    stamps = []
    for path in sorted({*git.unignored_files(project.root), *ignored_inputs, *_suite_files(project)}):
        with suppress(OSError):
            info = os.stat(f"{project.root}/{path}")
            stamps.append((path, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns))
    return digest(repr(stamps).encode(errors="backslashreplace"))


def _suite_files(project: Project) -> Iterator[str]:
    """Git may be told to ignore them."""
    for folder, folders, names in os.walk(project.home):
        if folder == str(project.evals):
            folders[:] = (name for name in folders if name not in ("runs", "fixtures_cache"))
        yield from (f"{project.label(folder)}/{name}" for name in names)
