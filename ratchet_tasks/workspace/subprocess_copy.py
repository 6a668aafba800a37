"""A large working copy, made and repaired by a process of its own so that several can use a core each."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

import msgspec

from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.python import module_command
from ratchet_tasks.trees.tree import Node, Tree
from ratchet_tasks.workspace.working_copy import WorkingCopy


class SubprocessCopy(WorkingCopy):
    """A working copy in a child process. `marker` lets the next run find the child if this run is killed."""

    in_process = False

    def __init__(self, folder: str, marker: str, *, distrust_reads: bool) -> None:
        super().__init__(folder)
        argv, env = module_command(__name__, os.environ | {marker: "0"})
        pipe = subprocess.PIPE
        # A group of its own keeps the terminal's Ctrl-C from it. It ends when its input does.
        self._child = subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, cwd="/", process_group=0)
        self._arguments: tuple[str, bool] | None = (folder, distrust_reads)

    def __del__(self) -> None:
        self._end_child()

    def sync(self, tree: Tree) -> None:
        self._ask("sync", tree)

    def adopt(self, tree: Tree) -> None:
        self._ask("adopt", tree)

    def changed(self) -> list[int]:
        return list(self._ask("changed"))

    def discard(self) -> None:
        with suppress(OSError):
            self._ask("discard")
        self._end_child()
        super().discard()

    def _ask(self, action: str, tree: Tree | None = None) -> Any:
        new_tree = None
        if tree and tree is not self.tree:
            self.tree, new_tree = tree, (msgspec.msgpack.encode(tree.nodes), tree.stamps, tree.root)
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump((self._arguments, action, new_tree), self._child.stdin)
            self._child.stdin.flush()
            self._arguments, answer = None, pickle.load(self._child.stdout)
        except (EOFError, ValueError, BrokenPipeError, pickle.UnpicklingError):
            raise ChildProcessError("the process that repairs a working copy was killed") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _end_child(self) -> None:
        if "_child" in vars(self) and self._child.returncode is None:
            self._child.kill()
            with suppress(OSError):
                self._child.communicate()


def _serve() -> None:
    copy, tree = None, Tree.empty()
    while True:
        arguments, action, new_tree = pickle.load(sys.stdin.buffer)
        if new_tree:
            tree = Tree(msgspec.msgpack.decode(new_tree[0], type=list[Node]), *new_tree[1:])
        try:
            copy = copy or WorkingCopy(arguments[0], distrust_reads=arguments[1])
            answer = getattr(copy, action)(*([tree] if action in ("sync", "adopt") else []))
        except (OSError, Unavailable) as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        _serve()
