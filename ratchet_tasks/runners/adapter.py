"""What each type of runner must provide, and what they have in common."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import msgspec

from ratchet_tasks.runners.events import Event
from ratchet_tasks.runners.names import Namer
from ratchet_tasks.runners.selection import Selector
from ratchet_tasks.suite.bindings import Runner
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.process import Finished
from ratchet_tasks.workspace.workspace import CopyWorkspace

LINE_LIMIT = 256 * MIB
# Linux takes 128 KiB for a whole shell command. Past this, a runner runs wider than the selection.
ARGUMENT_LIMIT = 20_000
_PLUGINS = Path(__file__).with_name("plugins")
# npm keeps a script's arguments for itself unless `--` comes first.
_NPM_SCRIPT = re.compile(r"(?:^|[\s/;&|])npm\s(?!.*\s--(?:\s|$))[^;&|\n]*$")
_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


class BadReport(Exception):
    """What the runner wrote can't be read. The message says why."""


class Start(msgspec.Struct):
    """One start of a runner. It runs in `folder`, and `side_dir` holds its plug-ins and what they write."""

    runner: Runner
    workspace: CopyWorkspace
    selector: Selector
    namer: Namer
    folder: str
    side_dir: Path
    env: dict[str, str] = {}
    request: dict[str, object] = {}

    def command(self, default: str, arguments: list[str]) -> str:
        """The user's command with ratchet's arguments: where it says "$@", or else at its end."""
        run, words = (self.runner.run or default).rstrip(), shlex.join(arguments)
        # A plug-in takes them off the command line again, since tests may read that.
        self.request["arguments"] = arguments
        if '"$@"' in run:
            return f"set -- {words}; {run}"
        return f"{run} -- {words}" if _NPM_SCRIPT.search(run) else f"{run} {words}"

    def install(self, *plugins: str, **request: object) -> None:
        """Put plug-ins where the runner can load them, and add to the request that they read."""
        for plugin in plugins:
            shutil.copyfile(_PLUGINS / plugin, self.side_dir / plugin)
        self.request |= request

    def tell(self, name: str, value: object) -> None:
        """Write a file that a plug-in may be waiting for, so it appears whole."""
        (self.side_dir / "draft").write_bytes(msgspec.json.encode(value))
        os.replace(self.side_dir / "draft", self.side_dir / name)

    def files(self, *endings: str) -> Iterator[str]:
        """The copy's files with those endings, from its root, less installed packages."""
        ends = tuple(map(os.fsencode, endings))
        for node in self.workspace.copy.tree.nodes:
            path = node.path
            if path.endswith(ends) and b"node_modules/" not in path and b"/site-packages/" not in path:
                yield path.decode(errors="replace")

    def unwanted(self, *endings: str) -> list[str]:
        """The absolute paths of the files that hold no selected test."""
        if not self.selector.is_partial:
            return []
        files = (file for file in self.files(*endings) if not self.selector.wants_file(self.namer.file(file)))
        return list(map(self.absolute, files))

    def absolute(self, file: str) -> str:
        return os.path.join(self.workspace.folder, file)


class Adapter(Protocol):
    """How one type of runner is started and read. An instance serves one start."""

    # What must be installed, as in "pytest 6.2 or later".
    needs: str
    # Whether it lists every test before it runs any, and then runs those that it is told to.
    lists_suite: bool = False
    # Whether it stops in good order when it is told to, and need not be killed.
    stops_itself: bool = False
    # Whether it can leave out files, although it doesn't list the suite first.
    selects_files: bool = False
    # Whether it leaves one core idle, unless it is given a number of `workers`.
    spares_a_core: bool = False

    def __init__(self, start: Start) -> None: ...

    def command(self) -> str:
        """Prepares the start, and may add to its `env`."""

    def read(self, done: Finished | None) -> Iterable[Event]:
        """The events since the last call. The last call is told how the command ended. Raises BadReport."""


class Tail:
    """The lines of a file that another process is writing."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._at = 0
        self._partial = bytearray()
        file.touch()

    def lines(self) -> Iterator[bytes]:
        """The whole lines that are new."""
        try:
            size = self._file.stat().st_size
        except FileNotFoundError:
            raise BadReport("its report was deleted while it ran") from None
        while self._at < size:
            with self._file.open("rb") as file:
                data = os.pread(file.fileno(), MIB, self._at)
            self._at += len(data) or size
            *whole, rest = data.split(b"\n")
            if whole:
                whole[0] = bytes(self._partial) + whole[0]
                self._partial.clear()
            self._partial += rest
            yield from whole
            if len(self._partial) > LINE_LIMIT:
                raise BadReport(f"a line of its report is past the limit of {LINE_LIMIT // MIB} MiB")


class PluginAdapter(Adapter):
    """The base of the adapters whose plug-in writes events."""

    def __init__(self, start: Start) -> None:
        self.start = start
        self._tail = Tail(start.side_dir / "events")

    def read(self, done: Finished | None) -> Iterator[Event]:
        try:
            yield from map(_EVENT.decode, self._tail.lines())
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadReport(f"its report is damaged ({error})") from None
