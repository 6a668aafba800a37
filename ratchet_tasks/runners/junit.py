"""Any command that writes JUnit XML, in the dialects of Maven, Gradle, nextest, Node and others."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from itertools import count
from pathlib import Path
from xml.parsers import expat

import msgspec

from ratchet_tasks.runners import events
from ratchet_tasks.runners.adapter import Adapter, BadReport, Start
from ratchet_tasks.runners.events import Event
from ratchet_tasks.runners.results import Verdict
from ratchet_tasks.system.files import MIB
from ratchet_tasks.system.process import Finished

SIZE_LIMIT = 256 * MIB
_TEXT_LIMIT = 100_000
_SUITES = ("testsuites", "testsuite")
_FAILURES = ("failure", "error")
# CTest and GoogleTest say it in an attribute.
_STATUSES: dict[str, Verdict] = {
    "fail": "fail",
    "failed": "fail",
    "notrun": "skipped",
    "disabled": "skipped",
    "skipped": "skipped",
}


class Junit(Adapter):
    """The adapter for JUnit XML. It reads the reports once the command is over."""

    needs = "a command that writes JUnit XML"

    def __init__(self, start: Start) -> None:
        self._start = start
        self._own_report = start.side_dir / "junit.xml"

    def command(self) -> str:
        # What is there already is no result, and could make a build tool think that it has nothing to do.
        for file in self._reports():
            file.unlink()
        self._start.env["RATCHET_JUNIT"] = str(self._own_report)
        return self._start.runner.run or ""

    def _reports(self) -> list[Path]:
        start = self._start
        if not start.runner.reports:
            return [self._own_report] if self._own_report.is_file() else []
        names = {
            name
            for entry in start.runner.reports
            for name in glob(entry, root_dir=start.folder, recursive=True, include_hidden=True)
        }
        files, root = (
            [Path(start.folder, name) for name in sorted(names)],
            os.path.realpath(start.workspace.folder),
        )
        # A link could lead to the user's own files.
        inside = {file.resolve(): None for file in files if file.resolve().is_relative_to(root)}
        return [file for file in inside if file.is_file()]

    def read(self, done: Finished | None) -> Iterator[Event]:
        if done is None:
            return
        files, keys, faults = self._reports(), count(), []
        if not files:
            raise BadReport(
                f"it wrote no report to {', '.join(self._start.runner.reports) or '$RATCHET_JUNIT'}"
            )
        yield events.Hello(parallel=True)
        for file in files:
            try:
                yield from _Parser(keys).read(file)
            except BadReport as fault:
                faults.append(f"{'its report' if file == self._own_report else file} {fault}")
        if faults:
            raise BadReport(faults[0])
        yield events.Done()


class _Element(msgspec.Struct):
    """An open element. It keeps its children only where they describe a test."""

    tag: str
    attributes: dict[str, str]
    text: str = ""
    children: list["_Element"] = []

    def describe(self) -> str:
        """The message first, and then the text without repeating it."""
        message, text = self.attributes.get("message", "").strip(), self.text.strip()
        return (
            text if message in text.partition("\n")[0] or text.startswith(message) else f"{message}\n{text}"
        )


class _Parser:
    """Reads one report as a stream, so the tests before a fault are kept."""

    def __init__(self, keys: Iterator[int]) -> None:
        self._keys = keys
        self._open: list[_Element] = []
        self._events: list[Event] = []
        self._has_failure = False
        self._claims_failure = False

    def read(self, file: Path) -> Iterator[Event]:
        if file.stat().st_size > SIZE_LIMIT:
            raise BadReport(f"is past the limit of {SIZE_LIMIT // MIB} MiB")
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._begin, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._add_text, self._refuse_entity
        try:
            with file.open("rb") as stream:
                while data := stream.read(MIB):
                    parser.Parse(data)
                    yield from self._events
                    self._events.clear()
                parser.Parse(b"", True)
        except (expat.ExpatError, ValueError, LookupError) as error:
            yield from self._events
            raise BadReport(f"is cut off, or is not XML ({error})") from None
        yield from self._events
        if self._claims_failure and not self._has_failure:
            raise BadReport("counts a failure that none of its tests has")

    def _refuse_entity(self, *_: object) -> None:
        raise BadReport("declares an entity, and ratchet expands none")

    def _begin(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in _SUITES:
            raise BadReport(f"is no JUnit report: it starts with <{tag}>")
        self._open.append(_Element(tag, attributes))

    def _add_text(self, text: str) -> None:
        element = self._open[-1]
        if len(element.text) < _TEXT_LIMIT and element.tag not in _SUITES:
            element.text += text

    def _end(self, _: str) -> None:
        element = self._open.pop()
        if element.tag == "testcase":
            self._add_test(element)
        elif element.tag in _SUITES:
            self._claims_failure |= any(
                _number(element.attributes.get(key)) for key in ("failures", "errors")
            )
        elif self._open[-1].tag == "testcase":
            self._open[-1].children.append(element)
        elif element.tag in _FAILURES and self._open[-1].tag in _SUITES:
            self._has_failure = True
            self._events.append(events.Unloaded(self._suites()[-1], "fail", element.describe()))

    def _suites(self) -> list[str]:
        return [e.attributes.get("name", "") for e in self._open if e.tag == "testsuite"] or [""]

    def _add_test(self, test: _Element) -> None:
        attributes, key = test.attributes, next(self._keys)
        name, owner = attributes.get("name", ""), attributes.get("classname") or self._suites()[-1] or "tests"
        if owner == "test":
            # Node gives every test that class, and nests a suite for each `describe`.
            name = " > ".join(filter(None, [*self._suites(), name]))
        failures = [child for child in test.children if child.tag in _FAILURES]
        skips = [child for child in test.children if child.tag == "skipped"]
        verdict = "skipped" if skips else _STATUSES.get(attributes.get("status", ""), "pass")
        self._has_failure |= bool(failures) or verdict == "fail"
        parts = [skip.describe() for skip in skips]
        # Node lets a test that is marked as to-do fail.
        if verdict == "fail" or (failures and not any(s.attributes.get("type") == "todo" for s in skips)):
            printed = [c for c in test.children if c.tag in ("system-out", "system-err") and c.text.strip()]
            verdict = "fail"
            parts = [*(failure.describe() for failure in failures), *(f"{c.tag}:\n{c.text}" for c in printed)]
        line = int(_number(attributes.get("line"))) or None
        self._events.append(events.Found(owner, [events.Entry(key, name, line)]))
        self._events.append(events.Ended(key, verdict, _number(attributes.get("time")), "\n\n".join(parts)))


def _number(text: str | None) -> float:
    """Maven writes 1,234.5."""
    with suppress(ValueError):
        number = float((text or "").replace(",", ""))
        return number if math.isfinite(number) and 0 < number < 1e9 else 0
    return 0
