"""pytest and behave. pytest also runs the suites of unittest, Django and pytest-bdd."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatch
from posixpath import basename, relpath

from ratchet_tasks.cli.init.files import Files, Table, folder_of, join, owner, side_folder, strings, table
from ratchet_tasks.cli.init.proposal import Proposal
from ratchet_tasks.cli.init.python_installers import installer

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "manage.py", "requirements.txt")
_PYTEST_NAMES = ["test_*.py", "*_test.py"]
_UNITTEST_NAME = "test*.py"
_HAS_TESTS = re.compile(r"def test|TestCase|\bscenarios?\(|class Test")
_UNITTEST_CLASS = re.compile(r"(?s)class \w+\([^)]*TestCase.*def test")
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""")


def runners(files: Files) -> Iterator[Proposal]:
    packages = list(dict.fromkeys([".", *files.packages(*_MANIFESTS)]))
    packages = [folder for folder in packages if folder == "." or not _holds_only_tests(files, folder)]
    covered: set[str] = set()
    for folder in packages:
        if (found := _pytest(files, folder, packages)) and covered.isdisjoint(found.tests):
            covered.update(found.tests)
            yield found
        yield from _behave(files, folder, packages)


def _holds_only_tests(files: Files, folder: str) -> bool:
    """As `tests/` with a requirements.txt does. Its tests are those of the package above."""
    return basename(folder) in ("test", "tests") and not _pytest_settings(files, folder)


def _pytest(files: Files, folder: str, packages: list[str]) -> Proposal | None:
    settings = _pytest_settings(files, folder)
    sources, arguments = files.below(folder, r"\.py$"), []
    if paths := files.present(folder, *_words(settings.get("testpaths"))):
        sources = sorted({path for entry in paths for path in files.below(entry) if path.endswith(".py")})
    patterns = _words(settings.get("python_files")) or _PYTEST_NAMES
    if not settings and any(_only_unittest_finds(files, path) for path in sources):
        patterns = [_UNITTEST_NAME, *_PYTEST_NAMES[1:]]
        arguments += ["-o", f"python_files={' '.join(patterns)}"]
    tests = [path for path in sources if _is_named(path, patterns)]
    if not settings:
        tests = [path for path in tests if _HAS_TESTS.search(files.text(path))]
    if not paths:
        others = {path: _foreign_folder(files, path, folder, packages, bool(settings)) for path in tests}
        tests = [path for path in tests if not others[path]]
        ignored = sorted({relpath(other, folder) for other in others.values() if other})
        arguments += [f"--ignore={other}" for other in ignored if not basename(other).startswith(".")]
        if folder == "." and "--doctest-modules" in _words(settings.get("addopts")):
            arguments.append("--ignore=dodo.py")
    if not tests:
        return None
    needs = ["pytest"]
    if django := _DJANGO_SETTINGS.search(files.text(join(folder, "manage.py"))):
        needs.append("pytest-django")
        arguments += [] if settings else [f"--ds={django[1]}"]
    return _proposal(files, folder, tests, needs, arguments)


def _foreign_folder(
    files: Files, path: str, folder: str, packages: list[str], has_settings: bool
) -> str | None:
    """The folder that keeps a test file out of the run in `folder`: another package, or one of examples.

    Settings for pytest already say what to leave out, so then only a package with its own stands apart.
    """
    home = owner(path, packages) or folder
    if home != folder and (not has_settings or _pytest_settings(files, home)):
        return home
    aside = side_folder(relpath(path, folder))
    if not aside:
        return None
    # Inside the tests or a package, a name such as `examples` says nothing.
    is_inside = re.search(r"\btests?/", aside) or join(folder, folder_of(aside), "__init__.py") in files
    return join(folder, aside) if basename(aside).startswith(".") or not (has_settings or is_inside) else None


def _only_unittest_finds(files: Files, path: str) -> bool:
    is_missed = _is_named(path, [_UNITTEST_NAME]) and not _is_named(path, _PYTEST_NAMES)
    return is_missed and not side_folder(path) and bool(_UNITTEST_CLASS.search(files.text(path)))


def _is_named(path: str, patterns: list[str]) -> bool:
    return any(fnmatch(f"/{path}", f"*/{p}") if "/" in p else fnmatch(basename(path), p) for p in patterns)


def _pytest_settings(files: Files, folder: str) -> Table:
    """From the first file that has any, in pytest's own order."""
    for name in ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"):
        if (path := join(folder, name)) in files:
            return {"file": name} | table(
                (files.toml if name.endswith("toml") else files.ini)(path), "pytest"
            )
    in_pyproject = table(files.toml(join(folder, "pyproject.toml")), "tool", "pytest")
    return (
        table(in_pyproject, "ini_options")
        or in_pyproject
        or table(files.ini(join(folder, "tox.ini")), "pytest")
        or table(files.ini(join(folder, "setup.cfg")), "tool:pytest")
    )


def _words(setting: object) -> list[str]:
    return setting.split() if isinstance(setting, str) else strings(setting)


def _behave(files: Files, folder: str, packages: list[str]) -> Iterator[Proposal]:
    steps = [
        path for path in files.below(folder, r"(^|/)steps/[^/]+\.py$") if owner(path, packages) == folder
    ]
    homes = sorted(
        {folder_of(folder_of(p)) for p in steps if not side_folder(p) and _has_behave_steps(files, p)}
    )
    settings = [files.ini(join(folder, name)) for name in ("behave.ini", ".behaverc", "setup.cfg", "tox.ini")]
    settings.append(table(files.toml(join(folder, "pyproject.toml")), "tool"))
    has_paths = any("paths" in table(each, "behave") for each in settings)
    for home in homes[:1] if has_paths else homes:
        if features := files.below(home, r"\.feature$"):
            path = relpath(home, folder)
            yield _proposal(
                files, folder, features, ["behave"], [] if has_paths or path == "features" else [path]
            )


def _has_behave_steps(files: Files, path: str) -> bool:
    """behave gives a module of steps its decorators, so it need not import them."""
    text = files.text(path)
    return "pytest_bdd" not in text and bool(re.search(r"(?im)^@(behave\.)?(given|when|then|step)\(", text))


def _proposal(
    files: Files, folder: str, tests: list[str], needs: list[str], arguments: list[str]
) -> Proposal:
    tool = needs[0]
    run = [shlex.join(["python", "-m", tool, *arguments])]
    return Proposal(tool, tool, folder, tests, installer(files, folder, needs), run)
