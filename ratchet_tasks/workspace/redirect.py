"""Making a command use its copy's files where its environment would lead it to the live project's."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path

from ratchet_tasks.system import dotenv_files
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.text import whole_paths
from ratchet_tasks.trees.tree import Tree, parent_of
from ratchet_tasks.workspace import python_modules, python_shims
from ratchet_tasks.workspace.host import Host

_END_OF_A_PATH = re.compile(r"""[\s:;,?"']|$""")
# The flag of a .pyc file that Python uses without comparing it with its source.
_UNCHECKED = (1).to_bytes(4, "little")


def is_whole_project(entries: Iterable[str]) -> bool:
    return any(os.path.normpath(entry) in (".", "*", "**") for entry in entries)


class Redirect:
    """The changes to a command's variables that turn it from the live project to a copy.

    `included` hold the project's files, and `late` those of them that came after a setup.
    With `whole`, they stand for all of the project, so a variable that holds its root changes too.
    """

    def __init__(self, host: Host, included: list[Tree], *, whole: bool, late: Tree | None = None) -> None:
        self._host, self._included, self._whole, self._late = host, included, whole, late
        self._live = whole_paths(host.live_paths)
        self._hooks: dict[str, str] = {}

    def variables(self, env: Mapping[str, str], folder: str) -> dict[str, str]:
        """Those that change for a command in the copy at `folder`."""
        changes = self.paths(env, folder)
        if self._python_files:
            if folder not in self._hooks:
                self._hooks[folder] = self._write_hook(folder)
            search_path = changes.get("PYTHONPATH") or env.get("PYTHONPATH")
            changes["PYTHONPATH"] = os.pathsep.join(filter(None, [self._hooks[folder], search_path]))
        return changes

    def shims(self, env: Mapping[str, str], folder: str, commands: bytes) -> dict[str, str]:
        """The PATH that keeps the hook of `variables` at work, if the commands or a script may drop it."""
        if folder not in self._hooks or not (
            python_shims.may_drop_the_hook(commands) or self._scripts_drop_it
        ):
            return {}
        shims, path = Path(self._hooks[folder], "bin"), env.get("PATH", os.defpath)
        if not shims.exists():
            python_shims.write_shims(shims, self._hooks[folder], path)
        return {"PATH": f"{shims}{os.pathsep}{path}"}

    def rewrite_dotenv_files(self, folder: str) -> None:
        """Their variables follow included files into the copy, as those of the environment do."""
        for path in self._dotenv_files:
            file = Path(folder, os.fsdecode(path))
            if file.is_symlink() or not file.is_file():
                continue
            lines = os.fsdecode(before := file.read_bytes()).splitlines(keepends=True)
            after = os.fsencode("".join(self._moved(line, folder) for line in lines))
            if after != before:
                mode = file.stat().st_mode
                file.unlink()
                file.write_bytes(after)
                file.chmod(mode)

    def paths(self, env: Mapping[str, str], folder: str) -> dict[str, str]:
        """The variables that point at included files, pointing into `folder` instead."""
        return {
            name: self._moved(value, folder)
            for name, value in env.items()
            if name != "HOME" and any(path in value for path in self._host.live_paths)
        }

    def _moved(self, value: str, folder: str) -> str:
        return self._live.sub(lambda found: folder if self._is_included(found) else found[0], value)

    def _is_included(self, root: re.Match[str]) -> bool:
        """A value may go on after the path, as a list or a URL does, and the path may hold a space."""
        rest = root.string[root.end() :]
        for end in reversed([found.start() for found in _END_OF_A_PATH.finditer(rest)]):
            path = os.path.normpath(os.fsencode(rest[:end].lstrip("/") or "."))
            if self._has(path):
                return True
            if os.path.lexists(os.fsencode(root[0]) + b"/" + path):
                return False
        # The command may be about to create it.
        return not path.startswith(b"..") and self._has(parent_of(path) or b".")

    def _has(self, path: bytes) -> bool:
        return self._whole if path == b"." else any(tree.get(path) for tree in self._included)

    @cached_property
    def _dotenv_files(self) -> list[bytes]:
        nodes = (node for tree in self._included for node in tree.having(b".env"))
        return [
            node.path for node in nodes if node.size <= MIB and dotenv_files.counts(os.fsdecode(node.path))
        ]

    @cached_property
    def _scripts_drop_it(self) -> bool:
        return python_shims.has_script_that_may(self._included)

    @cached_property
    def _python_files(self) -> list[bytes]:
        return sorted(path for tree in self._included for path in tree.paths if path.endswith(b".py"))

    @cached_property
    def _hook_arguments(self) -> str:
        trees = self._included
        projects = python_modules.project_folders(trees)
        modules = python_modules.modules(self._python_files, projects)
        names = python_modules.published_names(trees, projects, self._host.live_paths[0])
        late = [name for name, file in modules.items() if self._is_late(name, file, names or [])]
        return f"{modules!a}, {late!a}, {names!a}"

    def _is_late(self, name: str, file: str, published: list[str]) -> bool:
        """A script in the root is no part of what gets installed, unless the project is named after it."""
        laid = os.fsencode(file.removesuffix("/__init__.py"))
        return bool(self._late and self._late.get(laid)) and ("/" in file or name.lower() in published)

    def _write_hook(self, folder: str) -> str:
        """With its bytecode, since every Python process would otherwise spend milliseconds to compile it."""
        import marshal

        hook = Path(self._host.scratch.new_folder(), "sitecustomize.py")
        call = f"ImportHook({self._host.live_paths[0]!a}, {folder!a}, {self._hook_arguments}).install()\n"
        source = Path(__file__).with_name("python_redirect.py").read_bytes() + call.encode()
        hook.write_bytes(source)
        bytecode = hook.with_name("__pycache__") / os.path.basename(cache_from_source(hook))
        bytecode.parent.mkdir()
        bytecode.write_bytes(
            MAGIC_NUMBER + _UNCHECKED + bytes(8) + marshal.dumps(compile(source, hook, "exec"))
        )
        return str(hook.parent)
