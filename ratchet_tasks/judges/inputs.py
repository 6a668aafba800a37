"""The evidence that a model is shown: files and captured output, in pieces that fit a request."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ratchet_tasks.judges.invisible import masked_through_colours
from ratchet_tasks.judges.job import JobContext
from ratchet_tasks.system.digests import digest
from ratchet_tasks.system.errors import Unavailable
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.output import Output
from ratchet_tasks.system.text import plain
from ratchet_tasks.trees.includes import select

TOTAL_LIMIT = 64 * MIB
CAPTURE = "(capture)"
_IMAGES = (".png", ".jpg", ".jpeg", ".webp")
_OVERHEAD = 120


class NoInput(Exception):
    """The working copy lacks what the model was to be shown."""


class Input(NamedTuple):
    """An image, or text that starts at `line`. `column` is set for a part of one overlong line."""

    path: str
    text: str = ""
    image: bytes | None = None
    line: int = 1
    column: int | None = None

    @property
    def id(self) -> str:
        if self.image is not None:
            return f"{self.path}@{digest(self.image)[:12]}"
        last = self.line + self.text.removesuffix("\n").count("\n")
        place = f"{self.line}-{last}" if self.column is None else f"{self.line}-{last}+{self.column}"
        return f"{self.path}:{place}@{digest(self.text.encode())[:12]}"

    @property
    def size(self) -> int:
        return len(self.text.encode()) + len(self.path) + _OVERHEAD

    def halves(self) -> tuple["Input", "Input"]:
        middle = len(self.text) // 2
        cut = self.text.rfind("\n", 0, middle) + 1 or self.text.find("\n", middle, -1) + 1
        if cut:
            rest = self._replace(text=self.text[cut:], line=self.line + self.text.count("\n", 0, cut))
            return self._replace(text=self.text[:cut]), rest
        start = self.column or 0
        first = self._replace(text=self.text[:middle], column=start)
        return first, self._replace(text=self.text[middle:], column=start + middle)


def collect(
    context: JobContext, folder: str, globs: list[str] | None, captured: Output | None
) -> list[Input]:
    """Raises NoInput when a glob matches nothing, or there is nothing to show."""
    root, mask = Path(folder).resolve(), partial(masked_through_colours, mask=context.host.secrets.mask)
    if globs is None:
        paths = {path for path in _own_files(context) if not _is_image(path) and _can_show(root, path)}
    else:
        paths = _matches(root, globs)
    if sum((root / path).stat().st_size for path in paths) + (captured.size if captured else 0) > TOTAL_LIMIT:
        raise Unavailable(f"The inputs are past the limit of {TOTAL_LIMIT // MIB} MiB. Narrow `inputs`.")
    inputs = [Input(CAPTURE, mask(captured.text()))] if captured else []
    for path in sorted(paths):
        # A name is shown outside the material's tags, where a second line could read as an instruction.
        data, name = (root / path).read_bytes(), mask(plain(path)).replace("\n", " ")
        if _is_image(path):
            inputs.append(Input(name, image=data))
        else:
            inputs.append(Input(name, mask(data.decode(errors="replace"))))
    if not inputs:
        raise NoInput("the working copy holds no text file to show the model")
    return inputs


def _is_image(path: str) -> bool:
    return path.lower().endswith(_IMAGES)


def _can_show(root: Path, path: str) -> bool:
    """An image or text, and no link that leads out of the copy."""
    file = root / path
    if not (file.is_file() and file.resolve().is_relative_to(root)):
        return False
    with open(file, "rb") as stream:
        return _is_image(path) or b"\0" not in stream.read(8192)


def _own_files(context: JobContext) -> list[str]:
    paths = (os.fsdecode(node.path) for tree in context.own_files for node in tree.nodes if node.is_file)
    return [path for path in paths if ".git" not in path.split("/")]


def _matches(root: Path, globs: list[str]) -> set[str]:
    start = len(str(root)) + 1
    files = sorted(os.path.join(top, name)[start:] for top, _, names in os.walk(root) for name in names)
    paths: set[str] = set()
    for glob in globs:
        if not (found := [path for path in select(files, glob) if _can_show(root, path)]):
            raise NoInput(f"the input '{glob}' matches no text file or image in the working copy")
        paths.update(found)
    return paths


def batches(inputs: list[Input], budget: int) -> Iterator[list[Input]]:
    """Text in groups of at most `budget` bytes, and each image alone."""
    batch: list[Input] = []
    used, pending = 0, inputs[::-1]
    while pending:
        item = pending.pop()
        if item.image is not None:
            yield [item]
        elif item.size > budget and len(item.text) > 1:
            pending += item.halves()[::-1]
        else:
            if batch and used + item.size > budget:
                yield batch
                batch, used = [], 0
            batch.append(item)
            used += item.size
    if batch:
        yield batch
