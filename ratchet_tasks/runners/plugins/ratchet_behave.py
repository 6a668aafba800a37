"""The behave plug-in. It must run on Python 3.7 and behave 1.2.6.

A formatter can't choose scenarios, and hears nothing of a file that doesn't parse. So this one, once behave
imports it, wraps the functions that load and run them.
"""

from __future__ import annotations

import os
import traceback
from itertools import groupby
from typing import TYPE_CHECKING, Any

import behave.runner
from behave.formatter.base import Formatter
from behave.model import Feature, Scenario, ScenarioOutline
from behave.parser import ParserError

if TYPE_CHECKING:
    from ratchet_tasks.runners.plugins.ratchet_channel import Channel
else:
    from ratchet_channel import Channel

_NO_FAILURE = ("passed", "skipped", "untested", "pending_warn", "untested_pending", "untested_undefined")
_channel = Channel()
_parse_features, _run_suite = behave.runner.parse_features, behave.runner.Runner.run_with_paths
_run_feature, _run_scenario = Feature.run, Scenario.run


class Reporter(Formatter):  # type: ignore[misc]
    """The formatter that ratchet names on the command line."""

    def close(self) -> None:
        _channel.send("done")


class Suite:
    """The scenarios of this start. behave may rebuild an outline's rows, so each is known by its place."""

    def __init__(self) -> None:
        self.is_loaded = False
        self._keys: dict[tuple[int, int, str], int] = {}
        self._listed: dict[int, list[int]] = {}
        self._pending: set[int] = set()

    def load(self, locations: list[Any], language: str | None) -> list[Any]:
        self.is_loaded = True
        features, unwanted = [], set(_channel.request["unwanted_files"])
        for path, places in groupby(locations, lambda place: os.path.abspath(place.filename)):
            if path not in unwanted:
                began = _channel.now()
                try:
                    for feature in _parse_features(list(places), language=language):
                        features.append(feature)
                        self._list(feature, path)
                except (ParserError, UnicodeDecodeError) as error:
                    _channel.send("unloaded", path, "fail", str(error))
                _channel.send("closed", path, _channel.now() - began)
        places_in_order = {key: place for place, key in enumerate(_channel.order(len(self._keys)))}
        self._pending = set(places_in_order)

        def first_place(feature: Any) -> int:
            places = (places_in_order.get(key, len(self._keys)) for key in self._listed[id(feature)])
            return min(places, default=len(self._keys))

        # A hook may still add rows to an outline.
        needed = (f for f in features if first_place(f) < len(self._keys) or _outlines(f))
        return sorted(needed, key=first_place)

    def _list(self, feature: Any, path: str) -> None:
        unbuilt = [outline for outline in _outlines(feature) if not outline._scenarios]
        feature.ratchet_path = path
        self._listed[id(feature)] = self._announce(feature, feature.walk_scenarios())
        for outline in unbuilt:
            outline._scenarios = []
            for examples in outline.examples:
                if examples.table is not None:
                    examples.table.modified = True

    def _announce(self, feature: Any, scenarios: list[Any]) -> list[int]:
        entries: list[Any] = []
        for scenario in scenarios:
            key = self._keys.setdefault(_place(scenario), len(self._keys))
            tags = sorted({f"@{tag}" for tag in scenario.effective_tags})
            steps = [(step.keyword, step.name) for step in scenario.all_steps]
            entries.append([key, scenario.name.strip(), scenario.line, tags, steps, feature.name])
        _channel.send("found", feature.ratchet_path, entries)
        return [entry[0] for entry in entries]

    def run_scenario(self, scenario: Any, runner: Any) -> bool:
        if _place(scenario) not in self._keys:
            self._pending.update(self._announce(scenario.feature, [scenario]))
        key = self._keys[_place(scenario)]
        if key not in self._pending or _channel.should_stop() or runner.aborted:
            return False
        _channel.start(key)
        failed = bool(_run_scenario(scenario, runner))
        if failed and "run" in vars(scenario):
            # behave's own helper for retries has wrapped it, and may call again.
            _channel.send("draft", key, "fail", 0, _why_failed(scenario))
        else:
            self._end(key, scenario, failed)
        return failed

    def run_feature(self, feature: Any, runner: Any) -> bool:
        if _channel.should_stop():
            return False
        failed = bool(_run_feature(feature, runner))
        if _channel.should_stop() or runner.aborted:
            return failed
        scenarios = {self._keys.get(_place(scenario)): scenario for scenario in feature.walk_scenarios()}
        broken_hooks = [part for part in (feature, *getattr(feature, "rules", ())) if part.hook_failed]
        why = "\n".join(part.error_message or "A hook failed." for part in broken_hooks)
        is_explained = not why
        for key in self._pending.intersection(self._listed[id(feature)]):
            scenario = scenarios.get(key)
            if scenario is None:
                _channel.send("withdrawn", key)
            elif why and scenario.status.name == "untested":
                _channel.start(key)
                _channel.end(key, "fail", why, "setup")
                is_explained = True
            elif scenario.status.name != "untested":
                _channel.start(key)
                self._end(key, scenario, scenario.status.name not in _NO_FAILURE)
        if not is_explained:
            _channel.send("problem", f"{feature.ratchet_path}: {why}")
        return failed

    def _end(self, key: int, scenario: Any, failed: bool) -> None:
        self._pending.discard(key)
        statuses = {step.status.name for step in scenario.all_steps}
        if failed:
            is_unstarted = scenario.hook_failed and statuses <= {"untested"}
            _channel.end(key, "fail", _why_failed(scenario), "setup" if is_unstarted else "test")
        elif scenario.status.name == "passed" and statuses == {"passed"}:
            _channel.end(key, "pass")
        else:
            _channel.end(key, "skipped", scenario.skip_reason or "behave did not run all of its steps.")


def _place(scenario: Any) -> tuple[int, int, str]:
    return id(scenario.feature), scenario.line, scenario.name


def _outlines(container: Any) -> list[Any]:
    parts = [container, *getattr(container, "rules", ())]
    return [item for part in parts for item in part.scenarios if isinstance(item, ScenarioOutline)]


def _why_failed(scenario: Any) -> str:
    parts = []
    for step in scenario.all_steps:
        if step.status.name not in _NO_FAILURE:
            where = f"{step.keyword} {step.name}  # {step.location}"
            parts += [_own_message(step), where, step.error_message if step.exception else ""]
            break
    parts += [scenario.error_message, scenario.captured.make_report()]
    return "\n".join(part for part in parts if part) or f"behave reports {scenario.status.name}."


def _own_message(step: Any) -> str:
    if step.exception:
        frames = traceback.extract_tb(step.exc_traceback)
        own = "".join(traceback.format_exception_only(type(step.exception), step.exception)).strip()
        return own if str(step.exception) or not frames else f"{own}: {frames[-1].line}"
    return str(step.error_message or f"The step is {step.status.name}.")


def _run_with_paths(runner: Any) -> Any:
    runner.config.stop = False
    try:
        return _run_suite(runner)
    except Exception as error:
        if not _suite.is_loaded:
            files = [os.path.abspath(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
            files.append(os.path.abspath(getattr(error, "filename", None) or runner.base_dir))
            own = next((file for file in files if file.startswith(runner.base_dir)), runner.base_dir)
            _channel.fail_shared(own, error, "/behave/")
        raise


_suite = Suite()
behave.runner.parse_features = lambda locations, language=None: _suite.load(locations, language)
behave.runner.Runner.run_with_paths = _run_with_paths
Feature.run = lambda feature, runner: _suite.run_feature(feature, runner)
Scenario.run = lambda scenario, runner: _suite.run_scenario(scenario, runner)
_channel.hide_arguments()
_channel.send("hello")
