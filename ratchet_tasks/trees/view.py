"""The working tree as it would be with some files replaced, brought back or left out."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping


class View:
    """A way to read the working tree without changing it.

    `replaced` maps the real path of a file to the file that stands in for it, or to None to leave it out.
    """

    def __init__(self, replaced: Mapping[bytes, bytes | None] | None = None) -> None:
        self.replaced = replaced or {}
        self._names: dict[bytes, set[bytes]] = defaultdict(set)
        self._folders: dict[bytes, bytes] = {}
        for path, stand_in in self.replaced.items():
            while stand_in is not None and path != b"/":
                (path, name), stand_in = os.path.split(path), os.path.dirname(stand_in)
                self._names[path].add(name)
                self._folders[path] = stand_in

    def locate(self, path: bytes) -> bytes:
        """Where to read it. For a file that is left out, a path at which there is nothing."""
        if path in self._folders and (os.path.islink(path) or not os.path.isdir(path)):
            return self._folders[path]
        if path in self.replaced:
            return self.replaced[path] or b""
        return path

    def names(self, folder: bytes) -> set[bytes]:
        on_disk = os.listdir(folder) if self.locate(folder) == folder else ()
        return {*on_disk, *self._names.get(folder, ())}

    def walk(
        self, path: bytes, unfollowed: Container[bytes] = (), above: tuple[bytes, ...] = ()
    ) -> Iterator[tuple[bytes, bytes]]:
        """Each file at or below the path, links followed: the rest of its path, and its real path."""
        located = self.locate(path)
        if path in above:
            return
        if os.path.islink(located) and path not in unfollowed:
            target = os.path.join(os.path.dirname(path), os.readlink(located))
            folder, name = os.path.split(target.rstrip(b"/"))
            target = os.path.normpath(os.path.join(os.path.realpath(folder), name))
            yield from self.walk(target, unfollowed, (*above, path))
        elif os.path.islink(located) or os.path.isfile(located):
            yield b"", path
        elif os.path.isdir(located):
            for name in sorted(self.names(path)):
                for rest, file in self.walk(b"%b/%b" % (path, name), unfollowed, (*above, path)):
                    yield b"/%b%b" % (name, rest), file
