"""What a shell command names: its words, and those of the scripts that it names. No shell is parsed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.tree import Node, Tree

_SCRIPT_LIMIT = 1 * MIB
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WORD = re.compile(r"[^\s;&|()<>`=:,]+")
# These programs run a file that no one needs to spell out.
_IMPLIED = {"make": ("Makefile", "makefile", "GNUmakefile")} | dict.fromkeys(
    ("npm", "pnpm", "yarn"), ("package.json",)
)


class Named:
    def __init__(self, command: str, tree: Tree) -> None:
        self.texts: list[str] = []
        self.words: set[str] = set()
        unread: dict[bytes, list[Node]] = defaultdict(list)
        for node in tree.nodes:
            if node.is_file and node.size <= _SCRIPT_LIMIT:
                unread[node.path.rpartition(b"/")[2]].append(node)
        pending = [command]
        while pending:
            self.texts.append(text := pending.pop())
            words = set(_WORD.findall(text.replace('"', "").replace("'", ""))) - self.words
            self.words |= words
            for node in _named_files(words, unread, in_command=text is command):
                if b"\0" not in (content := tree.read(node)):
                    pending.append(os.fsdecode(content))
        self.variables = {name for text in self.texts for name in _VARIABLE.findall(text)}


def _named_files(words: set[str], unread: dict[bytes, list[Node]], *, in_command: bool) -> Iterator[Node]:
    """A word may follow a `cd` or a variable, so a script is known by its file name alone."""
    implied = [file for program in words for file in _IMPLIED.get(program, ())]
    for word in [*words, *implied]:
        path = os.path.normpath(os.fsencode(word))
        candidates = unread.get(path.rpartition(b"/")[2], [])
        exact = [node for node in candidates if node.path == path]
        for node in exact or [
            n for n in candidates if in_command or n.mode & 0o100 or n.path.endswith(b".sh")
        ]:
            candidates.remove(node)
            yield node
