"""`go test`, through its -json output, which `go doc test2json` describes."""

import posixpath
import re
import shlex
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from ratchet_tasks.runners import events
from ratchet_tasks.runners.adapter import ARGUMENT_LIMIT, Adapter, Start, Tail
from ratchet_tasks.runners.events import Event
from ratchet_tasks.runners.results import LOAD, Verdict
from ratchet_tasks.system.process import Finished

_VERDICTS: dict[str, Verdict] = {"pass": "pass", "fail": "fail", "skip": "skipped"}
_FRAMING = re.compile(r"\s*(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|FAIL|SKIP):) ")
# Before Go 1.24, this line among the JSON is the only sign of a package that does not build.
_UNBUILT = re.compile(rb"^FAIL\t([!-~]+) \[\w+ failed\]")
_KEPT_LINES = 200


class _Line(msgspec.Struct, rename="pascal", gc=False):
    """One event of `go test -json`."""

    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0
    import_path: str = ""
    failed_build: str = ""


class _Log:
    """The first and the last lines of some output."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._last: deque[str] = deque(maxlen=_KEPT_LINES)

    def add(self, line: str) -> None:
        (self._first if len(self._first) < _KEPT_LINES else self._last).append(line)

    def __str__(self) -> str:
        return "".join([*self._first, *self._last])


class _Package:
    """A package whose tests are running. `is_complete` is set by the test program's own last line."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.log = _Log()
        self.running: dict[str, _Log] = {}
        self.has_tests = self.has_failure = self.is_complete = False


class Go(Adapter):
    """The adapter for `go test`."""

    needs = "Go 1.20 or later"

    def __init__(self, start: Start) -> None:
        self._start = start
        self._report = start.side_dir / "report"
        self._tail = Tail(self._report)
        self._decode = msgspec.json.Decoder(_Line).decode
        self._packages: dict[str, _Package] = {}
        self._unbuilt: list[str] = []
        self._builds: dict[str, _Log] = defaultdict(_Log)

    def command(self) -> str:
        start = self._start
        run = start.runner.run or ""
        # A cached result would come from another copy.
        arguments = ["-json", "-failfast=false", *([] if re.search(r"\s--?count\b", run) else ["-count=1"])]
        names = start.selector.exact_names() or []
        pattern = "|".join(dict.fromkeys(re.escape(name.partition("/")[0]) for name in names))
        if 0 < len(pattern) < ARGUMENT_LIMIT and LOAD not in names and not re.search(r"\s--?run\b", run):
            arguments.append(f"-run=^({pattern})$")
        command = start.command(f"go test {'' if run else self._wanted_packages()}", arguments)
        return f"exec >> {shlex.quote(str(self._report))}; {command}"

    def _wanted_packages(self) -> str:
        start = self._start
        if start.selector.is_partial:
            listed = start.workspace.run("go list -e -f '{{.Dir}}' ./...", folder=start.folder)
            folders = listed.stdout.text().splitlines() if listed.ok else []
            wanted = [folder for folder in folders if start.selector.wants_file(start.namer.file(folder))]
            words = shlex.join(
                f"./{posixpath.relpath(folder, start.folder)}" for folder in wanted or folders[:1]
            )
            if 0 < len(words) < ARGUMENT_LIMIT:
                return words
        return "./..."

    def read(self, done: Finished | None) -> Iterator[Event]:
        for data in self._tail.lines():
            try:
                line = self._decode(data.decode(errors="replace"))
            except msgspec.DecodeError:
                # A wrapper such as make prints lines of its own.
                self._unbuilt += map(bytes.decode, _UNBUILT.findall(data))
                continue
            if line.action == "build-output":
                self._builds[line.import_path].add(line.output)
            elif line.package:
                yield from self._take(line)
        if done and self._unbuilt:
            yield events.Hello(parallel=True)
            yield from (
                events.Unloaded(self._folder_of(p), "fail", done.stderr.tail()) for p in self._unbuilt
            )
        if done and not self._packages:
            yield events.Done()

    def _take(self, line: _Line) -> Iterator[Event]:
        if line.package not in self._packages:
            self._packages[line.package] = _Package(self._folder_of(line.package))
            yield from (events.Hello(parallel=True), events.Opened(self._packages[line.package].folder))
        package, key = self._packages[line.package], f"{line.package} {line.test}"
        if line.action == "output":
            package.is_complete |= not line.test and line.output in ("PASS\n", "FAIL\n")
            if not _FRAMING.match(line.output):
                package.running.get(key, package.log).add(line.output)
        elif not line.test:
            if line.action in _VERDICTS:
                yield from self._close(self._packages.pop(line.package), line)
        elif line.action == "run" and not line.test.startswith("Benchmark"):
            package.running[key], package.has_tests = _Log(), True
            yield from (events.Found(package.folder, [events.Entry(key, line.test)]), events.Started(key))
        elif line.action in ("pause", "cont"):
            yield events.Paused(key) if line.action == "pause" else events.Started(key)
        elif line.action in _VERDICTS and key in package.running:
            log, verdict = package.running.pop(key), _VERDICTS[line.action]
            package.has_failure |= verdict == "fail"
            message = "" if verdict == "pass" else str(log)
            silence = "It failed without a message, as when a subtest fails." if verdict == "fail" else ""
            yield events.Ended(key, verdict, line.elapsed, message or silence)

    def _close(self, package: _Package, line: _Line) -> Iterator[Event]:
        yield events.Closed(package.folder)
        output = f"{self._builds.get(line.failed_build, '')}{package.log}"
        for key, log in package.running.items():
            yield events.Ended(key, "fail", 0, f"{log}{output}", "hang")
        if package.has_tests and not package.is_complete:
            yield events.Problem(f"{line.package} crashed or exited midway, so later tests did not run.")
        elif line.action == "fail" and not package.has_tests:
            yield events.Unloaded(package.folder, "fail", output)
        elif line.action == "fail" and not package.has_failure:
            yield events.Problem(f"{line.package} failed, although no test did.\n{output}")

    def _folder_of(self, package: str) -> str:
        module = package
        while module and module not in self._modules:
            module = module.rpartition("/")[0]
        return posixpath.normpath(self._modules[module] + package[len(module) :]) if module else package

    @cached_property
    def _modules(self) -> dict[str, str]:
        """The folder of each module in the copy. Of two with one name, the one at the start's folder wins."""
        start, modules = self._start, {}
        files = sorted(start.files("go.mod"), key=len, reverse=True)
        for file in sorted(
            files, key=lambda file: Path(start.folder).is_relative_to(Path(start.absolute(file)).parent)
        ):
            with suppress(OSError):
                text = Path(start.absolute(file)).read_text(errors="replace")
                if found := re.search(r'^\s*module\s+(?:\(\s*)?"?([^\s"]+)', text, re.MULTILINE):
                    modules[found[1]] = posixpath.dirname(file) or "."
        return modules
