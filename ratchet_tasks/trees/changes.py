"""How the working tree differs from a commit. The repository is only read."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.system import git

_ABSENT, _SUBMODULE = "000000", "160000"
# With a split index, git would write the shared half of our own index into the repository.
_OWN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--no-relative")


class Blob(NamedTuple):
    """A file as a commit has it. `repository` is the checkout, maybe a submodule's, that holds the object."""

    repository: Path
    mode: str
    id: str


class Changes:
    """The files that differ between a commit and the working tree, untracked ones and submodules included.

    Paths are absolute, and cover the whole repository. `blobs` has None for a file that the commit lacks.
    `lost` has the commit's submodules that were removed, whose files can't be read any more.
    Without a commit, the working tree is compared with HEAD, or with nothing before the first commit.
    """

    def __init__(self, root: Path, commit: str | None = None) -> None:
        self.root, self.top = root, git.repository_of(root)
        self.lost: list[Path] = []
        self.blobs = dict(_compare(self.top, commit or git.resolve(self.top, "HEAD"), self.lost))

    def below(self, folder: Path) -> dict[str, Blob | None]:
        """Those in a folder, by their path from it."""
        prefix = os.path.join(folder, "")
        return {path[len(prefix) :]: blob for path, blob in self.blobs.items() if path.startswith(prefix)}

    def write_old(self, paths: Iterable[str], mirror: Path) -> None:
        """Writes the commit's form of changed files as a checkout would. `mirror` stands for the top."""
        entries: dict[Path, list[str]] = {}
        for path in paths:
            if blob := self.blobs[path]:
                inner = os.path.relpath(path, blob.repository)
                entries.setdefault(blob.repository, []).append(f"{blob.mode} {blob.id}\t{inner}\0")
        for repository, lines in entries.items():
            prefix = os.path.join(mirror / repository.relative_to(self.top), "")
            with tempfile.TemporaryDirectory(prefix="ratchet-git-") as temp:
                index = f"{temp}/index"
                _git(repository, index, "update-index", "-z", "--index-info", stdin="".join(lines))
                _git(repository, index, "checkout-index", "--all", "--force", f"--prefix={prefix}")

    def patch(self, paths: Iterable[str] | None = None, options: Iterable[str] = ()) -> bytes:
        """A unified diff of these changed files, or of all in the project, with paths from its root."""
        chosen = [
            os.path.join(self.root, path) for path in (self.below(self.root) if paths is None else paths)
        ]
        if not chosen:
            return b""
        with tempfile.TemporaryDirectory(prefix="ratchet-diff-") as name:
            temp = Path(name)
            old = temp / "old" / self.root.relative_to(self.top)
            old.mkdir(parents=True)
            self.write_old(chosen, temp / "old")
            old.rename(temp / "a")
            (temp / "b").mkdir()
            for path in chosen:
                copy_file(path, temp / "b" / os.path.relpath(path, self.root))
            compare = ("diff", "--no-index", "--no-prefix", "--unified=3", *_PLAIN_DIFF, "--output=patch")
            git.ask(temp, "-c", "core.quotePath=false", *compare, *options, "a", "b")
            return (temp / "patch").read_bytes()


def is_file_or_link(path: str | Path) -> bool:
    return os.path.islink(path) or os.path.isfile(path)


def copy_file(source: str | Path, target: Path) -> None:
    """With its mode and its time. A link stays a link, and anything else is left out."""
    if is_file_or_link(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


def _git(folder: Path, index: str, *arguments: str, stdin: str = "") -> list[str]:
    answer = git.ask(folder, *_OWN_INDEX, *arguments, stdin=os.fsencode(stdin), index=index)
    if answer is None:
        raise git.GitError(f"`git {arguments[0]}` failed in {folder}. It needs git, and a whole repository.")
    return os.fsdecode(answer).split("\0")[:-1]


def _compare(top: Path, commit: str | None, lost: list[Path]) -> Iterator[tuple[str, Blob | None]]:
    own_index = git.ask(top, "rev-parse", "--git-path", "index")
    if own_index is None:
        raise git.GitError(f"{top} is in no git repository, so there is no commit to compare it with.")
    if commit is None:
        yield from _all_new(top)
        return
    with tempfile.TemporaryDirectory(prefix="ratchet-git-") as temp:
        # `git diff` refreshes the index that it reads, so it gets a copy.
        index = f"{temp}/index"
        with suppress(FileNotFoundError):
            shutil.copy2(top / os.fsdecode(own_index).removesuffix("\n"), index)
        listed = _git(top, index, "ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
        # Git doesn't look at a file that is marked as unchanged, or as outside a sparse checkout.
        marked = [line[2:] for line in listed if line[0] in "hsS" and os.path.lexists(top / line[2:])]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree") if marked else ():
            _git(top, index, "update-index", flag, "-z", "--stdin", stdin="\0".join([*marked, ""]))
        raw = ("--raw", "-z", "--no-abbrev", "--ignore-submodules=none", *_PLAIN_DIFF)
        found = _git(top, index, "-c", "diff.autoRefreshIndex=true", "diff", *raw, commit, "--")
    for name in (line[2:] for line in listed if line[0] == "?"):
        yield from _all_new(top / name) if name.endswith("/") else [(f"{top}/{name}", None)]
    for summary, name in zip(found[::2], found[1::2], strict=True):
        old_mode, new_mode, old_id, *_ = summary[1:].split()
        if old_mode == _SUBMODULE and (top / name / ".git").exists():
            yield from _compare_submodule(top / name, old_id, lost)
        elif old_mode == _SUBMODULE and new_mode != _SUBMODULE:
            lost.append(top / name)
        elif new_mode == _SUBMODULE and (top / name / ".git").exists():
            yield from _all_new(top / name)
        if old_mode not in (_ABSENT, _SUBMODULE):
            yield f"{top}/{name}", Blob(top, old_mode, old_id)
        elif new_mode not in (_ABSENT, _SUBMODULE):
            yield f"{top}/{name}", None


def _all_new(folder: Path) -> Iterator[tuple[str, None]]:
    return ((f"{folder}/{name}", None) for name in git.unignored_files(folder))


def _compare_submodule(folder: Path, commit: str, lost: list[Path]) -> Iterator[tuple[str, Blob | None]]:
    if git.resolve(folder, commit) is None:
        advice = f"Fetch it with `git -C {folder} fetch origin {commit}`."
        raise git.GitError(f"The submodule {folder} lacks the commit that it had on the base. {advice}")
    yield from _compare(folder, commit, lost)
