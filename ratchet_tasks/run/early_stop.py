"""`--fail-fast`: putting off the rest of a part once a case has failed."""

from collections import deque
from collections.abc import Callable

from ratchet_tasks.ledger.events import BASE
from ratchet_tasks.run.dispatch import Dispatcher


class EarlyStop:
    """The failures that have stopped one part, and the work that waits to see whether they stand."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._part, self._plan = dispatcher, dispatcher.part, dispatcher.session.plan
        self.is_on = self._plan.options.fail_fast and self._part.name != BASE
        self.put_off: deque[Callable[[], None]] = deque()

    @property
    def is_stopped(self) -> bool:
        """A failure of the branch's own checks stops the base's checks too."""
        return self.is_on and bool(self._part.stopped_by or self._plan.own.stopped_by)

    def would_stop(self, case_id: str) -> bool:
        """Whether a failure of this case makes the run red, as far as is known by now."""
        part, options, before = self._part, self._plan.options, self._part.verdict_before(case_id)
        if not self.is_on or part.is_quarantined(case_id):
            return False
        if not part.is_own:
            return before == "pass" and not options.accept_changed_checks
        return not (options.allow_known_failures and before == "fail")

    def note_failure(self, case_id: str) -> None:
        if self.would_stop(case_id):
            self._part.stopped_by.add(case_id)

    def unless_stopped(self, work: Callable[[], None]) -> None:
        if self.is_stopped:
            self.put_off.append(work)
        else:
            work()

    def confirm(self, confirm_failures: Callable[[], None]) -> None:
        """If no failure stands once it has been confirmed, the work that was put off goes on."""
        outcomes, causes = self._dispatcher.outcomes, self._part.stopped_by
        while True:
            confirm_failures()
            causes &= {
                i for i in causes if i in outcomes and outcomes[i].verdict == "fail" and self.would_stop(i)
            }
            if self.is_stopped or not self.put_off:
                return
            while self.put_off and not self.is_stopped:
                self.put_off.popleft()()
