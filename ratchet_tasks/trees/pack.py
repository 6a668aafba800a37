"""A tree's files in one file, where nothing that happens to the folder can reach them."""

import errno
import hashlib
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from typing import BinaryIO

import msgspec

from ratchet_tasks.system.files import MIB
from ratchet_tasks.trees.tree import Changed, Node, Tree, stamp_of

# The offset, in an archive, of a file whose bytes were left out of it.
NOT_PACKED = -1
LARGE = 16 * MIB
_BLOCK = 4096
_WORTH_CLONING = 64 * 1024
_NO_KERNEL_COPY = (errno.EXDEV, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM)


def copy_range(source: int, offset: int, size: int, target: int) -> None:
    """Append to `target`. Where the file system can, as Btrfs and XFS do, the blocks are shared."""
    in_kernel = size >= _WORTH_CLONING and hasattr(os, "copy_file_range")
    end = offset + size
    while offset < end:
        try:
            if in_kernel:
                done = os.copy_file_range(source, target, end - offset, offset)
            else:
                done = os.write(target, os.pread(source, min(end - offset, MIB), offset))
        except OSError as error:
            if not in_kernel or error.errno not in _NO_KERNEL_COPY:
                raise
            in_kernel = False
            continue
        if not done:
            return
        offset += done


def freeze(
    tree: Tree,
    pack: bytes,
    *,
    root: bytes = b"",
    secrets: Collection[bytes] = (),
    leave: Callable[[Node], bool] | None = None,
    busy: bool = False,
) -> tuple[Tree, set[bytes]]:
    """The packed tree, which notes where `root` stands, and those of the secrets that it holds.

    Files that `leave` picks stay where they are; a later change to one is then an error. In a `busy`
    folder a process is at work, so a file that changes meanwhile is taken as it comes.
    """
    nodes, stamps = [], {}
    names = b"\0".join(node.path + b"\0" + node.target for node in tree.nodes) if secrets else b""
    held = {secret for secret in secrets if secret in names}
    overlap = max(map(len, [root, *secrets]))
    with open(pack, "xb", buffering=MIB) as file:
        for node in tree.nodes:
            if not node.is_file or (leave and leave(node)):
                nodes.append(node)
                if node.is_file:
                    stamps[node.origin] = tree.stamps[node.origin]
                continue
            if node.size >= _WORTH_CLONING:
                file.write(bytes(-file.tell() % _BLOCK))
            offset, hasher = file.tell(), hashlib.sha256()
            found: set[int] = set()
            for position, chunk in _chunks(tree, node, overlap, busy):
                file.write(chunk[:MIB])
                hasher.update(chunk[:MIB])
                if root and root in chunk:
                    found.update(position + at for at in _find_all(chunk, root))
                held.update(secret for secret in secrets if secret in chunk)
            size, digest, root_at = file.tell() - offset, hasher.hexdigest()[:32], tuple(sorted(found))
            nodes.append(
                Node(node.path, node.mode, node.mtime, size, b"", False, pack, offset, digest, root_at)
            )
    return Tree(nodes, stamps | {pack: stamp_of(os.stat(pack))}, root), held


def snapshot(tree: Tree, pack: bytes, *, busy: bool = False, rewrites: Callable[[Node], bool] = bool) -> Tree:
    """The user's files as they are now. Large ones are read in place, and checked when they are.

    Where a text file that `rewrites` picks spells the tree's path, as in a venv, a copy gets its own.
    """
    frozen, _ = freeze(tree, pack, root=tree.root, leave=lambda node: node.size >= LARGE, busy=busy)
    for position, node in enumerate(frozen.nodes):
        if node.root_at:
            places = _whole_paths(frozen, node) if node.size < LARGE and rewrites(node) else ()
            frozen.nodes[position] = msgspec.structs.replace(node, root_at=places)
    frozen.any_length = True
    return frozen


def _whole_paths(tree: Tree, node: Node) -> tuple[int, ...]:
    data = tree.read(node)
    neighbours = ((at, data[max(at - 1, 0) : at] + data[at + len(tree.root) :][:1]) for at in node.root_at)
    return () if b"\0" in data else tuple(at for at, near in neighbours if not re.search(rb"[\w.-]", near))


def _chunks(tree: Tree, node: Node, overlap: int, busy: bool) -> Iterator[tuple[int, bytes]]:
    with suppress(Changed) if busy else nullcontext(), tree.reading(node.origin) as fd:
        for position in range(0, node.size, MIB):
            yield position, os.pread(fd, min(MIB + overlap, node.size - position), node.offset + position)


def _find_all(data: bytes, needle: bytes) -> Iterator[int]:
    at = data.find(needle)
    while at >= 0:
        yield at
        at = data.find(needle, at + len(needle))


def write_archive(tree: Tree, pack: bytes, notes: object, file: BinaryIO) -> None:
    """A packed tree as one file: the pack, then its nodes and notes, then their length."""
    with tree.reading(pack) as fd:
        copy_range(fd, 0, tree.stamps[pack][1], file.fileno())
    nodes = [
        msgspec.structs.replace(
            node, origin=b"", offset=node.offset if node.origin == pack or not node.is_file else NOT_PACKED
        )
        for node in tree.nodes
    ]
    index = msgspec.msgpack.encode((tree.root, nodes, notes))
    file.write(index + len(index).to_bytes(8))
    file.flush()


def read_archive(path: bytes) -> tuple[Tree, msgspec.Raw]:
    with open(path, "rb") as file:
        info = os.fstat(file.fileno())
        length = int.from_bytes(os.pread(file.fileno(), 8, info.st_size - 8))
        index = os.pread(file.fileno(), length, info.st_size - 8 - length)
    root, nodes, notes = msgspec.msgpack.decode(index, type=tuple[bytes, list[Node], msgspec.Raw])
    for node in nodes:
        if stat.S_ISREG(node.mode):
            # Nothing else has seen these nodes yet, and a copy of each would take twice as long.
            msgspec.structs.force_setattr(node, "origin", path)
    return Tree(nodes, {path: stamp_of(info)}, root), notes
