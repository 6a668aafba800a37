"""A tree: the description of a folder, from which any number of copies can be made."""

import os
import stat
from bisect import bisect_left
from collections.abc import Iterator, Set
from contextlib import contextmanager
from functools import cached_property

import msgspec

from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.errors import Unavailable

Stamp = tuple[int, int, int, int]
# Programs that hold a time as a float still tell two apart that differ by this much.
_TIME_STEP_NS = 1000
_SELDOM_COMMITTED = {b"__pycache__", b".pytest_cache", b".venv", b"node_modules", b".DS_Store"}


class Changed(Unavailable):
    """A file changed between being listed and being read."""


class Node(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An entry of a tree. A file's bytes lie in the file `origin`, from `offset` on.

    `root_at` lists where those bytes spell the tree's own path. `rooted` marks a link that is absolute
    and leads into the tree; its `target` is then relative to the root.
    """

    path: bytes
    mode: int
    mtime: int
    size: int = 0
    target: bytes = b""
    rooted: bool = False
    origin: bytes = b""
    offset: int = 0
    digest: str = ""
    root_at: tuple[int, ...] = ()

    @property
    def content(self) -> tuple[int, bytes, bool, str]:
        return self.mode, self.target, self.rooted, self.digest

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


def stamp_of(info: os.stat_result) -> Stamp:
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


def _later_times(tree: "Tree", after: int) -> dict[int, int]:
    """A new time for each of the tree's that is too early. One that is late enough stays."""
    later = {}
    for mtime in sorted({node.mtime for node in tree.nodes}):
        after += _TIME_STEP_NS
        if mtime >= after:
            break
        later[mtime] = after
    return later


def is_committed(path: bytes) -> bool:
    """False for what installers and interpreters leave in a folder."""
    return _SELDOM_COMMITTED.isdisjoint(path.split(b"/"))


def parent_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


class Tree:
    """A folder's entries. They are sorted by path, so a folder comes before what it holds.

    `root` is the path that the folder had, which each copy replaces with its own.
    `any_length` says that `root` is replaced only in text, where a path of another length does no harm.
    """

    def __init__(
        self, nodes: list[Node], stamps: dict[bytes, Stamp], root: bytes = b"", base: "Tree | None" = None
    ) -> None:
        self.nodes = nodes
        self.stamps = stamps
        self.root = root
        self.any_length = False
        self._base = base
        self._names: dict[bytes, set[bytes]] = {}

    @classmethod
    def empty(cls) -> "Tree":
        return cls([Node(b"", stat.S_IFDIR | 0o755, 1_000_000_000 * 10**9)], {})

    @property
    def base(self) -> "Tree":
        return self._base or self

    @cached_property
    def paths(self) -> list[bytes]:
        return [node.path for node in self.nodes]

    @cached_property
    def _all_paths(self) -> bytes:
        return b"\0".join([*self.paths, b""])

    @cached_property
    def holds_root(self) -> bool:
        return any(node.root_at for node in self.nodes)

    @cached_property
    def digest(self) -> str:
        """Of names, bytes, modes and links. Every file must have its digest."""
        return digest(msgspec.msgpack.encode([(node.path, *node.content) for node in self.nodes]))

    @cached_property
    def checkout_digest(self) -> str:
        """Of what git keeps, so that it is the same in every clone."""
        files = [(n.path, n.is_file and n.mode & 0o100, n.target, n.digest) for n in self.committed()]
        return digest(msgspec.msgpack.encode(files))

    def committed(self) -> list[Node]:
        nodes = [node for node in self.nodes if not stat.S_ISDIR(node.mode)]
        if any(name in self._all_paths for name in _SELDOM_COMMITTED):
            return [node for node in nodes if is_committed(node.path)]
        return nodes

    def having(self, *parts: bytes) -> list[Node]:
        """The entries whose path holds one of these. It is much faster than a look at each."""
        paths, found = self._all_paths, set()
        for part in parts:
            at = paths.find(part)
            while at >= 0:
                end = paths.index(b"\0", at)
                found.add(paths[paths.rindex(b"\0", 0, at) + 1 : end])
                at = paths.find(part, end)
        return [self.nodes[self.position(path)] for path in sorted(found)]

    def get(self, path: bytes) -> Node | None:
        position = bisect_left(self.paths, path)
        return self.nodes[position] if self.paths[position : position + 1] == [path] else None

    def position(self, path: bytes) -> int:
        """Of an entry that the tree has."""
        return bisect_left(self.paths, path)

    def names_in(self, folder: bytes) -> set[bytes]:
        """The names directly in a folder."""
        if folder not in self._names:
            names, inside, start = set(), self.below(folder), len(folder) + bool(folder)
            position = inside.start
            while position < inside.stop:
                name, slash, _ = self.paths[position][start:].partition(b"/")
                names.add(name)
                position = self.below(os.path.join(folder, name)).stop if slash else position + 1
            self._names[folder] = names
        return self._names[folder]

    def below(self, folder: bytes) -> range:
        """The positions of all that a folder holds, however deep."""
        if not folder:
            return range(1, len(self.nodes))
        # "0" is the character after "/".
        return range(bisect_left(self.paths, folder + b"/"), bisect_left(self.paths, folder + b"0"))

    def read(self, node: Node) -> bytes:
        with self.reading(node.origin) as fd:
            return os.pread(fd, node.size, node.offset)

    @contextmanager
    def reading(self, origin: bytes) -> Iterator[int]:
        try:
            fd = os.open(origin, os.O_RDONLY)
        except FileNotFoundError:
            raise Changed(f"{origin.decode(errors='replace')} was removed during the run.") from None
        try:
            yield fd
            # Not ctime: another installer's hard link to the same file changes that.
            if stamp_of(os.fstat(fd))[:3] != self.stamps[origin][:3]:
                raise Changed(f"{origin.decode(errors='replace')} was changed during the run.")
        finally:
            os.close(fd)

    def part(self, paths: Set[bytes]) -> "Tree":
        """These entries, with the folders above them and all that is below."""
        files = [path for path in self.paths if path in paths]
        kept = {b"", *files}
        for folder in {path.rpartition(b"/")[0] for path in files}:
            while folder not in kept:
                kept.add(folder)
                folder = parent_of(folder)
        # A link that leads out of the project was replaced by the folder that it led to.
        for folder in [node.path for node in self.nodes if not node.origin and node.path in paths]:
            kept.update(self.paths[position] for position in self.below(folder))
        return Tree([node for node in self.nodes if node.path in kept], self.stamps)

    def overlaid(self, top: "Tree", after: int | None = None) -> "Tree":
        """With `top` laid over it, whose files all become later than `after`, in the order that they had."""
        if len(self.nodes) == 1:
            tree = Tree([*self.nodes, *top.nodes[1:]], top.stamps, self.root, self.base)
            tree.paths, tree._all_paths = top.paths, top._all_paths
            return tree
        later = {} if after is None else _later_times(top, after)
        merged = {node.path: node for node in self.nodes}
        for node in top.nodes:
            below = merged.get(node.path)
            if below and below.is_folder:
                if node.is_folder:
                    continue
                merged = {
                    path: kept for path, kept in merged.items() if not path.startswith(node.path + b"/")
                }
            merged[node.path] = (
                msgspec.structs.replace(node, mtime=later[node.mtime]) if node.mtime in later else node
            )
        return Tree([merged[path] for path in sorted(merged)], self.stamps | top.stamps, self.root, self.base)
