"""Progress on stderr: one live line on a terminal, a plain line for each event in a pipe."""

import threading
import time

from ratchet_tasks.ledger.events import Event, Judged
from ratchet_tasks.system.console import ERR, is_terminal, show
from ratchet_tasks.system.text import duration, plain
from ratchet_tasks.verdict.case_id import runner_of

_CLEAR_LINE = "\r\x1b[K"
# A line that wrapped could not be cleared, and only the terminal knows how wide each character is.
_CLIP, _WRAP = "\x1b[?7l", "\x1b[?7h"
_REDRAW_SECONDS = 0.1
_COUNT_SECONDS = 5
_MOST_FAILURES = 50


class Progress:
    """The display of a run's events."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._live = is_terminal(ERR)
        self._verdicts: dict[str, str] = {}
        self._failed = 0
        self._counted_at = time.monotonic()
        self._running: dict[str, float] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def start(self) -> None:
        if self._live:
            threading.Thread(target=self._redraw, daemon=True).start()

    def begin(self, name: str, *, notable: bool) -> None:
        """A log gets a line for the work if it is `notable`."""
        self._running[name] = time.monotonic()
        if notable and not self._live:
            show(ERR, f"running  {plain(name)}\n")

    def end(self, name: str) -> None:
        self._running.pop(name, None)

    def record(self, event: Event) -> None:
        """A runner's tests get a line only when they fail, with a count of the rest now and then."""
        if not isinstance(event, Judged) or event.part:
            return
        lines, now = [], time.monotonic()
        with self._lock:
            self._total += len(event.new_cases)
            for case_id, outcome in event.outcomes.items():
                earlier, self._verdicts[case_id] = self._verdicts.get(case_id), outcome.verdict
                self._failed += (outcome.verdict == "fail") - (earlier == "fail")
                if runner_of(case_id) is None:
                    took = "reused" if outcome.reused_from else duration(outcome.duration_ms or 0)
                    lines += [] if self._live else [f"{outcome.verdict:<8} {case_id} ({took})"]
                elif outcome.verdict == "fail" and earlier != "fail" and self._failed <= _MOST_FAILURES:
                    lines.append(f"fail     {case_id}: {outcome.reason.partition(chr(10))[0][:200]}")
            if event.new_cases and not self._live and now > self._counted_at + _COUNT_SECONDS:
                self._counted_at = now
                lines.append(f"running  {len(self._verdicts)} cases so far, {self._failed} failed")
            if lines:
                show(ERR, _CLEAR_LINE * self._live + plain("\n".join(lines)) + "\n")

    def close(self) -> None:
        with self._lock:
            if self._live and not self._closed.is_set():
                show(ERR, _CLEAR_LINE)
            self._closed.set()

    def _redraw(self) -> None:
        while not self._closed.wait(_REDRAW_SECONDS):
            now = time.monotonic()
            running = ", ".join(f"{name} {now - since:.0f}s" for name, since in list(self._running.items()))
            failed = f", {self._failed} failed" if self._failed else ""
            line = plain(f"[{len(self._verdicts)}/{self._total}{failed}] {running}".replace("\n", " "))
            with self._lock:
                if not self._closed.is_set():
                    show(ERR, f"{_CLEAR_LINE}{_CLIP}{line}{_WRAP}")
