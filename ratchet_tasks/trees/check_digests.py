"""Digests of the check files in a working copy, by which a baseline notices that a test was edited."""

import os
from collections.abc import Callable, Sequence

from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.trees.check_files import check_files, files_with_settings
from ratchet_tasks.trees.named_checks import NamedChecks
from ratchet_tasks.trees.runner_settings import settings_in
from ratchet_tasks.trees.tree import Node, Tree


def named_checks_in(tree: Tree) -> NamedChecks:
    nodes = _by_name([node for node in tree.committed() if node.is_file])
    return NamedChecks(nodes, lambda name: tree.read(nodes[name]))


def check_digests(tree: Tree, globs: Sequence[str], digest_of: Callable[[bytes], str]) -> dict[str, str]:
    """A digest of each check file, by path. Of a file like pyproject.toml, only the runner's part counts."""
    nodes = _by_name(list(tree.committed()))
    checks = check_files(nodes, globs)
    digests = {}
    for name in checks:
        node = nodes[name]
        digests[name] = (node.digest or digest_of(node.origin)) if node.is_file else ascii(node.target)
    for name in files_with_settings(nodes.keys() - checks, globs):
        if nodes[name].is_file and (settings := settings_in(name, tree.read(nodes[name]))):
            digests[name] = fingerprint(settings)
    return digests


def _by_name(nodes: list[Node]) -> dict[str, Node]:
    names = os.fsdecode(b"".join([node.path + b"\0" for node in nodes])).split("\0")[:-1]
    return dict(zip(names, nodes, strict=True))


def joint_digest(digests: dict[str, str]) -> str:
    return fingerprint([(ascii(name), digests[name]) for name in sorted(digests)])[:16]
