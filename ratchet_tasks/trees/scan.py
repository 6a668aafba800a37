"""Listing a folder as a tree, with each link made safe to copy."""

import os
import re
import stat
from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Literal, NamedTuple

from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import is_within
from ratchet_tasks.trees.tree import Node, Stamp, Tree, parent_of, stamp_of
from ratchet_tasks.trees.view import View

Treatment = Literal["link", "content"]


class _Mount(NamedTuple):
    """A real folder whose content stands at `path` in the tree."""

    folder: bytes
    path: bytes


def checked_in(target: bytes) -> Treatment:
    """A write through a link that leaves the tree would reach the user's files."""
    is_device = os.path.exists(target) and not (os.path.isfile(target) or os.path.isdir(target))
    return "link" if is_device or is_interpreter(target) else "content"


def is_interpreter(target: bytes) -> bool:
    """A venv finds its standard library through the link to it, so a copy of its bytes won't do."""
    return bool(re.fullmatch(rb".*/bin/(?:python|pypy)[\d.]*\w?", target)) and os.path.isfile(target)


def is_git_pointer(folder: bytes, path: bytes) -> bool:
    """A submodule's or worktree's `.git` is a file that leads git to the live repository."""
    return path.rpartition(b"/")[2] == b".git" and not os.path.isdir(b"%b/%b" % (folder, path))


def scan(
    folder: bytes,
    leaving: Callable[[bytes], Treatment] = checked_in,
    *,
    only: Collection[bytes] | None = None,
    skip: Callable[[bytes], bool] | None = None,
    alias: bytes | None = None,
    serving: bool = False,
    view: View | None = None,
) -> Tree:
    """`leaving` says how to copy a link that leads out. A link into `alias` is read as one into `folder`.

    With `serving`, a process still runs in the folder, and each socket becomes a link to the real one.
    """
    folder = os.path.realpath(folder)
    mounts = (_Mount(folder, b""), *([_Mount(os.path.realpath(alias), b"")] if alias else []))
    listing = {} if only is None else _listing(only)
    names_in = view.names if view else os.listdir
    nodes: list[Node] = []
    stamps: dict[bytes, Stamp] = {}
    pending: list[tuple[bytes, bytes, tuple[_Mount, ...]]] = [(b"", folder, mounts)]
    while pending:
        path, real, mounts = pending.pop()
        try:
            info = os.lstat(origin := view.locate(real) if view else real)
        except FileNotFoundError:
            if not path:
                raise
            continue
        mode = info.st_mode
        if stat.S_ISREG(mode):
            stamps[origin] = stamp_of(info)
            nodes.append(Node(path, mode, info.st_mtime_ns, info.st_size, b"", False, origin))
        elif stat.S_ISDIR(mode):
            nodes.append(Node(path, mode, info.st_mtime_ns))
            prefix = path and path + b"/"
            inside = listing[path] if path in listing else [prefix + name for name in names_in(real)]
            start = real + b"/"
            # The last name is pushed first, so that the nodes come out nearly in order.
            pending += [
                (inner, start + inner[len(prefix) :], mounts)
                for inner in sorted(set(inside), reverse=True)
                if not (skip and skip(inner))
            ]
        elif stat.S_ISLNK(mode):
            found = _link(
                Node(path, mode, info.st_mtime_ns, target=os.readlink(origin)), real, mounts, leaving
            )
            if isinstance(found, Node):
                nodes.append(found)
            else:
                pending.append((path, found, (_Mount(found, path), *mounts)))
        elif stat.S_ISFIFO(mode):
            nodes.append(Node(path, mode, info.st_mtime_ns))
        elif stat.S_ISSOCK(mode) and serving:
            nodes.append(Node(path, stat.S_IFLNK | 0o777, info.st_mtime_ns, target=real))
    nodes.sort(key=attrgetter("path"))
    return Tree(nodes, stamps)


def _listing(paths: Collection[bytes]) -> dict[bytes, list[bytes]]:
    """For each folder above these paths, the paths that lead into it."""
    listing: dict[bytes, list[bytes]] = {b"": []}
    for path in filter(None, paths):
        while (folder := path.rpartition(b"/")[0]) not in listing:
            listing[folder], path = [path], folder
        listing[folder].append(path)
    return listing


def _link(
    node: Node, real: bytes, mounts: tuple[_Mount, ...], leaving: Callable[[bytes], Treatment]
) -> Node | bytes:
    """The link as it should be copied, or the path whose content takes its place."""

    def link(target: bytes, *, rooted: bool = False) -> Node:
        return Node(node.path, node.mode, node.mtime, target=target, rooted=rooted)

    target = node.target
    from_mount = os.path.normpath(os.path.join(parent_of(real)[len(mounts[0].folder) + 1 :], target))
    if not target.startswith(b"/") and from_mount.split(b"/")[0] != b"..":
        return link(target)
    spelled = os.path.normpath(os.path.join(parent_of(real), target))
    resolved = os.path.realpath(os.path.join(parent_of(real), target))
    for place in (spelled, resolved):
        for mount in mounts:
            if is_within(place, mount.folder):
                inside = (mount.path + place[len(mount.folder) :]).lstrip(b"/")
                if target.startswith(b"/"):
                    return link(inside, rooted=True)
                return link(os.path.relpath(b"/" + inside, b"/" + parent_of(node.path)))
    if leaving(resolved) == "link":
        return link(spelled)
    if not os.path.exists(resolved):
        # It stays dangling, but a write through it can no longer create a file outside.
        return link(b".missing/" + os.path.basename(resolved))
    if any(is_within(mount.folder, resolved) for mount in mounts):
        raise Unavailable(f"The link {real.decode(errors='replace')} leads to a folder above it. Remove it.")
    return resolved
