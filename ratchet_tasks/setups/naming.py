"""What a shell command names: its words, and those of the scripts that it names. No shell is parsed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ratchet_tasks.setups.environment import SHELL_VARIABLES
from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.tree import Node, Tree

_SCRIPT_LIMIT = 1 * MIB
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_WORD = re.compile(r"[^\s;&|()<>`=:,]+")
# These programs run a file that the command need not name.
_IMPLIED = {"make": ("Makefile", "makefile", "GNUmakefile")} | dict.fromkeys(
    ("npm", "pnpm", "yarn"), ("package.json",)
)


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.replace('"', "").replace("'", "")))


def expand(word: str, env: Mapping[str, str]) -> str:
    """With a leading `~/` and the variables filled in, as the shell would."""
    if word.startswith("~/"):
        word = f"$HOME{word[1:]}"
    if "$" not in word:
        return word
    return re.sub(r"\$\{?(\w+)\}?", lambda m: m[0] if m[1] in SHELL_VARIABLES else env.get(m[1], m[0]), word)


class Named:
    """The words and variable names of a command and its scripts. `texts` has the command first."""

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
            words = words_of(text) - self.words
            self.words |= words
            for node in _named_files(words, unread, in_command=text is command):
                if b"\0" not in (content := tree.read(node)):
                    pending.append(os.fsdecode(content))
        self.variables = {name for text in self.texts for name in _VARIABLE.findall(text)}


def _named_files(words: set[str], unread: dict[bytes, list[Node]], *, in_command: bool) -> Iterator[Node]:
    """A path may be relative to a `cd`, or start with a variable, so its last part alone can match."""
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
