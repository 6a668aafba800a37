"""The pytest plug-in. It must run on Python 3.7 and pytest 6.2. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.reports import CollectReport

if TYPE_CHECKING:
    from ratchet_tasks.runners.plugins.ratchet_channel import Channel
    from ratchet_tasks.runners.plugins.ratchet_speedups import Speedups
else:
    from ratchet_channel import Channel
    from ratchet_speedups import Speedups

# These marks steer pytest, and say nothing about the test.
_NO_TAGS = {"parametrize", "usefixtures", "filterwarnings", "skip", "skipif", "xfail"}
_channel = Channel()
_channel.hide_arguments()
_speedups = Speedups()


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Iterator[None]:
    _channel.send("hello")
    outcome: Any = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        _channel.fail_shared(str(error.path), error.__cause__ or error, "/_pytest/")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    option = config.option
    option.maxfail = 0
    option.continue_on_collection_errors = True
    _shorten_tracebacks(config, 0)
    # Each of these would leave tests out because of an earlier run, or stop at a failure.
    for name in ("lf", "stepwise", "stepwise_skip", "stepwise_reset", "testmon"):
        if getattr(option, name, False):
            setattr(option, name, False)
    config.pluginmanager.register(_speedups, "ratchet-speedups")
    config.pluginmanager.register(Reporter(config), "ratchet-reporter")
    if _channel.request["unwanted_files"] or _channel.request["unwanted_functions"]:
        config.pluginmanager.register(Narrower(), "ratchet-narrower")


class Narrower:
    """Keeps pytest from collecting what holds no selected test."""

    def __init__(self) -> None:
        self._files = set(_channel.request["unwanted_files"])
        self._ignored = set() if _channel.request["imports_all"] else self._files
        self._functions = {file: set(names) for file, names in _channel.request["unwanted_functions"].items()}

    if int(pytest.__version__.split(".")[0]) >= 7:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return str(collection_path) in self._ignored or None

    else:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, path: Any) -> bool | None:  # type: ignore[misc]
            return str(path) in self._ignored or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        if not isinstance(collector, pytest.Module) or _path(collector) not in self._files:
            return None
        # The start that has this file reports its faults.
        with suppress(Exception, pytest.skip.Exception, pytest.fail.Exception):
            collector.obj  # noqa: B018
        return CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> list[Any] | None:
        names = self._functions.get(_path(collector))
        if names and inspect.isfunction(obj):
            return [] if f"{collector.nodeid}::{name}".partition("::")[2] in names else None
        return None


class Reporter:
    """Sends what is collected and each result. Under pytest-xdist, the workers do."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._failures = 0
        self._collected_at = _channel.now()
        xdist = getattr(config, "workerinput", {})
        self._worker, self._session = xdist.get("workerid"), xdist.get("testrunuid", "")
        self._lists = self._worker in (None, "gw0")
        self._keys: dict[Any, int] = {}
        self._reports: list[Any] = []

    def pytest_sessionstart(self) -> None:
        plugins = self._config.pluginmanager
        coverage = getattr(plugins.getplugin("_cov"), "options", None)
        has_threshold = bool(getattr(coverage, "cov_fail_under", None))
        if coverage and _channel.request["partial"]:
            coverage.cov_fail_under = 0
        _channel.send("hello", plugins.has_plugin("dsession") or has_threshold)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        with _channel.interruptible():
            outcome: Any = yield
        if outcome.excinfo and _channel.should_stop():
            # pytest would take longer to describe the interruption than to end.
            outcome.force_result(True)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        is_inside = collector.getparent(pytest.Module) is not None and not isinstance(
            collector, pytest.Package
        )
        path, began = _path(collector), _channel.now()
        if self._lists and is_file:
            _channel.send("opened", path)
        outcome: Any = yield
        self._collected_at = _channel.now()
        _stop_if_told(collector.session)
        # A file that was interrupted may fail to load for that reason alone.
        if not self._lists or outcome.excinfo or collector.session.shouldstop:
            return
        report = outcome.get_result()
        if is_file or is_inside:
            _channel.send("closed", path, self._collected_at - began)
        if report.skipped:
            _channel.send("unloaded", path, "skipped", _why_skipped(report))
        elif report.failed and (is_file or is_inside):
            _channel.send("unloaded", path, "fail", _why_failed([report]))
        elif report.failed:
            _channel.fail_shared(path, _why_failed([report]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        items = [] if _channel.should_stop() else list(session.items)
        if self._lists:
            # Sorting and filtering take time for each test, which a split must count too.
            seconds_each = (_channel.now() - self._collected_at) / max(len(items), 1)
            for path, numbered in groupby(enumerate(items), lambda pair: _path(pair[1])):
                entries = [_entry(key, item, path) for key, item in numbered]
                _channel.send("found", path, entries)
                _channel.send("closed", path, seconds_each * len(entries))
        order = [key for key in _channel.order(len(items), self._session, self._lists) if key < len(items)]
        session.items[:] = [items[key] for key in order]
        self._keys = {id(items[key]): key for key in order}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        key = self._keys.get(id(item))
        reports = self._reports = []
        if key is not None:
            _channel.start(key)
        outcome: Any = yield
        if key is not None and not outcome.excinfo:
            verdict, message, failure = _result(reports)
            _channel.end(key, verdict, message, failure)
            self._failures += verdict == "fail"
            _shorten_tracebacks(self._config, self._failures)
        _stop_if_told(item.session)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome not in ("passed", "failed", "skipped"):
            # A plug-in is about to try the test again.
            del self._reports[:]
        elif self._keys and (report.outcome != "passed" or report.when == "call"):
            self._reports.append(report)

    def pytest_internalerror(self, excrepr: object) -> None:
        _channel.send("problem", str(excrepr))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if _channel.should_stop() and hasattr(gc, "freeze"):
            # pytest now searches the garbage for warnings, and no more of them are needed.
            gc.freeze()
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and _channel.request["ask"]:
            session.exitstatus = pytest.ExitCode.OK
        if self._worker is None:
            _channel.send("done")


def _shorten_tracebacks(config: Any, failures: int) -> None:
    """Each takes many times longer than a test, and ratchet keeps only so many."""
    if failures == _channel.request["full_messages"]:
        config.option.tbstyle, config.option.showlocals = "line", False


def _stop_if_told(session: Any) -> None:
    if _channel.should_stop():
        session.shouldstop = "ratchet stops at the first failure"


def _path(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _entry(key: int, item: Any, path: str) -> list[Any]:
    name = item.nodeid.partition("::")[2] or item.name
    tags = list({f"@{mark.name}": 0 for mark in item.iter_markers() if mark.name not in _NO_TAGS})
    function = item.obj if isinstance(item, pytest.Function) else None
    code = getattr(function, "__code__", None)
    if code and code.co_filename == path:
        return [key, name, code.co_firstlineno, tags]
    template = _scenario_of(function)
    if template is None:
        return [key, name, None, tags]
    row = item.callspec.params.get("_pytest_bdd_example", {}) if hasattr(item, "callspec") else {}
    steps = [(step.keyword, step.name) for step in template.render(row).steps]
    return [key, name, None, tags, steps, template.feature.name or ""]


def _scenario_of(function: Any) -> Any:
    """pytest-bdd keeps a test's scenario in a registry, or before version 9 on the function."""
    registry = getattr(sys.modules.get("pytest_bdd.scenario"), "scenario_wrapper_template_registry", {})
    found = registry.get(function) if inspect.isfunction(function) else None
    template = found or getattr(function, "__scenario__", None)
    return template if hasattr(template, "render") else None


def _result(reports: list[Any]) -> tuple[str, str, str]:
    failed = [report for report in reports if report.failed]
    if failed:
        return "fail", _why_failed(failed), "setup" if failed[0].when == "setup" else "test"
    # A subtest's report has a `context`, and comes before its test's own.
    own = [report for report in reports if not hasattr(report, "context")]
    if not own:
        return "skipped", "pytest did not call the test.", "test"
    return ("pass", "", "test") if own[0].passed else ("skipped", _why_skipped(own[0]), "test")


def _why_skipped(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}" if report.wasxfail else "expected to fail"
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason


def _why_failed(reports: list[Any]) -> str:
    """The first failure's own message, then each traceback, then what the test printed."""
    crash = getattr(reports[0].longrepr, "reprcrash", None)
    errors = [line[1:].strip() for line in reports[0].longreprtext.splitlines() if line.startswith("E  ")]
    parts = [crash.message if crash else "".join(errors[-1:])]
    for report in reports[:10]:
        place = report.head_line if hasattr(report, "context") else report.when
        heading = "" if place in ("call", "collect") else f"In {place}:\n"
        parts.append(heading + report.longreprtext)
    parts += [f"{title}:\n{text}" for title, text in reports[-1].sections]
    return "\n\n".join(part.strip("\n") for part in parts if part)
