"""Comparing entries with their stamps. It imports little, since it is also run as a helper process."""

import marshal
import os
import stat
import sys

Stamp = tuple[int, int]
UNKNOWN = (-1, -1)


def differing(paths: list[bytes], stamps: list[Stamp], distrust_reads: bool) -> list[int]:
    """The positions whose inode or ctime is no longer that of the stamp."""
    lstat, positions = os.lstat, []
    for position, (inode, ctime) in enumerate(stamps):
        try:
            if ctime != -1:
                info = lstat(paths[position])
                same = info.st_ctime_ns == ctime and info.st_ino == inode
                if same and not (distrust_reads and _was_read(info)):
                    continue
        except OSError:
            pass
        positions.append(position)
    return positions


def _was_read(info: os.stat_result) -> bool:
    """Each file is written with its access time equal to its mtime."""
    return info.st_atime_ns != info.st_mtime_ns and stat.S_ISREG(info.st_mode)


def _serve() -> None:
    paths: list[bytes] = []
    while size := int.from_bytes(sys.stdin.buffer.read(8)):
        new_paths, stamps, distrust_reads = marshal.loads(sys.stdin.buffer.read(size))
        paths = new_paths or paths
        print(*differing(paths, stamps, distrust_reads), flush=True)


if __name__ == "__main__":
    _serve()
