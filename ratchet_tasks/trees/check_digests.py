"""Digests of the check files in a working copy, by which a baseline notices that a test was edited."""

import os
from collections.abc import Callable, Sequence

from ratchet_tasks.suite.bindings import BaseBinding
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.trees.check_files import check_files, files_with_settings
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.trees.runner_settings import settings_in
from ratchet_tasks.trees.tree import Tree


class CheckDigests:
    """The digests of one tree's check files. `digest_of` gives that of a file which is read in place."""

    def __init__(self, tree: Tree, digest_of: Callable[[bytes], str]) -> None:
        self._tree, self._digest_of = tree, digest_of
        nodes = tree.committed()
        names = os.fsdecode(b"\0".join([node.path for node in nodes] + [b""])).split("\0")[:-1]
        self._nodes = dict(zip(names, nodes, strict=True))
        files = {name: node for name, node in self._nodes.items() if node.origin}
        self._named = NamedChecks(files, self._read)
        self._known: dict[Sequence[str], tuple[dict[str, str], str]] = {}

    def of(self, binding: BaseBinding) -> tuple[dict[str, str], str]:
        """A digest of each of the binding's check files, by path, and one of them all."""
        globs = tuple(self._named.globs_for(binding))
        if globs not in self._known:
            digests = self._digests(globs)
            self._known[globs] = digests, joint_digest(digests)
        return self._known[globs]

    def _digests(self, globs: Sequence[str]) -> dict[str, str]:
        """Of a file like pyproject.toml, only the runner's part counts."""
        digests = {}
        for name in check_files(self._nodes, globs):
            node = self._nodes[name]
            digests[name] = (
                (node.digest or self._digest_of(node.origin)) if node.is_file else ascii(node.target)
            )
        for name in files_with_settings(self._nodes, globs) - digests.keys():
            if self._nodes[name].is_file and (settings := settings_in(name, self._read(name))):
                digests[name] = fingerprint(settings)
        return digests

    def _read(self, name: str) -> bytes:
        return self._tree.read(self._nodes[name])


def joint_digest(digests: dict[str, str]) -> str:
    return fingerprint([(ascii(name), digests[name]) for name in sorted(digests)])[:16]
