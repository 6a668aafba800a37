"""A step: one piece of a run's work, which `graph/` makes a doit task of."""

from collections.abc import Callable

import msgspec

from ratchet_tasks.judges.job import Need


class Step(msgspec.Struct, eq=False):
    """A task of the kind `kind`, such as "case", for one `subject`, such as a case id.

    It starts when the steps of `after` are done and its `need` is free. If `is_current` then says yes, the
    action is left out. An action records a failure as an event and returns, since doit would otherwise skip
    the steps that depend on it.
    """

    kind: str
    subject: str
    after: "list[Step]"
    action: Callable[[], None] | None = None
    need: Need = Need.NOTHING
    is_current: Callable[[], bool] | None = None
    doc: str = ""
