"""Which of a runner's tests a run is about. The tests themselves are known only once it has started."""

from typing import NamedTuple

from msgspec.structs import replace

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.suite.bindings import NamedTests, Runner
from ratchet_tasks.suite.specs import Entry
from ratchet_tasks.system.text import may_start_with
from ratchet_tasks.verdict.case_id import LOAD, all_tests_id, runner_of
from ratchet_tasks.verdict.outcome import Outcome, errored, unjudged
from ratchet_tasks.verdict.run import CaseRecord, Contributor
from ratchet_tasks.verdict.scope import Scope


class PlannedRunner(NamedTuple):
    """A runner in a run. The tests in `scope` become cases, and scenarios need those that match `named`.

    Without a scope it starts for the scenarios alone. With a `preset` outcome it doesn't start.
    """

    entry: Entry
    scope: Scope | None
    named: list[str]
    skip: list[str]
    shard: tuple[int, int] | None = None
    preset: Outcome | None = None

    @property
    def name(self) -> str:
        return self.entry.key

    @property
    def binding(self) -> Runner:
        assert isinstance(self.entry.binding, Runner)
        return self.entry.binding

    @property
    def is_whole(self) -> bool:
        return self.scope is not None and not self.scope.is_narrowed() and self.shard is None

    def to_start(self) -> tuple[Scope, tuple[int, int] | None]:
        """A scope and a shard that hold both the cases and the named tests."""
        scope = self.scope
        if scope is None:
            return Scope("store", cases=self.named), None
        if not self.named:
            return scope, self.shard
        is_by_id = scope.cases and replace(scope, cases=[]) == Scope("store")
        return Scope("store", cases=[*scope.cases, *self.named] if is_by_id else []), None

    def record(self) -> CaseRecord:
        """The one case that stands for all of its tests until the runner has reported them."""
        source = self.entry.where.rpartition(":")[0]
        return CaseRecord(
            all_tests_id(self.name), self.name, f"The tests of {self.name}", source, [], "runner"
        )


def plan_runners(
    entries: list[Entry], scope: Scope, planned: list[Planned], skip: list[str], gate: list[Contributor]
) -> list[PlannedRunner]:
    globs = {
        glob
        for i in planned
        if isinstance(i.binding, NamedTests) and not i.preset
        for glob in i.binding.tests
    }
    runners = []
    for entry in entries:
        named = sorted(glob for glob in globs if may_start_with(glob, f"{entry.key}/"))
        preset = errored(entry.fault) if entry.fault else None
        if "deterministic" not in gate:
            preset = preset or unjudged("Not judged: the 'deterministic' contributor is disabled.")
        if (own := _scope_of(entry.key, scope)) or named:
            runners.append(PlannedRunner(entry, own, named, skip, preset=preset))
    return runners


def _scope_of(runner: str, scope: Scope) -> Scope | None:
    """None when no test of the runner is in scope. An id that stands for several tests takes them all."""
    globs = [glob for glob in scope.cases if may_start_with(glob, f"{runner}/")]
    ids = None if scope.ids is None else [case_id for case_id in scope.ids if runner_of(case_id) == runner]
    if scope.kind in ("path", "change") or (scope.cases and not globs) or ids == []:
        return None
    if ids and any(case_id.endswith(f"#{LOAD}") or case_id == all_tests_id(runner) for case_id in ids):
        globs, ids = globs or ids, None
    globs = [f"{glob.removesuffix(LOAD)}*" if glob.endswith(f"#{LOAD}") else glob for glob in globs]
    if {"*", f"{runner}/*", all_tests_id(runner)} & set(globs):
        globs = []
    return Scope("store", holdout=scope.holdout, cases=globs, tags=scope.tags, ids=ids)
