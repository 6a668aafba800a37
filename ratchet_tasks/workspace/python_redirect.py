"""Copied beside a mutant as `sitecustomize.py`, so that any Python imports the copy, not the live project.

An editable install names the live path, in an environment that may be anywhere. This runs in the project's
own interpreter, so it uses nothing of ratchet's and no recent syntax.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location


class Redirect:
    def __init__(self, live: str, copy: str) -> None:
        self._live, self._copy = live + "/", copy + "/"
        self._finders = list(sys.meta_path)

    def install(self) -> None:
        sys.path[:] = map(self._moved, sys.path)
        sys.meta_path.insert(0, self)
        _run_hidden_sitecustomize()

    def find_spec(self, name: str, *where: object, **how: object) -> "ModuleSpec | None":
        for finder in self._finders:
            if finder in sys.meta_path and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, *where, **how)  # type: ignore[arg-type]
                if spec:
                    origin = self._moved(spec.origin) if spec.has_location and spec.origin else spec.origin
                    return spec if origin == spec.origin else spec_from_file_location(name, origin)
        return None

    def _moved(self, path: str) -> str:
        real = os.path.realpath(path) + "/"
        is_live = real.startswith(self._live) and not real.startswith(self._copy)
        return (self._copy + real[len(self._live) :])[:-1] if is_live else path


def _run_hidden_sitecustomize() -> None:
    after_ours = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    spec = PathFinder.find_spec("sitecustomize", after_ours)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))
