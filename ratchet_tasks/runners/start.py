"""One start of a runner, from its command to its results."""

import os
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ratchet_tasks.runners.adapter import Adapter, BadReport, Start
from ratchet_tasks.runners.names import Namer
from ratchet_tasks.runners.results import Results, Test, has_judged
from ratchet_tasks.runners.selection import Selection, Selector
from ratchet_tasks.runners.tally import Tally
from ratchet_tasks.suite.bindings import Runner
from ratchet_tasks.system.process import Finished, Process
from ratchet_tasks.system.text import count, duration, some
from ratchet_tasks.workspace.workspace import CopyWorkspace

# Time for a runner that was told to stop to tear its fixtures down.
_STOP_SECONDS = 10
_NOT_FOUND = 127


def adapter_of(runner: Runner) -> type[Adapter]:
    module = runner.type.removesuffix("-js")
    adapter: type[Adapter] = getattr(import_module(f"ratchet_tasks.runners.{module}"), module.capitalize())
    return adapter


def can_split(runner: Runner) -> bool:
    """Whether it takes a `Share`. The other types are parallel by themselves, or can't select."""
    return runner.split is not False and adapter_of(runner).lists_suite


def run_tests(
    name: str,
    runner: Runner,
    workspace: CopyWorkspace,
    selection: Selection,
    on_tests: Callable[[list[Test]], None],
    should_stop: Callable[[], bool] = lambda: False,
) -> Results:
    """Start the runner once. `should_stop` lets the caller end it early, as when another start has failed."""
    folder = os.path.normpath(os.path.join(workspace.folder, runner.dir or "."))
    if not os.path.isdir(folder):
        return Results(error=f"`dir` names '{runner.dir}', which is no folder in the working copy.")
    side_dir = Path(tempfile.mkdtemp(prefix="runner-", dir=workspace.side_dir))
    start = Start(runner, workspace, Selector(name, selection), Namer(workspace), folder, side_dir)
    return _Watcher(start, on_tests, should_stop).run()


class _Abandoned(Exception):
    """Ends the command from within `Workspace.run`."""


class _Watcher:
    """Follows a runner while it works, answers its plug-in, and judges how it ended."""

    def __init__(
        self, start: Start, on_tests: Callable[[list[Test]], None], should_stop: Callable[[], bool]
    ) -> None:
        self._start, self._on_tests, self._should_stop = start, on_tests, should_stop
        self._adapter = adapter_of(start.runner)(start)
        self._tally = Tally(start.selector, start.namer)
        self._passed_on = 0
        self._stop_by: float | None = None

    def run(self) -> Results:
        start, results, done = self._start, self._tally.results, None
        try:
            command = self._adapter.command()
            start.tell("request.json", start.request)
            with suppress(_Abandoned):
                done = start.workspace.run(command, env=start.env, folder=start.folder, watch=self._watch)
                results.finished.append(done)
            self._read(done)
            results.error = self._judge_end(done) if done else None
            results.stopped |= done is None
        except BadReport as error:
            results.error = self._explain(f"gave no usable result: {error}.", done)
        self._pass_on()
        return results

    def _watch(self, process: Process) -> bool:
        tally = self._tally
        has_progressed = self._read(None)
        while tally.questions:
            question = tally.questions.pop()
            self._start.tell(os.path.basename(question.answer), tally.order(question.path))
        self._pass_on()
        if self._stop_by is None and (tally.should_stop or self._should_stop()):
            tally.should_stop = True
            self._start.tell("stop", True)
            # It has a plug-in look at that file at once. Any process that doesn't expect it ignores it.
            process.send(signal.SIGURG)
            self._stop_by = time.monotonic() + (_STOP_SECONDS if self._adapter.stops_itself else 0)
        if self._stop_by is not None and time.monotonic() >= self._stop_by:
            raise _Abandoned
        return has_progressed

    def _read(self, done: Finished | None) -> bool:
        event = None
        for event in self._adapter.read(done):
            self._tally.take(event)
        return event is not None

    def _pass_on(self) -> None:
        if new := self._tally.results.tests[self._passed_on :]:
            self._passed_on += len(new)
            self._on_tests(new)

    def _judge_end(self, done: Finished) -> str | None:
        tally, selector = self._tally, self._start.selector
        if tally.should_stop and (tally.waiting or not tally.done or self._stop_by is not None):
            tally.results.stopped = True
            return None
        tally.accept_drafts()
        if not tally.greeted:
            return self._explain(self._why_silent(done), done)
        if done.overrun:
            return self._judge_hang(done)
        if tally.done:
            for key in list(tally.at_work):
                tally.end(key, "fail", f"The test never finished.\n{done.summary()}", "hang")
        if tally.problems:
            return f"{self._start.runner.type} failed outside its tests: {tally.problems[0]}"
        if not tally.done or done.cut_short:
            where = [tally.waiting[key] for key in tally.at_work if key in tally.waiting]
            place = some(list(map(selector.id_of, where)) or list(tally.open_files), 3)
            return self._explain(f"stopped midway{place and ', in '}{place}.{self._unrun()}", done)
        if tally.waiting:
            return self._explain(f"ended early.{self._unrun()}", done)
        tests = tally.results.tests
        if not (has_judged(tests) or selector.is_partial or tally.skipped_on_request):
            return self._explain("skipped every test." if tests else "ran no test.", done)
        if not done.ok and not tally.saw_failure:
            return self._explain("failed, although no test did.", done)
        return None

    def _judge_hang(self, done: Finished) -> str | None:
        tally, limit = self._tally, duration(self._start.workspace.timeout_ms)
        message = f"No result came for {limit}. Raise `timeoutMs` if that is normal.\n{done.summary()}"
        with_a_test_at_work = {tally.waiting[key].file for key in tally.at_work if key in tally.waiting}
        for file in tally.open_files:
            if file not in with_a_test_at_work:
                tally.end_file(file, "fail", message, "hang")
        for key in list(tally.at_work):
            tally.end(key, "fail", message, "hang")
        # Only a plug-in that has listed the whole suite can tell that the hang kept no test from running.
        if with_a_test_at_work and self._adapter.lists_suite and not tally.waiting and not tally.problems:
            return None
        return self._explain(f"gave no result for {limit}, and was ended.{self._unrun()}", done)

    def _why_silent(self, done: Finished) -> str:
        if done.overrun:
            return "reported nothing in time. Raise `timeoutMs` if it is slow to start."
        needs = self._adapter.needs
        if done.code == _NOT_FOUND:
            return f"did not start. It needs {needs}: install that, or add a `setup` that does."
        advice = f"It needs {needs}."
        if self._start.runner.run:
            advice += ' `run` must pass on the arguments that ratchet adds at its end, or where it says "$@".'
        return f"ended before it reported anything. {advice}"

    def _unrun(self) -> str:
        waiting = self._tally.waiting
        if not waiting:
            return ""
        first = self._start.selector.id_of(next(iter(waiting.values())))
        return f" It left {count(len(waiting), 'test')} without a result, from {first} on."

    def _explain(self, what: str, done: Finished | None) -> str:
        summary = f"\n{done.summary()}" if done else ""
        return self._start.workspace.with_hint(
            self._start.namer.message(f"{self._start.runner.type} {what}{summary}")
        )
