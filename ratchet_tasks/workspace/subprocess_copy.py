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

    def __init__(self, folder: str, marker: str, *, distrust_reads: bool, warm: bool) -> None:
        super().__init__(folder, warm=warm)
        argv, env = module_command(__name__, os.environ | {marker: "0"})
        pipe = subprocess.PIPE
        # A group of its own keeps the terminal's Ctrl-C from it. It ends when its input does.
        self._child = subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, cwd="/", process_group=0)
        self._ask("start", folder, distrust_reads, warm)

    def __del__(self) -> None:
        self._end_child()

    def sync(self, tree: Tree) -> None:
        self._send(tree)
        self._ask("sync")

    def adopt(self, tree: Tree) -> None:
        self._send(tree)
        self._ask("adopt")

    def move(self, folder: str) -> None:
        self._ask("move", folder)
        self._settle_in(folder)

    def changed(self) -> list[int]:
        return list(self._ask("changed"))

    def load(self) -> None:
        self._ask("load")

    def save(self) -> None:
        self._ask("save")
        self._end_child()

    def remove_files(self) -> None:
        with suppress(OSError):
            self._ask("remove_files")
        self._end_child()
        super().remove_files()

    def _send(self, tree: Tree) -> None:
        if tree is not self.tree:
            self.tree = tree
            self._ask("tree", msgspec.msgpack.encode(tree.nodes), tree.stamps, tree.root)

    def _ask(self, action: str, *arguments: object) -> Any:
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump((action, arguments), self._child.stdin)
            self._child.stdin.flush()
            answer = None if action == "start" else pickle.load(self._child.stdout)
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
    _, (folder, distrust_reads, warm) = pickle.load(sys.stdin.buffer)
    copy, tree = WorkingCopy(folder, distrust_reads=distrust_reads, warm=warm), Tree.empty()
    while True:
        action, arguments = pickle.load(sys.stdin.buffer)
        answer = None
        try:
            if action == "tree":
                tree = Tree(msgspec.msgpack.decode(arguments[0], type=list[Node]), *arguments[1:])
            else:
                answer = getattr(copy, action)(*([tree] if action in ("sync", "adopt") else arguments))
        except (OSError, Unavailable) as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        _serve()
