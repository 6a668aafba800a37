"""A runner that `init` proposes, and the spec file that holds it."""

import posixpath
import shlex
import shutil

import msgspec
import yaml

from ratchet_tasks.system.text import count

_HEADER = """\
# Each test that a runner reports is a case. It runs in a throwaway copy of the files that git doesn't ignore.
# `ratchet schema spec` lists every key.
runners:
"""
HOW_TO_INSTALL = {
    "uv": "pip install uv",
    "poetry": "pipx install poetry",
    "pnpm": "npm install --global corepack && corepack enable",
    "yarn": "npm install --global corepack && corepack enable",
    "cargo-nextest": "cargo install --locked cargo-nextest",
}
_LONGEST_LIST = 90
# Without `run`, ratchet falls back on `python3`, and starts Go on the selected packages only.
_DEFAULT_COMMANDS = (["python -m pytest"], ["python -m behave"], ["go test ./..."])


class Install(msgspec.Struct):
    """How a copy gets its dependencies. `setup` runs in the project's root, and reads only `inputs`.

    `before_tests` runs at each start, in the runner's folder. `active_packages` are pip's arguments for
    what the active environment must hold. `advice` is what the user must do first.
    """

    summary: str
    setup: list[str] = []
    inputs: list[str] = []
    before_tests: list[str] = []
    ignored_files: list[str] = []
    programs: list[str] = []
    active_packages: list[str] = []
    advice: list[str] = []


class Proposal(msgspec.Struct):
    """One runner. `tool` is what the user calls it, and `run` has the lines of its command."""

    tool: str
    type: str
    folder: str
    tests: list[str]
    install: Install
    run: list[str]
    reports: list[str] = []
    name: str = ""

    def describe(self) -> str:
        place = "" if self.folder == "." else f" in {self.folder}/"
        return f"{self.name}: {count(len(self.tests), 'test file')}{place}, {self.install.summary}"

    def to_do(self) -> list[str]:
        missing = [program for program in self.install.programs if not shutil.which(program)]
        steps = [
            f"{HOW_TO_INSTALL.get(name, f'install {name}')}  # {name} is not on PATH" for name in missing
        ]
        return [*steps, *self.install.advice]


def in_folder(folder: str, commands: list[str], start: str = ".") -> list[str]:
    """The lines of a script that runs in `start`, which run these commands in the folder."""
    if folder == start:
        return commands
    return [f"(cd {shlex.quote(posixpath.relpath(folder, start))} && {command})" for command in commands]


def spec_text(runners: list[Proposal]) -> str:
    return _HEADER + "\n".join(map(_entry, runners))


def _entry(runner: Proposal) -> str:
    install = runner.install
    keys: list[tuple[str, str | list[str], str]] = [
        ("type", runner.type, ""),
        ("dir", "" if runner.folder == "." else runner.folder, ""),
        (
            "setupInclude",
            list(dict.fromkeys(install.inputs)),
            "The setup sees only these files, so editing others does not repeat it.",
        ),
        ("setup", "\n".join(install.setup), ""),
        (
            "include",
            [".", *install.ignored_files] if install.ignored_files else [],
            "A file that git ignores is copied only if it is named.",
        ),
        ("run", "" if runner.run in _DEFAULT_COMMANDS else "\n".join(runner.run), ""),
        ("reports", runner.reports, ""),
    ]
    lines = [f"  {_yaml(runner.name)}:"]
    for key, value, comment in keys:
        if value:
            lines += [f"    # {comment}"] if comment else []
            lines += [f"    {line}".rstrip() for line in f"{key}: {_yaml(value)}".split("\n")]
    return "\n".join([*lines, ""])


def _yaml(value: str | list[str]) -> str:
    """As it stands after a key. A script and a long list go on lines of their own."""
    if isinstance(value, list) and len(", ".join(value)) > _LONGEST_LIST:
        return "".join(f"\n  - {_yaml(item)}" for item in value)
    is_block = isinstance(value, str) and "\n" in value
    text = yaml.safe_dump(
        f"{value}\n" if is_block else value,
        default_style="|" if is_block else None,
        default_flow_style=True,
        allow_unicode=True,
        width=1 << 30,
    )
    return text.removesuffix("\n...\n").rstrip("\n")
