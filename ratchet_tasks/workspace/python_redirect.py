"""An import hook that makes Python import a working copy's code, and not an installed form of the project.

It is loaded as `sitecustomize` by the project's own interpreter, so it imports nothing that isn't loaded
already, and uses no recent syntax. `redirect.py` adds the call of `install`.
"""

import os
import sys
from _frozen_importlib_external import PathFinder, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_INSTALLED = ("/site-packages", "/dist-packages")


class ImportHook:
    """It lets the usual finders search, and replaces what they find outside the copy.

    `modules` has the file of each top-level module of the copy. `late` are those that came after the setup,
    which therefore can't have installed them. `projects` are the names that the project is published under,
    or None when they are unknown.
    """

    def __init__(
        self, live: str, copy: str, modules: "dict[str, str]", late: "list[str]", projects: "list[str] | None"
    ) -> None:
        self._live, self._copy = live + "/", copy + "/"
        self._modules, self._late, self._projects = modules, late, projects
        self._real_folders = {}  # type: dict[str, str]
        self._installed_in = []  # type: list[str]

    def install(self) -> None:
        own = os.path.dirname(__file__)
        # What stands before this folder was added by the command itself, and is left alone.
        self._installed_in = sys.path[sys.path.index(own) + 1 :]
        sys.path.remove(own)
        if not _made_by_the_command(sys.prefix + "/pyvenv.cfg"):
            for finder in sys.meta_path:
                if getattr(finder, "__module__", "") != "_frozen_importlib" and hasattr(finder, "find_spec"):
                    self._wrap(finder)
        _run_hidden_sitecustomize()

    def _wrap(self, finder: "Any") -> None:
        """pytest calls PathFinder itself, so a finder of our own would miss the modules that it rewrites."""
        find = finder.find_spec

        def find_spec(
            _: object, fullname: str, path: "Any" = None, *more: "Any", **named: "Any"
        ) -> "ModuleSpec | None":
            spec = find(fullname, path, *more, **named)
            file = self._twin(spec.origin) if spec and spec.has_location else None
            if not file and fullname in self._modules and (path is None or "." in fullname):
                file = self._by_name(fullname, spec, finder is PathFinder)
            return spec_from_file_location(fullname, file) if file else spec

        try:  # noqa: SIM105
            # A bound method, as the original is: pytest stores it on a class of its own.
            finder.find_spec = find_spec.__get__(finder)
        except AttributeError:
            pass

    def _twin(self, origin: str) -> "str | None":
        """The copy's form of a file of the live project."""
        folder, _, name = origin.rpartition("/")
        if origin.startswith(self._copy) or _INSTALLED[0] in folder or _INSTALLED[1] in folder:
            return None
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder) + "/"
        real = self._real_folders[folder]
        twin = self._copy + real[len(self._live) :] + name
        return twin if real.startswith(self._live) and os.path.exists(twin) else None

    def _by_name(self, name: str, spec: "ModuleSpec | None", on_the_path: bool) -> "str | None":
        """The copy's module, when the one that was found is a release or another checkout of it."""
        file = self._copy + self._modules[name]
        if not (spec and spec.has_location and spec.origin):
            # A copy of an earlier commit may have a module that the live project has lost since.
            live = _search_folder(self._live + self._modules[name], name)
            is_installed = name in self._late or live in map(os.path.realpath, self._installed_in)
            return file if on_the_path and is_installed else None
        folder = _search_folder(spec.origin, name)
        if on_the_path and folder not in self._installed_in:
            return None
        if folder.endswith(_INSTALLED):
            return file if self._is_a_release(name, folder) else None
        return None if spec.origin.startswith(self._copy) else file

    def _is_a_release(self, name: str, folder: str) -> bool:
        """Not when it belongs to another project, or was built from this very copy."""
        records = [entry for entry in os.listdir(folder) if entry.endswith((".dist-info", ".egg-info"))]
        records.sort(key=lambda entry: _project_of(entry) not in (self._projects or [name]))
        path = "\n" + name.replace(".", "/")
        for record in records:
            info = os.path.join(folder, record)
            listed = "\n" + (_read(info + "/RECORD") or _read(info + "/top_level.txt"))
            if any(path + end in listed for end in ("/", ".py,", "\n")):
                if self._projects is not None and _project_of(record) not in self._projects:
                    return False
                source = info + "/direct_url.json"
                by_the_setup = name not in self._late and self._copy[:-1] in _read(source)
                return not (by_the_setup or _made_by_the_command(source))
        return True


def _search_folder(file: str, module: str) -> str:
    """The entry of sys.path under which the file is that module."""
    return file.rsplit("/", module.count(".") + (2 if "/__init__." in file else 1))[0]


def _project_of(record: str) -> str:
    return record.rpartition(".")[0].partition("-")[0].lower().replace(".", "_")


def _made_by_the_command(file: str) -> bool:
    """A check that installs the project by itself is a test of that installation."""
    return os.path.exists(file) and os.stat(file).st_mtime > os.stat(__file__).st_mtime


def _read(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return os.fsdecode(opened.read())
    except OSError:
        return ""


def _run_hidden_sitecustomize() -> None:
    if PathFinder.find_spec("sitecustomize"):
        del sys.modules["sitecustomize"]
        __import__("sitecustomize")
