"""The files of a fixture or an include that hold a secret, such as a `.env`.

CI uploads the cache, so they must stay out of it. The setup's key covers their bytes, so an entry
can leave them out, and take them from the setup's source when it is reused.
"""

import os
from contextlib import suppress

import msgspec

from ratchet_tasks.system import dotenv_files
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.trees.pack import NOT_PACKED, freeze
from ratchet_tasks.trees.tree import Changed, Node, Tree


def learn_dotenv_files(tree: Tree, secrets: Secrets) -> None:
    """The search of the project stops at a depth, and a worker of a cluster has no project to search."""
    for node in tree.having(b".env"):
        if node.is_file and node.size <= MIB and dotenv_files.counts(os.fsdecode(node.path)):
            secrets.add(dotenv_files.variables(tree.read(node)))


def freeze_site(
    site: Tree, source: Tree, pack: bytes, root: bytes, secrets: Secrets, *, busy: bool
) -> tuple[Tree, set[str]]:
    """The set-up tree, and the variables whose secrets are still in its pack."""
    spellings = secrets.variables
    withheld = {
        node.path for node in source.nodes if spellings and _is_withheld(node, source, site, spellings)
    }
    tree, held = freeze(
        site, pack, root=root, secrets=spellings, leave=lambda n: n.path in withheld, busy=busy
    )
    return _from_source(tree, source, withheld), {spellings[spelling] for spelling in held}


def restore(cached: Tree, source: Tree) -> Tree:
    """A cache entry's tree, with the files that were left out of it."""
    return _from_source(cached, source, {node.path for node in cached.nodes if node.offset == NOT_PACKED})


def _is_withheld(node: Node, source: Tree, site: Tree, spellings: dict[bytes, str]) -> bool:
    """Whether it holds a secret, and the setup left it as it was."""
    after = site.get(node.path)
    if not (after and after.is_file and node.is_file and after.size == node.size <= MIB):
        return False
    with suppress(Changed):
        data = source.read(node)
        return any(spelling in data for spelling in spellings) and site.read(after) == data
    return False


def _from_source(tree: Tree, source: Tree, paths: set[bytes]) -> Tree:
    if not paths:
        return tree
    nodes = list(tree.nodes)
    stamps = dict(tree.stamps)
    for path in paths:
        built, original = nodes[tree.position(path)], source.nodes[source.position(path)]
        nodes[tree.position(path)] = msgspec.structs.replace(
            original, mode=built.mode, mtime=built.mtime, root_at=()
        )
        stamps[original.origin] = source.stamps[original.origin]
    return Tree(nodes, stamps, tree.root)
