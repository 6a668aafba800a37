"""The verdicts that cases had on a commit, kept so that it is judged only once as a base."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.run.planning import RunPlan
from ratchet_tasks.system.digests import fingerprint
from ratchet_tasks.system.git import repository_of
from ratchet_tasks.system.memo import Memo
from ratchet_tasks.verdict.case_id import check_of
from ratchet_tasks.verdict.outcome import Outcome, Verdict

_MOST_COMMITS = 20
_MOST_CHECKS = 200_000


class BaseCache:
    """One commit's verdicts, for each scenario and for each selection of a runner's tests.

    They never blame or excuse a failure, since a case that fails is judged afresh on the base.
    """

    def __init__(self, plan: RunPlan, commit: str) -> None:
        root, self._is_fresh = plan.project.root, plan.options.fresh
        self._folder = plan.own.suite.cache / "base"
        name = fingerprint(commit, ascii(root.relative_to(repository_of(root))))
        self._memo = Memo(self._folder / name, list[tuple[Verdict, int | None, list[str]]])

    def get(self, item: Planned | PlannedRunner) -> dict[str, Outcome]:
        kept = None if self._is_fresh or not (key := _key(item)) else self._memo.get(key)
        outcomes: dict[str, Outcome] = {}
        for verdict, exit_code, case_ids in kept or ():
            outcomes |= dict.fromkeys(case_ids, Outcome(verdict, "", "judged", exit_code=exit_code))
        return outcomes

    def put(self, work: Iterable[Planned | PlannedRunner], outcomes: dict[str, Outcome]) -> None:
        """Keeps what was really judged, unless the machine may have had a part in the verdict."""
        by_check: dict[str, dict[str, Outcome]] = defaultdict(dict)
        for case_id, outcome in outcomes.items():
            by_check[check_of(case_id)][case_id] = outcome
        for item in work:
            found = by_check[item.name]
            if (key := _key(item)) and found and all(map(_is_sound, found.values())):
                alike = defaultdict(list)
                for case_id, outcome in found.items():
                    alike[outcome.verdict, outcome.exit_code].append(case_id)
                self._memo.put(key, [(*result, case_ids) for result, case_ids in alike.items()])
        self._memo.save(most=_MOST_CHECKS)
        with suppress(OSError):
            files = sorted(self._folder.glob("[!.]*"), key=lambda file: file.stat().st_mtime)
            for file in files[:-_MOST_COMMITS]:
                file.unlink()


def _key(item: Planned | PlannedRunner) -> str | None:
    """None for a runner that also starts tests which are no cases of the run."""
    if isinstance(item, Planned):
        return f"{item.name} {item.binding_hash}"
    if item.to_start() != (item.scope, item.shard):
        return None
    return fingerprint(item.name, item.entry.binding_hash, item.scope, item.shard, item.skip)


def _is_sound(outcome: Outcome) -> bool:
    return outcome.verdict != "unjudged" and outcome.failure in (None, "test") and not outcome.reused_from
