"""Sheds those of pytest's costs that can change no verdict. It must run on Python 3.7 and pytest 6.2."""

from __future__ import annotations

import atexit
import gc
from functools import lru_cache
from types import FunctionType, MethodType
from typing import Any

import _pytest._code.code
import _pytest.fixtures
import _pytest.python
import pytest
from _pytest.terminal import TerminalReporter

_YOUNG_WHILE_COLLECTING = 100_000
_RARELY = 1000


class Speedups:
    """A pytest plug-in with the savings that depend on the stage of the session."""

    def __init__(self) -> None:
        self._usual = gc.get_threshold()
        # Collection makes millions of objects that live to the end, and each full pass visits them all.
        gc.set_threshold(_YOUNG_WHILE_COLLECTING, self._usual[1], _RARELY)
        self._ours = gc.get_threshold()
        if hasattr(gc, "freeze"):
            atexit.register(gc.freeze)
        _skip_empty_signatures()
        _remember_locations()
        _remember_syntax_trees()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: Any) -> None:
        if gc.get_threshold() == self._ours:
            gc.set_threshold(self._usual[0], self._usual[1], _RARELY)
        reporter = session.config.pluginmanager.getplugin("terminalreporter")
        if type(reporter) is TerminalReporter:
            _print_no_passes(session.config, reporter)
            # Only their number is used. Kept alive, they would slow each `gc.collect()` of a test.
            deselected = reporter.stats.get("deselected", [])
            deselected[:] = deselected[:1] * len(deselected)


def _print_no_passes(config: Any, reporter: Any) -> None:
    """Nobody reads the dots. Passes are still counted, since other plug-ins read those counts."""

    def log_report(report: Any) -> None:
        if report.outcome != "passed" or hasattr(report, "wasxfail") or "passed" not in reporter.stats:
            reporter.pytest_runtest_logreport(report)
        elif report.when == "call" and not hasattr(report, "context"):
            reporter.stats["passed"].append(report)

    for hook, function in (
        (config.hook.pytest_runtest_logreport, log_report),
        (config.hook.pytest_runtest_logstart, lambda *_: None),
        (config.hook.pytest_runtest_logfinish, lambda *_: None),
    ):
        for implementation in hook.get_hookimpls():
            if implementation.plugin is reporter:
                implementation.function = function


def _skip_empty_signatures() -> None:
    """pytest 9 inspects a new `lambda: request` for each parameter of each test."""
    inspect_names = getattr(_pytest.fixtures, "getfuncargnames", None)

    def argument_names(function: Any, *more: Any, **keywords: Any) -> Any:
        if type(function) is FunctionType and not function.__dict__:
            code = function.__code__
            if not (code.co_argcount or code.co_kwonlyargcount):
                return ()
        return inspect_names(function, *more, **keywords)  # type: ignore[misc]

    if inspect_names:
        _pytest.fixtures.getfuncargnames = argument_names  # type: ignore[attr-defined]


def _remember_locations() -> None:
    """pytest looks up a function's file and line anew for each of its parameters."""
    locate: Any = getattr(_pytest.python, "getfslineno", None)
    if locate:
        remembered = lru_cache(maxsize=1)(locate)

        def location(target: Any) -> Any:
            function = target.__func__ if type(target) is MethodType else target
            return remembered(function) if type(function) is FunctionType else locate(target)

        _pytest.python.getfslineno = location  # type: ignore[attr-defined,assignment]


def _remember_syntax_trees() -> None:
    """pytest parses each file of a traceback anew for each failure."""
    find_statement: Any = getattr(_pytest._code.code, "getstatementrange_ast", None)
    trees: dict[str, Any] = {}

    def statement(line: int, source: Any, *more: Any, astnode: Any = None, **keywords: Any) -> Any:
        text = str(source)
        found = find_statement(line, source, *more, astnode=astnode or trees.get(text), **keywords)
        trees[text] = found[0]
        return found

    if find_statement:
        _pytest._code.code.getstatementrange_ast = statement  # type: ignore[attr-defined,assignment]
