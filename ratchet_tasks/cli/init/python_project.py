"""What a Python project's pyproject.toml says about installing it."""

import os
import re
import shlex
from posixpath import basename

from ratchet_tasks.cli.init.files import Files, Table, folder_of, is_installed, join, strings, table

_FOR_TESTS = ("test", "tests", "testing")
_PURE_BACKENDS = ("flit_core", "hatchling", "pdm.backend", "poetry.core", "setuptools", "uv_build")
# Settings with which a backend reads or compiles more than a package's name and place.
_READS_SOURCES = re.compile(
    r"force-include|ext-modules|cmdclass|shared-data|external-data|script-files|hooks\.(?!vcs)|\.poetry\.build\b"
)
_NAMES_A_FILE = re.compile(r"(?m)^(?:-r|-c|--requirement|--constraint)[ =]*(\S+)")
# One with a marker may not be meant for this machine.
_REQUIREMENT = re.compile(r"(?m)^([A-Za-z0-9][\w.-]*)(?![\w.+:/-])[^;\n]*$")
_OTHER_TOOL = re.compile(
    r"(?i)black|build|coverage|flake8.*|isort|mypy|nox|pre-commit|pylint|pyright|ruff|sphinx.*|tox.*|twine|types-.*"
)
_VERSION_FROM_GIT = {
    r"setuptools[-_]scm|hatch-vcs|flit[-_]scm": "SETUPTOOLS_SCM_PRETEND_VERSION",
    r"uv-dynamic-versioning": "UV_DYNAMIC_VERSIONING_BYPASS",
    r"poetry-dynamic-versioning": "POETRY_DYNAMIC_VERSIONING_BYPASS",
}


class PythonProject:
    """The project in one folder. It need not have a pyproject.toml."""

    def __init__(self, files: Files, folder: str) -> None:
        self._files, self.folder = files, folder
        self.manifest = join(folder, "pyproject.toml")
        self.settings = files.toml(self.manifest)
        self._project = table(self.settings, "project")
        self._poetry = table(self.settings, "tool", "poetry")
        self._has_setup_py = join(folder, "setup.py") in files

    @property
    def name(self) -> str:
        return str(self._project.get("name") or self._poetry.get("name") or "")

    @property
    def is_package(self) -> bool:
        is_declared = (
            bool(self._project or self.name) or "build-system" in self.settings or self._has_setup_py
        )
        return is_declared and self._poetry.get("package-mode") is not False

    def extras_for(self, tool: str) -> list[str]:
        extras = table(self._project, "optional-dependencies") or table(self._poetry, "extras")
        return _for_tests(extras, None if self.groups_for(tool) else tool)

    def groups_for(self, tool: str) -> list[str]:
        groups = {
            name: list(table(group, "dependencies")) for name, group in table(self._poetry, "group").items()
        }
        return _for_tests(table(self.settings, "dependency-groups") | groups, tool)

    def version_variable(self) -> str | None:
        """What stands in for git's tags, in a project that takes its version from them."""
        if table(self.settings, "tool", "pdm", "version").get("source") == "scm":
            return "PDM_BUILD_SCM_VERSION"
        needs = " ".join(strings(table(self.settings, "build-system")))
        return next((name for plugin, name in _VERSION_FROM_GIT.items() if re.search(plugin, needs)), None)

    def placeholders(self) -> list[str] | None:
        """The files that an editable install needs to exist, though they may be empty.

        None when it needs their content.
        """
        backend = str(table(self.settings, "build-system").get("build-backend", "setuptools"))
        dynamic = set(strings(self._project.get("dynamic"))) - {"version" if self.version_variable() else ""}
        listed = strings(table(self.settings, "tool", "setuptools").get("packages"))
        if (
            self._has_setup_py
            or not backend.startswith(_PURE_BACKENDS)
            or (dynamic and not self._poetry)
            or any("." in name.strip(".*") for name in listed)
            or _READS_SOURCES.search(self._files.text(self.manifest))
        ):
            return None
        named = strings([table(self._project).get(key) for key in ("readme", "license", "license-files")])
        entries = self._files.present(self.folder, *named, *strings(self._poetry.get("readme")))
        modules = self.modules()
        return (
            [*modules, *(path for entry in entries for path in self._files.below(entry))] if modules else None
        )

    def modules(self) -> list[str]:
        """The first file of each top-level package, or the one module that the project is named after."""
        own = re.escape(re.sub(r"[-.]", "_", self.name))
        found = self._files.below(self.folder, rf"(?i)^((src|lib)/)?(\w+/__init__|{own})\.py$")
        return [path for path in found if basename(folder_of(path)) not in (*_FOR_TESTS, "docs", "examples")]

    def generated_files(self) -> list[str]:
        """What a build left in its packages and git ignores: `_version.py`, extensions and translations."""
        root = self._files.root
        packages = {folder_of(path) for path in self._files.below(self.folder, r"/__init__\.py$")}
        found = {
            os.path.relpath(os.path.join(folder, name), root)
            for package in packages
            if folder_of(package) not in packages
            for folder, _, names in os.walk(root / package)
            for name in names
            if name.endswith((".py", ".so", ".mo"))
        }
        return sorted(path for path in found if path not in self._files and not is_installed(path))

    def pip_arguments(self, tool: str) -> list[str]:
        """What installs it for its tests, from the project's root."""
        words = [word for file in self.requirements() for word in ("-r", file)]
        if self.is_package:
            extras = ",".join(self.extras_for(tool))
            words += [
                "-e",
                ("." if self.folder == "." else f"./{self.folder}") + (f"[{extras}]" if extras else ""),
            ]
        for group in self._groups_for_pip(tool):
            words += ["--group", group if self.folder == "." else f"{self.manifest}:{group}"]
        return words

    def _groups_for_pip(self, tool: str) -> list[str]:
        is_required = mentions("\n".join(map(self._files.text, self.all_requirements())), tool)
        return _for_tests(table(self.settings, "dependency-groups"), None if is_required else tool)

    def dependencies(self, tool: str) -> list[str]:
        """The names of the packages that `pip_arguments` asks for, less its own and linters."""
        extras, groups = (
            table(self._project, "optional-dependencies"),
            table(self.settings, "dependency-groups"),
        )
        lists = [self._project.get("dependencies"), *map(extras.get, self.extras_for(tool))]
        lists += map(groups.get, self._groups_for_pip(tool))
        lines = [line for each in lists if isinstance(each, list) for line in each if isinstance(line, str)]
        names = _REQUIREMENT.findall("\n".join([*lines, *map(self._files.text, self.requirements())]))
        return [name for name in names if name != self.name and not _OTHER_TOOL.fullmatch(name)]

    def all_requirements(self) -> list[str]:
        """With the files that they refer to."""
        found = self.requirements()
        for path in found:
            named = self._files.present(folder_of(path), *_NAMES_A_FILE.findall(self._files.text(path)))
            found += [other for other in named if other not in found]
        return found

    def requirements(self) -> list[str]:
        """Its requirements files for running, and those for testing or else for development."""
        found = self._files.below(
            self.folder, r"^(requirements/[\w-]+|(tests?/)?[\w-]*requirements[\w-]*)\.txt$"
        )
        purpose = {
            path: re.sub(r"requirements|\.txt|[\W_]", "", path.removeprefix(self.folder)) for path in found
        }
        for_tests = [path for path in found if purpose[path] in _FOR_TESTS]
        for_tests = for_tests or [path for path in found if purpose[path] in ("dev", "development")]
        return [*(path for path in found if purpose[path] in ("", "base")), *for_tests]


def _for_tests(sets: Table, tool: str | None) -> list[str]:
    """Of named sets of dependencies, those named for tests, and else the smallest that has the tool."""
    named = [name for name in sets if name in _FOR_TESTS]
    having = [name for name, needs in sets.items() if tool and mentions(" ".join(strings(needs)), tool)]
    if having and set(named).isdisjoint(having):
        named.append(min(having, key=lambda name: len(strings(sets[name]))))
    return named


def mentions(text: str, package: str) -> bool:
    return bool(re.search(rf"(?i)(?<![\w.-]){package}(?![\w.-])", text))


def make_placeholders(paths: list[str]) -> list[str]:
    if not paths:
        return []
    folders = sorted({folder_of(path) for path in paths} - {"."})
    return [
        "# Empty stand-ins let the project be installed. Your own files replace them afterwards.",
        *([shlex.join(["mkdir", "-p", *folders])] if folders else []),
        shlex.join(["touch", *dict.fromkeys(paths)]),
    ]
