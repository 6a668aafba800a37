"""What a case starts from: the set-up tree with the included files, and the variables that go with them."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from ratchet_tasks.setups.build import SetupResult
from ratchet_tasks.setups.python_layer import activated
from ratchet_tasks.trees.tree import Tree
from ratchet_tasks.workspace.host import Host
from ratchet_tasks.workspace.kept import is_worth_keeping
from ratchet_tasks.workspace.redirect import Redirect, is_whole_project
from ratchet_tasks.workspace.working_copy import WorkingCopy
from ratchet_tasks.workspace.workspace import CopyWorkspace


class CaseTree:
    """A setup's result with `overlay`, the files of the `include` entries, laid over it.

    `own_files` are the fixture's and the included files, without what the setup made.
    """

    def __init__(self, host: Host, result: SetupResult, overlay: Tree | None, include: Iterable[str]) -> None:
        self._host, self._result, setup = host, result, result.setup
        self.tree = result.tree.overlaid(overlay, result.newest_time) if overlay else result.tree
        self.own_files = [result.source, overlay] if overlay else [result.source]
        self._included = self.own_files[0 if setup.setup_include else 1 :]
        whole = is_whole_project([*include, *setup.setup_include])
        self._redirect = Redirect(host, self._included, whole=whole, late=overlay if setup.command else None)
        self._is_slow_to_copy = is_worth_keeping(self.tree.nodes)
        self._envs: dict[str, dict[str, str]] = {}

    def lend_copy(self, *, warm: bool) -> AbstractContextManager[WorkingCopy]:
        """A pristine copy. A `warm` one has the same path in every run, and keeps Python's bytecode."""
        is_kept = self._result.may_be_kept and (warm or self._is_slow_to_copy)
        return self._host.copies.lend(self.tree, self._result.setup.name if is_kept else None, warm=warm)

    def workspace(self, copy: WorkingCopy, timeout_ms: int, commands: bytes) -> CopyWorkspace:
        """`commands` is a text that holds all the commands that will run in the copy."""
        if copy.folder not in self._envs:
            self._envs[copy.folder] = self._env(copy.folder)
        env = self._envs[copy.folder]
        env = env | self._redirect.shims(env, copy.folder, commands)
        self._redirect.rewrite_dotenv_files(copy.folder)
        return CopyWorkspace(self._host, copy.folder, env, timeout_ms, copy, bool(self._included))

    def _env(self, folder: str) -> dict[str, str]:
        env = self._host.env
        if self._included:
            env = env | self._redirect.variables(env, folder)
        return env if self._result.venvs is None else activated(env, folder, self._result.venvs)
