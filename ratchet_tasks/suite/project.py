"""Where a project keeps things."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from ratchet_tasks.system import dotenv_files
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import suggest

CACHE_FOLDER = "ratchet-v1"


class Project:
    """A folder that holds `.ratchet/`, and the paths inside it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / ".ratchet"
        self.evals = self.home / "evals"
        self.specs = self.evals / "specs"
        self.fixtures = self.evals / "fixtures"
        self.runs = self.evals / "runs"

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if os.path.isdir(folder / ".ratchet"):
                return cls(folder)
        raise Refusal(f"No .ratchet/ folder in {start} or above it. `ratchet init` makes one.")

    @cached_property
    def secrets(self) -> Secrets:
        """Of the environment, and of the `.env` files of the project, its fixtures and its repository."""
        secrets = Secrets(os.environ)
        repository = next(
            (folder for folder in (self.root, *self.root.parents) if (folder / ".git").exists()), self.root
        )
        for folder, depth in ({repository: 0} | {self.root: 2, self.fixtures: 3}).items():
            secrets.add(dotenv_files.variables_in(str(folder), depth))
        return secrets

    @classmethod
    def secrets_here(cls) -> Secrets:
        """For a command that also works outside of a project."""
        try:
            return cls.find().secrets
        except (Refusal, OSError):
            return Secrets(os.environ)

    def spellings(self) -> list[str]:
        """The root's real path, and the one that the shell reached it by."""
        typed = Path(os.environ.get("PWD", ""))
        linked = [
            path for path in (typed, *typed.parents) if path.is_absolute() and path.resolve() == self.root
        ]
        return list(dict.fromkeys(map(str, [self.root, *linked])))

    def label(self, path: str | Path) -> str:
        """A path as messages and run files give it."""
        return os.fsencode(path).decode(errors="replace").removeprefix(f"{self.root}/")

    def missing_fixture(self, name: str, locate: Callable[[bytes], bytes] = bytes) -> str | None:
        """What to say if it has no folder. `locate` gives the place from which a real path is read."""
        if os.path.isdir(locate(os.path.realpath(bytes(self.fixtures / name)))):
            return None
        known = os.listdir(self.fixtures) if self.fixtures.is_dir() else []
        return f"The fixture '{name}' is not a folder in .ratchet/evals/fixtures/.{suggest(name, known)}"

    def cache(self, configured: str | None) -> Path:
        """A subfolder of our own, since the folder that the user names may hold other things."""
        chosen = os.environ.get("RATCHET_CACHE_DIR") or configured
        base = self.root / os.path.expanduser(chosen) if chosen else self.evals / "fixtures_cache"
        return base / CACHE_FOLDER

    def files(self, top: str, endings: tuple[str, ...], above: frozenset[str] = frozenset()) -> Iterator[str]:
        """The files below `top`, links followed, without the side files of macOS and Emacs."""
        try:
            with os.scandir(top) as listing:
                entries = list(listing)
        except FileNotFoundError:
            return
        except NotADirectoryError:
            yield top
            return
        except OSError as error:
            raise Refusal(f"{self.label(top)}: can't be read: {error.strerror}.") from None
        for entry in entries:
            if entry.name.startswith(("._", ".#")):
                continue
            if entry.is_symlink() and os.path.isdir(entry):
                real = os.path.realpath(entry)
                if real not in above and not Path(top).resolve().is_relative_to(real):
                    yield from self.files(entry.path, endings, above | {real})
            elif entry.is_dir(follow_symlinks=False):
                yield from self.files(entry.path, endings, above)
            elif entry.name.lower().endswith(endings):
                yield entry.path
            elif entry.is_symlink() and "." not in entry.name and not os.path.exists(entry):
                raise Refusal(f"{self.label(entry.path)}: links to a folder that is missing. Mend the link.")
