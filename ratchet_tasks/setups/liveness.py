"""Whether a setup reaches into the live project, whose files no key covers."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ratchet_tasks.setups.naming import Named
from ratchet_tasks.system.git import repository_of
from ratchet_tasks.system.text import whole_paths

_SCRIPT_HEAD = 8192
_MODULE_OPTION = re.compile(r"(?<!\S)-m\s+(\w+)")
_ENTRY_POINT = re.compile(r"^from (\w+)[\w.]* import", re.MULTILINE)


class Liveness:
    """The test of whether a setup reads the live project, by the paths and programs that it names."""

    def __init__(self, project_paths: list[str]) -> None:
        self._project = Path(project_paths[0])
        roots = [*project_paths, str(repository_of(self._project))]
        self._live_path = whole_paths(roots)

    def reason(
        self, named: Named, words: set[str], variables: dict[str, str], programs: set[str]
    ) -> str | None:
        """`words` have their variables expanded. `programs` are paths as found on PATH."""
        for name, value in sorted(variables.items()):
            # An active venv puts the project on PATH. What counts there is the programs that are named.
            if name != "PATH" and self._is_live(value):
                return f"${name} holds a path in the live project"
        if any(map(self._live_path.search, named.texts)) or any(map(self._is_live, words)):
            return "it names a path in the live project"
        modules = {module for text in named.texts for module in _MODULE_OPTION.findall(text)}
        for program in sorted(programs):
            if self._runs_live_code(Path(program), modules):
                return f"{os.path.basename(program)} runs code of the live project"
        return None

    def _is_live(self, text: str) -> bool:
        resolved = os.path.realpath(text) if text.startswith("/") and ":" not in text else ""
        return bool(self._live_path.search(text) or self._live_path.match(resolved))

    def _runs_live_code(self, program: Path, modules: set[str]) -> bool:
        script = _script_body(program)
        if self._live_path.search(script):
            return True
        environment = program.parent.parent
        if (environment / "pyvenv.cfg").exists():
            wanted = set(_ENTRY_POINT.findall(script)) | (
                modules if program.name.startswith("python") else set()
            )
            return any(self._editable(wanted - sys.stdlib_module_names, environment))
        real = program.resolve()
        is_installed = "node_modules" in real.parts or (real.parent.parent / "conda-meta").exists()
        return bool(self._live_path.match(str(real))) and not is_installed

    def _editable(self, modules: set[str], environment: Path) -> Iterator[str]:
        """The modules that the environment can only get from the project."""
        installed = list(environment.glob("lib/python*/site-packages"))
        for module in modules:
            if not _holds(installed, module) and _holds([self._project, self._project / "src"], module):
                yield module


def _holds(folders: list[Path], module: str) -> bool:
    return any((folder / name).exists() for folder in folders for name in (module, f"{module}.py"))


def _script_body(program: Path) -> str:
    """Without the lines that start its interpreter, which in a venv spell the venv's own path."""
    try:
        with open(program, "rb") as file:
            head = file.read(_SCRIPT_HEAD)
    except OSError:
        return ""
    lines = os.fsdecode(head).splitlines()[1:] if head.startswith(b"#!") else []
    return "\n".join(line for line in lines if "node_modules" not in line and not line.startswith("'''exec'"))
