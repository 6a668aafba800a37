"""Reading the user's files at one moment, without packing again those that an earlier run packed."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from ratchet_tasks.system.files import write_atomic
from ratchet_tasks.system.locks import remove_unless_locked, try_lock
from ratchet_tasks.trees.hashes import SETTLED_NS
from ratchet_tasks.trees.pack import LARGE, snapshot
from ratchet_tasks.trees.tree import Node, Stamp, Tree, stamp_of
from ratchet_tasks.workspace.kept import Kept, is_never_kept, is_worth_keeping, this_boot

_ABANDONED_SECONDS = 3600
# A kept pack is written anew when more than one file in this many has changed since.
_ONE_IN = 20
_END = (None, None)


class _Index(msgspec.Struct, array_like=True, gc=False):
    """What a kept pack holds: each file's node, and the stamp that its original had."""

    boot: str
    name: str
    pack: bytes
    pack_stamp: Stamp
    nodes: list[Node]
    stamps: list[Stamp]


class Snapshots:
    """The kept packs that one run reads from. A pack is never changed, and is locked while a run needs it."""

    def __init__(self, kept: Kept) -> None:
        self._kept = kept
        self._held = ExitStack()
        self._unwanted: list[bytes] = []

    def take(self, listed: Tree, name: str, pack: bytes) -> Tree:
        """Like `snapshot`. `name` says which tree this is, and `pack` gets only the files that changed."""
        if not is_worth_keeping(listed.nodes) or not self._kept.is_usable():
            return snapshot(listed, pack)
        name = f"{name} {listed.root!r}"
        stem = self._kept.stem(name)
        index = self._open(stem, name)
        nodes, changed = _reuse(listed, index)
        lasting = _lasting(listed, [nodes[position] for position in changed])
        if len(lasting) * _ONE_IN > len(nodes) and is_worth_keeping(lasting) and self._kept.has_room():
            with suppress(OSError):
                old, index = index, self._write(stem, name, listed)
                self._unwanted += [old.pack] if old else []
            nodes, changed = _reuse(listed, index)
        fresh = snapshot(Tree([nodes[position] for position in changed], listed.stamps, listed.root), pack)
        for position, node in zip(changed, fresh.nodes, strict=True):
            nodes[position] = node
        tree = Tree(nodes, fresh.stamps | ({index.pack: index.pack_stamp} if index else {}), listed.root)
        tree.any_length = True
        return tree

    def close(self) -> None:
        self._held.close()
        for pack in self._unwanted:
            remove_unless_locked(Path(os.fsdecode(pack)))

    def _open(self, stem: str, name: str) -> _Index | None:
        with suppress(OSError, msgspec.DecodeError):
            file = Path(f"{stem}.index")
            index = msgspec.msgpack.decode(file.read_bytes(), type=_Index)
            if (index.boot, index.name) == (this_boot(), ascii(name)) and self._hold(index):
                file.touch()
                return index
        return None

    def _hold(self, index: _Index) -> bool:
        holder = self._held.enter_context(open(index.pack, "rb", buffering=0))  # noqa: SIM115
        return try_lock(holder.fileno(), shared=True) and stamp_of(os.stat(index.pack)) == index.pack_stamp

    def _write(self, stem: str, name: str, listed: Tree) -> _Index | None:
        # A new pack is spared: another run may still be writing it, and locks it only afterwards.
        for file in Path(stem).parent.glob(f"{Path(stem).name}.*.pack"):
            if time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                remove_unless_locked(file)
        files = _lasting(listed, listed.nodes)
        pack = os.fsencode(f"{stem}.{os.urandom(4).hex()}.pack")
        self._unwanted.append(pack)
        packed = snapshot(Tree(files, listed.stamps, listed.root), pack)
        stamps = [listed.stamps[node.origin] for node in files]
        index = _Index(this_boot(), ascii(name), pack, packed.stamps[pack], packed.nodes, stamps)
        if not self._hold(index):
            return None
        write_atomic(Path(f"{stem}.index"), msgspec.msgpack.encode(index), sync=False)
        self._unwanted.remove(pack)
        return index


def _reuse(listed: Tree, index: _Index | None) -> tuple[list[Node], list[int]]:
    """The nodes, with packed ones for the unchanged files, and the positions of the other files."""
    nodes, changed, stamps = list(listed.nodes), [], listed.stamps
    packed = zip(index.nodes, index.stamps, strict=True) if index else iter(())
    old, stamp = next(packed, _END)
    for position, node in enumerate(nodes):
        if node.origin:
            # Both lists are sorted by path.
            while old and old.path < node.path:
                old, stamp = next(packed, _END)
            if old and stamp == stamps[node.origin] and old.path == node.path and not node.digest:
                nodes[position] = old
            else:
                changed.append(position)
    return nodes, changed


def _lasting(listed: Tree, nodes: list[Node]) -> list[Node]:
    """The files that can be kept: those that get packed, and whose stamp will show their next change."""
    settled = time.time_ns() - SETTLED_NS
    unread = (n for n in nodes if n.origin and not n.digest and n.size < LARGE and not is_never_kept(n))
    return [node for node in unread if listed.stamps[node.origin][3] < settled]
