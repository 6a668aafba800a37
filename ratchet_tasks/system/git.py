"""Read-only questions to git."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from subprocess import PIPE, Popen

from ratchet_tasks.system.errors import Unavailable

# The variables that point git at one repository. Git sets them for its hooks.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "CONFIG", "DIR", "GRAFT_FILE", "IMPLICIT_WORK_TREE"),
        *("INDEX_FILE", "INTERNAL_SUPER_PREFIX", "NAMESPACE", "NO_REPLACE_OBJECTS", "OBJECT_DIRECTORY"),
        *("PREFIX", "QUARANTINE_PATH", "REPLACE_REF_BASE", "SHALLOW_FILE", "WORK_TREE"),
    )
)
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


def repository_of(project: Path) -> Path:
    """The root of the repository that holds the project, or the project itself outside of one."""
    return next((folder for folder in (project, *project.parents) if (folder / ".git").exists()), project)


def without_repository(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _REPOSITORY_VARIABLES}


class GitError(Unavailable):
    """Git could not answer, for instance because it distrusts the checkout's owner. Holds git's own words."""


def ask(folder: str | Path, *arguments: str, stdin: bytes = b"", index: str | None = None) -> bytes | None:
    """Git's stdout. None when its answer is no (status 1), there is no repository, or git isn't installed."""
    return _start(folder, *arguments, stdin=stdin, index=index)()


def _start(
    folder: str | Path, *arguments: str, stdin: bytes = b"", index: str | None = None
) -> Callable[[], bytes | None]:
    """Returns a function that waits for the answer."""
    # Only the message, in English, tells "no repository" from other faults.
    env = without_repository(os.environ) | {"LANGUAGE": "en"} | ({"GIT_INDEX_FILE": index} if index else {})
    try:
        # Without the flag, `git status` rewrites the user's index.
        argv = ["git", "--no-optional-locks", *arguments]
        child = Popen(argv, cwd=folder, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    except FileNotFoundError:
        return lambda: None

    def answer() -> bytes | None:
        stdout, stderr = child.communicate(stdin)
        if child.returncode == 0:
            return stdout
        if child.returncode == 1 or b"not a git repository (or any" in stderr:
            return None
        words = stderr.decode(errors="replace").strip() or f"exit {child.returncode}"
        raise GitError(f"git failed in {folder}: {words}")

    return answer


def head(folder: Path) -> tuple[str | None, bool | None]:
    """The commit that is checked out, and whether the tree differs from it. None where git can't tell."""
    try:
        # It runs beside other work, which git's many threads for reading the index would hold up.
        one_thread = ("-c", "core.preloadIndex=false")
        status = ask(folder, *one_thread, "status", "--porcelain=v2", "--branch", "--no-ahead-behind")
    except GitError:
        return None, None
    if status is None:
        return None, None
    lines = status.decode(errors="replace").splitlines()
    commit = next(line.split()[2] for line in lines if line.startswith("# branch.oid"))
    return None if commit == "(initial)" else commit, any(not line.startswith("#") for line in lines)


def resolve(folder: Path, ref: str) -> str | None:
    commit = ask(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return commit.decode().strip() if commit else None


def read_file(folder: Path, commit: str, path: str) -> bytes | None:
    """The file as of the commit, or None when the commit has no such file."""
    try:
        listed = ask(folder, "ls-tree", "--end-of-options", commit, path)
        content = ask(folder, "cat-file", "blob", f"{commit}:./{path}") if listed else b""
    except GitError as error:
        raise GitError(f"{error}\nIf commit {commit} is not in this clone, fetch it.") from None
    if listed is None or content is None:
        raise Unavailable(f"git can't read {path} at commit {commit}. Use a clone that has that commit.")
    return content if listed else None


def changed_files(folder: Path) -> list[str] | None:
    """The paths below the folder that differ from HEAD or are untracked. None outside of a repository."""
    prefix = ask(folder, "rev-parse", "--show-prefix")
    status = ask(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
    if prefix is None or status is None:
        return None
    paths = []
    for entry in status.split(b"\0")[:-1]:
        path = os.fsdecode(entry[3:].removeprefix(prefix.rstrip(b"\n"))).rstrip("/")
        inner = changed_files(folder / path) if os.path.exists(folder / path / ".git") else None
        paths += [path] if inner is None else [f"{path}/{name}" for name in inner]
    return paths


def unignored_files(folder: Path) -> list[str]:
    """Tracked and untracked files below the folder, less what git ignores. Needs no repository."""
    # Git's search for untracked files takes as long as our look at the tracked ones.
    search = _start(folder, *_UNTRACKED)
    try:
        found = _existing(folder, tracked := ask(folder, "ls-files", "-z", "--cached") or b"")
    finally:
        untracked = search()
    if untracked:
        found = sorted(dict.fromkeys([*found, *_existing(folder, untracked)]))
    files = found if tracked or untracked else files_by_ignore_rules(folder)
    if files is None:
        raise Unavailable(f"git can't list the files of {folder}. Install git, which knows what to ignore.")
    return files


def files_by_ignore_rules(folder: Path) -> list[str] | None:
    """What the folder's .gitignore files leave, as if it were in no repository. None without git."""
    with tempfile.TemporaryDirectory(prefix="ratchet-git-") as empty:
        ask(empty, "init", "--quiet", "--bare", "--template=")
        names = ask(folder, f"--git-dir={empty}", "--work-tree=.", *_UNTRACKED)
    return None if names is None else _existing(folder, names)


def _existing(folder: Path, names: bytes) -> list[str]:
    """The listed files and links that exist, with those of submodules."""
    files = dict.fromkeys(os.fsdecode(names).replace("/\0", "\0").split("\0")[:-1])
    # Reading each folder once is much faster than asking about each file.
    plain = _files_in(folder, dict.fromkeys([name[: name.rfind("/") + 1] for name in files]))
    for name in set(files).difference(plain):
        if not (os.path.islink(path := os.path.join(folder, name)) or os.path.isfile(path)):
            del files[name]
            if os.path.exists(os.path.join(path, ".git")):
                files |= dict.fromkeys(f"{name}/{inner}" for inner in unignored_files(Path(path)))
    return sorted(files)


def _files_in(root: Path, prefixes: Iterable[str]) -> list[str]:
    files, top = [], f"{root}/"
    for prefix in prefixes:
        try:
            with os.scandir(top + prefix) as entries:
                files += [prefix + entry.name for entry in entries if entry.is_file()]
        except OSError:
            continue
    return files
