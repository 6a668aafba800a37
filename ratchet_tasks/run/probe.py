"""Catching a pattern binding whose runner passes when no test has the scenario's name."""

import threading
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from ratchet_tasks.judges.job import Job, Judgement
from ratchet_tasks.setups.naming import Named
from ratchet_tasks.suite.bindings import Deterministic
from ratchet_tasks.suite.specs import Entry
from ratchet_tasks.trees.tree import Tree

VARIABLE = "RATCHET_SCENARIO"
# One plain word, so that it is as harmless in a regex or a `-k` expression as in a name.
NO_SUCH_SCENARIO = "zqxnosuchscenariozqx"


class Probes:
    def __init__(self) -> None:
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._in_doubt: set[str] = set()
        self.faults: dict[str, str | None] = {}

    def judge(
        self, entry: Entry, job: Job, files: Callable[[], Tree], judge: Callable[[Job], Judgement]
    ) -> Judgement | str:
        """The job's judgement, or why its binding is invalid."""
        if not (entry.is_pattern and isinstance(job.binding, Deterministic)):
            return judge(job)
        # The first of the pattern's cases runs the probe, and the rest wait for it.
        with self._locks[entry.key]:
            if entry.key not in self.faults:
                if VARIABLE in Named(job.binding.check.run, files()).variables:
                    self._probe(entry, job, judge)
                self.faults.setdefault(entry.key, None)
        if fault := self.faults[entry.key]:
            return fault
        judgement = judge(job)
        # The probe may have failed only because another machine's tree was broken, which is rebuilt now.
        with self._locks[entry.key]:
            if entry.key in self._in_doubt and not judgement.on_foreign_tree:
                self._probe(entry, job, judge)
        return self.faults[entry.key] or judgement

    def _probe(self, entry: Entry, job: Job, judge: Callable[[Job], Judgement]) -> None:
        found = judge(_decoy(job))
        self._in_doubt.discard(entry.key)
        if found.outcome.verdict == "pass":
            self.faults[entry.key] = _explain(entry)
        elif found.on_foreign_tree:
            self._in_doubt.add(entry.key)


def _decoy(job: Job) -> Job:
    """Alone, since a collision with another case would look like the failure that it hopes for."""
    case_id = f"{job.case.id.rpartition('#')[0]}#{NO_SUCH_SCENARIO}"
    case = replace(job.case, id=case_id, scenario=NO_SUCH_SCENARIO)
    return replace(
        job, case=case, earlier=[], meant_to_fail=True, alone=True, artifacts=job.artifacts.below("probe")
    )


def _explain(entry: Entry) -> str:
    return (
        f"{entry.where}: invalid binding '{entry.key}': its check also passes for a scenario that doesn't "
        "exist, so a pass proves nothing. Add a pass condition that only a test that ran can meet, such as "
        '`pass: "1 scenario passed"`.'
    )
