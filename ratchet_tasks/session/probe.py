"""Catching a pattern binding whose runner passes when no test has the scenario's name."""

import threading
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.suite.bindings import Deterministic
from ratchet_tasks.suite.specs import Entry
from ratchet_tasks.workspace.naming import Named
from ratchet_tasks.workspace.tree import Tree

VARIABLE = "RATCHET_SCENARIO"
# One plain word, so that it is as harmless in a regex or a `-k` expression as in a name.
NO_SUCH_SCENARIO = "zqxnosuchscenariozqx"


class Probes:
    def __init__(self) -> None:
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self.faults: dict[str, str | None] = {}

    def fault(
        self, entry: Entry, job: Job, files: Callable[[], Tree], judge: Callable[[Job], Judgement]
    ) -> str | None:
        """Why the binding is invalid. The first of its cases to ask runs the probe, and the rest wait."""
        if not (entry.is_pattern and isinstance(job.binding, Deterministic)):
            return None
        with self._locks[entry.key]:
            if entry.key not in self.faults:
                names_it = VARIABLE in Named(job.binding.check.run, files()).variables
                passes = names_it and judge(_decoy(job)).outcome.verdict == "pass"
                self.faults[entry.key] = _explain(entry) if passes else None
            return self.faults[entry.key]


def _decoy(job: Job) -> Job:
    case_id = f"{job.case.id.rpartition('#')[0]}#{NO_SUCH_SCENARIO}"
    case = replace(job.case, id=case_id, scenario=NO_SUCH_SCENARIO)
    return replace(job, case=case, earlier=[], artifacts=job.artifacts.below("probe"))


def _explain(entry: Entry) -> str:
    return (
        f"{entry.where}: invalid binding '{entry.key}': its check also passes for a scenario that doesn't "
        "exist, so a pass proves nothing. Add a pass condition that only a test that ran can meet, such as "
        '`pass: "1 scenario passed"`.'
    )
