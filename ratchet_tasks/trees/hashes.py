"""Digests of files, remembered for as long as a file's inode and times stay the same."""

import os
import time
from pathlib import Path

import msgspec

from ratchet_tasks.system.digests import file_digest
from ratchet_tasks.system.memo import Memo
from ratchet_tasks.trees.tree import Stamp, Tree, stamp_of

# A file changed this recently could change again within one tick of the coarsest file system's clock.
SETTLED_NS = 2 * 10**9


class Hashes:
    """The digests of files outside any tree, and of those that a tree reads in place."""

    def __init__(self, cache: Path) -> None:
        self._memo = Memo(cache / "digests", dict[bytes, tuple[Stamp, str]])

    def of_file(self, path: bytes) -> str:
        return self.of_files(ascii(path), [path])[path]

    def of_files(self, name: str, paths: list[bytes]) -> dict[bytes, str]:
        """They are remembered together, under `name`."""
        return self._of_files(name, {path: stamp_of(os.stat(path)) for path in paths})

    def fill(self, tree: Tree, name: str) -> Tree:
        """The tree with a digest on each file. The digests are remembered under `name`."""
        lacking = {n.origin: tree.stamps[n.origin] for n in tree.nodes if not n.digest and n.origin}
        if not lacking:
            return tree
        digests = self._of_files(name, lacking)
        nodes = [
            msgspec.structs.replace(node, digest=digests[node.origin]) if node.origin in lacking else node
            for node in tree.nodes
        ]
        return Tree(nodes, tree.stamps, tree.root)

    def save(self) -> None:
        self._memo.save(most=2000)

    def _of_files(self, name: str, stamps: dict[bytes, Stamp]) -> dict[bytes, str]:
        settled = time.time_ns() - SETTLED_NS
        known = self._memo.get(name) or {}
        fresh = {
            path: known[path] if path in known and known[path][0] == stamp else (stamp, file_digest(path))
            for path, stamp in stamps.items()
        }
        trusted = {path: entry for path, entry in fresh.items() if entry[0][3] < settled}
        if trusted != known:
            self._memo.put(name, trusted)
        return {path: entry[1] for path, entry in fresh.items()}
