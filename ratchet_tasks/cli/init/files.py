"""The project's files, as `init` reads them. Paths lead from the root, which is the folder "."."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from ratchet_tasks.system import git
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.includes import select

Table = dict[str, Any]
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|\.ratchet)/")
_SIDE_FOLDER = re.compile(
    r"(?:^|/)(?:\.[^/]*|_?examples?|samples?|demos?|docs?|templates?|bench(?:marks?)?|playgrounds?"
    r"|_*fixtures?_*|test[-_]?data|_?vendor(?:ed)?|third[-_]?party|\{\{[^/]*)(?=/)"
)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__)/.+/")


class Files:
    """The files that a working copy can hold: those that git doesn't ignore."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths = sorted(path for path in git.unignored_files(root) if not is_installed(path))
        self._known = set(self.paths)

    def __contains__(self, path: str) -> bool:
        return path in self._known

    def below(self, folder: str, pattern: str = "") -> list[str]:
        """The files in and below the folder in whose path from there the regex is found."""
        search, start = re.compile(pattern).search, 0 if folder == "." else len(folder) + 1
        return [path for path in select(self.paths, folder) if search(path[start:])]

    def present(self, folder: str, *entries: str) -> list[str]:
        """Those of the folder's files, subfolders or globs that exist."""
        paths = dict.fromkeys(join(folder, entry) for entry in entries)
        return [path for path in paths if not path.startswith(("../", "/")) and select(self.paths, path)]

    def packages(self, *manifests: str) -> list[str]:
        """The folders that hold one of these files, outermost first. Examples and test data don't count."""
        found = {
            folder_of(path)
            for path in self.paths
            if posixpath.basename(path) in manifests and not (side_folder(path) or _TEST_FOLDER.search(path))
        }
        return sorted(found, key=lambda folder: (folder != ".", folder.split("/")))

    def text(self, path: str) -> str:
        """Empty for a file that the project lacks."""
        if path not in self or not (self.root / path).is_file():
            return ""
        with open(self.root / path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(64 * MIB)

    def toml(self, path: str) -> Table:
        return self.parsed(path, tomllib.loads)

    def json(self, path: str) -> Table:
        return self.parsed(path, json.loads)

    def yaml(self, path: str) -> Table:
        return self.parsed(path, yaml.safe_load)

    def ini(self, path: str) -> Table:
        return self.parsed(path, _parse_ini)

    def parsed(self, path: str, parse: Callable[[str], object]) -> Table:
        text = self.text(path)
        try:
            return table(parse(text)) if text.strip() else {}
        except (ValueError, configparser.Error, yaml.YAMLError) as error:
            raise Refusal(f"{path} can't be read: {error}. Mend it, and run `ratchet init` again.") from None


def _parse_ini(text: str) -> Table:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def table(document: object, *keys: str) -> Table:
    """The table at these keys. Empty when there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> list[str]:
    """Every string in a value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def upwards(folder: str) -> Iterator[str]:
    """The folder, and each one above it."""
    yield folder
    while folder != ".":
        yield (folder := folder_of(folder))


def owner(path: str, packages: Iterable[str]) -> str | None:
    """The innermost of the packages that holds the file."""
    return next((folder for folder in upwards(folder_of(path)) if folder in packages), None)


def is_installed(path: str) -> bool:
    """Whether an installer or ratchet put the file there."""
    return bool(_INSTALLED.search(path))


def side_folder(path: str) -> str | None:
    """The folder of examples, test data or others' code that holds the file, if any."""
    found = _SIDE_FOLDER.search(path)
    return path[: found.end()] if found else None
