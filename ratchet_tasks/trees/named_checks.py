"""Files that no convention marks as checks, but that a binding's command or a runner's settings name."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from ratchet_tasks.suite.bindings import BaseBinding, Deterministic, Runner
from ratchet_tasks.trees.check_files import check_files, named_like
from ratchet_tasks.trees.includes import select
from ratchet_tasks.trees.runner_settings import CALLS_A_RUNNER, scripts_of_tests, with_runner_settings

_OF_PYTEST = re.compile(r"\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|conftest\.py")
_OF_JAVASCRIPT = r"package\.json|(?:jest|vite|vitest)\.(?:.*\.)?config\.\w+|cucumber\.\w+"
_SETTINGS = re.compile(f"{_OF_PYTEST.pattern}|{_OF_JAVASCRIPT}")
_KEYS_OF_JAVASCRIPT = "setupFiles|setupFilesAfterEnv|globalSetup|globalTeardown|testEnvironment|testMatch"
_STRING = re.compile(r"""["'`]([^"'`\n]+)["'`]""")
_LIST = r"""\[(?:"[^"\n]*"|'[^'\n]*'|[^]"'])*\]"""
# A list, a tuple, or the rest of the line with the indented lines that continue it.
_PYTEST_VALUE = rf"({_LIST}|\([^)]*\)|.*(?:\n[ \t]+[^=\n]+$)*)"
# A word that a shell or an interpreter starts, and the first character of its arguments.
_STARTED = re.compile(
    r"(?m)(?:^|[;&|(]|\b(?:bash|sh|source|python[\d.]*|node|tsx|run|exec)(?: +-\w+)*(?= ))"
    r"""[ \t@]*(?:\w+=\S* +)*["']?(?=([\w./-]+)["']? *([^\s;&|)<>]?))"""
)
_SETTINGS_FLAG = re.compile(r"""\s(?:-c|--config|--config-file)[ =]["']?([\w./-]+)""")
_NAMED_AS_CHECK = re.compile(r"(?:^|[/_.-])(?:tests?|checks?|verify|smoke|e2e)(?:[_.-][^/]*)?$")
_ALL_SOURCE = re.compile(r"(?:(?:\.|\*\*?|src|lib|app)/)*\*+(?:\.\w+)?")


class NamedChecks:
    """What the commands and settings in one working copy name as checks. `read` gives a file's content."""

    def __init__(self, paths: Collection[str], read: Callable[[str], bytes]) -> None:
        self._paths, self._read = paths, read

    def globs_for(self, binding: BaseBinding) -> list[str]:
        """The globs for `check_files`. The binding's own come last, and so decide."""
        command, folder = "", ""
        if isinstance(binding, Runner):
            command, folder = binding.run or "", binding.dir or ""
        elif isinstance(binding, Deterministic):
            command = binding.check.run
        return [*self.globs_for_command(command, folder), *binding.check_globs()]

    def globs_for_command(self, command: str, folder: str = "") -> list[str]:
        named = self._in_settings.union(self._in_command(command, folder, set()))
        return sorted(name for name in named if "*" in name or name in self._paths)

    @cached_property
    def _in_settings(self) -> set[str]:
        named: set[str] = set()
        for path in named_like(self._paths, _SETTINGS):
            if _OF_PYTEST.fullmatch(posixpath.basename(path)):
                named.update(self._of_pytest(self._text(path), posixpath.dirname(path)))
            else:
                named.update(self._of_javascript(path))
        for path in with_runner_settings(self._paths):
            for script in scripts_of_tests(path, self._read):
                named.update(self._in_command(script, posixpath.dirname(path), set()))
        return named

    def _text(self, path: str) -> str:
        return self._read(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def _in_command(self, command: str, folder: str, seen: set[str]) -> Iterator[str]:
        """A command may start the program under test too, so a script counts by its name or its content."""
        for word, argument in _STARTED.findall(command):
            if (path := _join(folder, word)) not in self._paths or path in seen:
                continue
            seen.add(path)
            text = self._text(path)
            if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
                if _NAMED_AS_CHECK.search(path) or CALLS_A_RUNNER.search(text):
                    yield path
                    yield from self._in_command(text, folder, seen)
            elif _NAMED_AS_CHECK.search(path) and not argument:
                yield path
        for line in filter(CALLS_A_RUNNER.search, command.splitlines()):
            yield from self._of_pytest(line, folder)
            for path in (_join(folder, word) for word in _SETTINGS_FLAG.findall(line)):
                if path in self._paths:
                    yield from self._of_pytest(self._text(path), folder)
                    yield from self._of_javascript(path)
                    # Only the runner's section counts of a file such as pyproject.toml.
                    yield from () if _OF_PYTEST.fullmatch(posixpath.basename(path)) else [path]

    def _of_pytest(self, text: str, folder: str) -> Iterator[str]:
        for glob in _words_of("python_files", text):
            yield from () if _ALL_SOURCE.fullmatch(glob) else [_join(folder, f"**/{glob}")]
        for glob in re.findall(r"""--doctest-glob[ =\\"']+([\w.*/-]+)""", text):
            # `*.txt` matches requirements.txt too.
            matches = select(sorted(self._paths), _join(folder, f"**/{glob}"))
            yield from (path for path in matches if ">>> " in self._text(path))
        for plugin in _words_of("pytest_plugins", text) + re.findall(
            r"""(?<![\w-])-p["', ]+([\w.]+)""", text
        ):
            yield from (_join(folder, f"{top}{plugin.replace('.', '/')}.py") for top in ("", "src/"))

    def _of_javascript(self, path: str) -> Iterator[str]:
        folder, name = posixpath.split(path)
        keys = "require|import" if name.startswith("cucumber") else _KEYS_OF_JAVASCRIPT
        for value in re.findall(rf"""\b(?:{keys})["']?\s*:\s*({_LIST}|.*)""", self._text(path)):
            strings = _STRING.findall(value)
            for string in strings if value.startswith("[") else strings[:1]:
                for glob in _without_braces(string.removeprefix("<rootDir>/")):
                    if "*" not in glob:
                        yield from (_join(folder, glob + ending) for ending in ("", ".js", ".ts"))
                    elif not glob.startswith("!") and not _ALL_SOURCE.fullmatch(glob):
                        yield _join(folder, glob)


def checks_in_setup(command: str | None) -> set[str]:
    """The tests and runners' settings that it names. A list such as tests/requirements.txt is only read."""
    words = re.findall(r"[\w.*/-]+\.\w+", command or "")
    return check_files(word for word in words if not word.endswith((".txt", ".in")))


def _words_of(key: str, text: str) -> list[str]:
    values = re.findall(rf"(?m)^[ \t]*{key}[ \t]*=[ \t]*{_PYTEST_VALUE}", text)
    return re.findall(r"[\w.*/-]+", re.sub(r"#.*", "", "\n".join(values)))


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _without_braces(glob: str) -> Iterator[str]:
    if found := re.search(r"\{([^{}]*)\}", glob):
        for choice in found[1].split(","):
            yield from _without_braces(glob[: found.start()] + choice + glob[found.end() :])
    else:
        yield glob
