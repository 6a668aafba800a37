"""One working copy, in which mutants are built and tested one after another."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ratchet_tasks.invariants.mutation.edits import Edit, Fault
from ratchet_tasks.invariants.mutation.focus import WHOLE, Focus, variables
from ratchet_tasks.invariants.project_copy import relocate
from ratchet_tasks.setups.python_layer import LAYER, PythonLayer
from ratchet_tasks.suite.manifest import Mutation
from ratchet_tasks.system.files import MIB, remove
from ratchet_tasks.system.process import Finished
from ratchet_tasks.trees.pack import freeze
from ratchet_tasks.trees.scan import scan
from ratchet_tasks.workspace.workspace import CopyWorkspace

_INSTALLS_PYTHON = re.compile(r"\b(pip3?|setup\.py|poetry|pdm|flit|maturin)\b.* (install|develop)\b")


class Attempt(NamedTuple):
    """The last command that ran for a fault, and how long it took."""

    step: Literal["build", "test"]
    done: Finished
    milliseconds: int


class Lane:
    """A copy that is made pristine before each use, so that a fault's diff is the whole mutant."""

    def __init__(self, workspace: CopyWorkspace, invariant: Mutation) -> None:
        self._workspace, self._invariant, self._env = workspace, invariant, workspace.env
        self._tree = workspace.copy.tree
        self._last_written: dict[str, int] = {}
        self._last_fault: Fault = ()

    def run(self, fault: Fault, test_limit_ms: int | None = None, focus: Focus = WHOLE) -> Attempt:
        workspace = self._workspace
        workspace.copy.sync(self._tree)
        workspace.env = dict(self._env)
        self._contain_installs()
        # Restored files have their old times, so a build cache outside the copy would keep the last fault.
        undone = (Edit(edit.path, edit.before, edit.before) for edit in self._last_fault)
        for edit in {edit.path: edit for edit in (*undone, *fault)}.values():
            self._apply(edit)
        self._last_fault = fault
        if self._invariant.build and not (built := self._step("build", self._invariant.build)).done.ok:
            return built
        workspace.env |= variables(focus, workspace.env)
        return self._step("test", self._invariant.test, test_limit_ms)

    def keep_caches(self, pack: bytes) -> None:
        """From now on the copy starts with what compilers cached in the last run, which had no fault."""
        if caches := list(self._caches()):
            listed = scan(os.fsencode(self._workspace.folder), only=caches)
            self._tree = self._tree.overlaid(freeze(listed, pack, busy=True)[0])

    def _contain_installs(self) -> None:
        """An install of the copy would otherwise replace the project's in the user's Python environment."""
        workspace, commands = self._workspace, f"{self._invariant.build or ''}\n{self._invariant.test}"
        words = {"Makefile" if word == "make" else word for word in re.findall(r"[\w./-]+", commands)}
        scripts = (self._tree.get(os.fsencode(os.path.normpath(word))) for word in words)
        texts = [
            commands,
            *(os.fsdecode(self._tree.read(it)) for it in scripts if it and it.is_file and it.size < MIB),
        ]
        was_active = "VIRTUAL_ENV" in workspace.env
        if any(map(_INSTALLS_PYTHON.search, texts)) and PythonLayer(workspace, commands).outside:
            if was_active:
                workspace.env["VIRTUAL_ENV"] = f"{workspace.folder}/{LAYER}"
            # The import hook stays out of an environment that is newer than itself.
            os.utime(Path(workspace.folder, LAYER, "pyvenv.cfg"), (0, 0))

    def _caches(self) -> Iterator[bytes]:
        copy, tree = self._workspace.copy, self._tree
        for folder in (tree.paths[position] for position in copy.changed() if tree.nodes[position].is_folder):
            place = os.path.join(os.fsencode(copy.folder), folder)
            if not os.path.isdir(place):
                continue
            if os.path.basename(folder) == b"__pycache__":
                yield folder
            for name in set(os.listdir(place)) - tree.names_in(folder):
                # Cargo marks its `target` with this file, as many tools do their caches.
                if name == b"__pycache__" or os.path.exists(b"%b/%b/CACHEDIR.TAG" % (place, name)):
                    yield os.path.join(folder, name)

    def _step(self, step: Literal["build", "test"], command: str, limit_ms: int | None = None) -> Attempt:
        workspace, started = self._workspace, time.monotonic()
        command = relocate(command, workspace.host, workspace.folder)
        done = workspace.run(command, timeout_ms=limit_ms)
        return Attempt(step, done, round((time.monotonic() - started) * 1000))

    def _apply(self, edit: Edit) -> None:
        workspace, node = self._workspace, self._tree.get(os.fsencode(edit.path))
        file = Path(workspace.folder, edit.path)
        original = file.stat() if edit.before is not None else None
        remove(file)
        if edit.after is None:
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        content = edit.after
        if node is None or node.root_at:
            content = os.fsencode(relocate(os.fsdecode(content), workspace.host, workspace.folder))
        file.write_bytes(content)
        file.chmod(original.st_mode if original else 0o644)
        # Python reuses bytecode while the source has the same size and the same time in whole seconds.
        taken = self._last_written.get(edit.path, int(original.st_mtime) if original else 0)
        mtime = max(time.time(), taken + 1)
        os.utime(file, (mtime, mtime))
        self._last_written[edit.path] = int(mtime)
