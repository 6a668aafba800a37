"""What a run with `--baseline-ref` judges beside the branch's own cases."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from ratchet_tasks.ledger.events import BASE, CROSS
from ratchet_tasks.plan import changed_checks as changed
from ratchet_tasks.plan.cases import Planned, plan_case
from ratchet_tasks.plan.runners import plan_runners
from ratchet_tasks.run.base_changes import ChangeList
from ratchet_tasks.run.base_suite import BaseSuite
from ratchet_tasks.run.part import Part
from ratchet_tasks.suite.bindings import BaseBinding, Binding, NamedTests, Runner
from ratchet_tasks.suite.manifest import Invariant
from ratchet_tasks.suite.specs import Entry
from ratchet_tasks.system.text import may_start_with
from ratchet_tasks.trees.base_files import OldChecks, view_of
from ratchet_tasks.trees.named_checks import checks_in_setup
from ratchet_tasks.verdict.case_id import all_tests_id
from ratchet_tasks.verdict.outcome import NOT_REACHED
from ratchet_tasks.verdict.run import Base, Policy, Problem, Run


class BasePlan(NamedTuple):
    """The further parts of a run, and the invariants to evaluate in the base's form."""

    suite: BaseSuite
    cross: list[Part]
    old: Part
    invariants: list[Invariant]


class _CrossGroup(msgspec.Struct):
    """Checks of the base that can share one view of the branch's files."""

    files: OldChecks
    planned: list[Planned] = []
    runners: list[Entry] = []


def plan_base(run: Run, own: Part, suite: BaseSuite, own_cases: list[Planned]) -> BasePlan | None:
    """Enters into `run.base` all that is known before anything is judged.

    `own_cases` are the branch's scenarios in scope, in any shard. What `run.base` already holds was judged
    by shards, and is not planned again.
    """
    if suite.exists and suite.files.changes.blobs:
        return _Planner(run, own, suite, own_cases).plan()
    run.base = Base(has_suite=suite.exists or bool(suite.faults), same_code=suite.exists, faults=suite.faults)
    return None


class _Planner:
    """The comparison of the two suites, check by check."""

    def __init__(self, run: Run, own: Part, suite: BaseSuite, own_cases: list[Planned]) -> None:
        self._run, self._own, self._suite, self._specs = run, own, suite, suite.suite.specs
        self._policy, self._project = run.policy or Policy(), own.suite.project
        self._skips = None if self._policy.include_skipped else suite.suite.config.skip
        self._own_cases = {item.case.id: item for item in own_cases}
        self._of_shards = run.base
        self._base = run.base = run.base or Base()
        self._changes = ChangeList(self._project, suite)
        self._settings = {c.subject: c for c in changed.setting_changes(suite.suite.config, own.suite.config)}
        self._groups: list[_CrossGroup] = []
        self._faults: list[Problem] = []

    def plan(self) -> BasePlan:
        run, base = self._run, self._base
        cases = self._suite.cases(run.scope)
        everything = [plan_case(case, self._specs, self._skips, run.enabled()) for case in cases]
        base.renamed = self._find_renamed(everything)
        if run.shard:
            in_shard = {item.case.id for item in self._own.planned}
            everything = [item for item in everything if item.case.id in in_shard]
        for change in self._settings.values():
            self._changes.add(change)
        for entry in self._specs.runners.values():
            self._compare_runner(entry)
        for item in everything:
            self._compare_scenario(item)
        manifest = self._suite.manifest().active()
        invariants = self._changes.add_invariants(manifest)
        self._warn_if_diverged()

        base.has_suite = bool(self._specs.all_entries() or manifest or self._suite.faults)
        base.faults = [*self._suite.faults, *self._faults]
        base.changes = self._changes.finish()
        old = self._part(BASE, everything, self._specs.runners.values())
        old.includes = self._own.includes.through(self._suite.files.whole)
        cross = [self._cross_part(group, number) for number, group in enumerate(self._groups, 1)]
        self._enter(everything, cross)
        return BasePlan(self._suite, cross, old, invariants if run.invariant_gate else [])

    def _find_renamed(self, old: list[Planned]) -> dict[str, str]:
        old_ids = {item.case.id for item in old}
        gone = [item for item in old if item.case.id not in self._own_cases]
        return changed.renamed_scenarios(
            gone, [i for key, i in self._own_cases.items() if key not in old_ids]
        )

    def _compare_runner(self, entry: Entry) -> None:
        own = self._own.suite.specs.runners.get(entry.key)
        if entry.binding is None:
            return self._note_invalid(entry.key, entry, own)
        binding, files, differs = self._compare_binding(entry.key, entry, own.binding if own else None)
        # At a merge, the shards may have left the branch's runner unjudged.
        unjudged = self._run.verdicts.get(all_tests_id(entry.key))
        if differs or (unjudged and unjudged.reason != NOT_REACHED):
            self._group_for(files).runners.append(replace(entry, binding=binding))
        return None

    def _compare_scenario(self, item: Planned) -> None:
        case_id = item.case.id
        own = self._own_cases.get(self._base.renamed.get(case_id, case_id))
        if item.preset and item.preset.error:
            return self._note_invalid(case_id, item.entry, own.entry if own else None)
        if item.binding is None and self._own.verdict_before(case_id) != "pass":
            return None
        if item.preset and item.preset.skip:
            return None
        reworded = own and self._changes.add(changed.scenario_change(item.case, own.case), case_id)
        is_dropped = own is None or bool(own.preset and own.preset.skip)
        if item.entry is None:
            # Its pass in the baseline was recorded by hand. There is no check to run, but it can be missed.
            if is_dropped:
                self._group_for(OldChecks({}, set())).planned.append(item)
            return None
        own_entry = self._own.suite.specs.lookup(own.case.id if own else case_id)
        binding, files, differs = self._compare_binding(
            case_id, item.entry, own_entry.binding if own_entry else None
        )
        group = self._group_of_its_tests(case_id, binding)
        if group or differs or reworded or is_dropped or (own and own.preset and not item.preset):
            (group or self._group_for(files)).planned.append(item._replace(binding=binding))
        return None

    def _compare_binding(
        self, name: str, entry: Entry, new: Binding | Runner | None
    ) -> tuple[Binding | Runner, OldChecks, bool]:
        """The cross part's binding, its check files, and whether it differs from the branch's check."""
        old, fixtures = entry.binding, self._project.fixtures
        assert old is not None
        self._changes.add(changed.binding_change(entry.key, old, new), name)
        binding = changed.cross_binding(old, new)
        if checks_in_setup(binding.setup) - checks_in_setup(old.setup):
            # The branch's setup could rewrite those checks in the cross part too.
            binding = replace(binding, setup=old.setup, setup_include=old.setup_include)
        if old.fixture and new and new.fixture and not os.path.isdir(fixtures / old.fixture):
            binding = replace(binding, fixture=new.fixture)
        files = self._suite.files.old_checks(binding, old.fixture)
        self._changes.add_files(files.replacements, name)
        settings = [self._settings[key] for key in changed.settings_for(old) if key in self._settings]
        for change in settings:
            self._changes.add(change, name)
        return binding, files, bool(files.replacements or settings) or binding != new

    def _group_of_its_tests(self, case_id: str, binding: BaseBinding) -> _CrossGroup | None:
        """A scenario that tests judge is crossed together with their runner."""
        for group in self._groups:
            for entry in group.runners:
                if _names_tests_of(binding, entry.key):
                    self._changes.share(entry.key, case_id)
                    return group
        return None

    def _note_invalid(self, name: str, old: Entry | None, own: Entry | None) -> None:
        """A binding that is still invalid is an error of the branch's own part."""
        if own is None or own.binding:
            fault = old.fault if old and old.fault else "it has no Then step."
            self._faults.append(Problem(name, f"The base's check can't be run: {fault}"))

    def _group_for(self, files: OldChecks) -> _CrossGroup:
        group = next((group for group in self._groups if group.files.fits(files)), None)
        if group is None:
            self._groups.append(group := _CrossGroup(OldChecks({}, set())))
        group.files.absorb(files)
        return group

    def _cross_part(self, group: _CrossGroup, number: int) -> Part:
        part = self._part(CROSS if number == 1 else f"{CROSS}{number}", group.planned, group.runners)
        part.includes = self._own.includes.through(lambda: view_of(group.files.replacements))
        return part

    def _part(self, name: str, planned: list[Planned], runners: Iterable[Entry]) -> Part:
        """Of the base's other runners, those are added that a scenario needs."""
        run, done = self._run, self._of_shards
        judged = {case.id for case in done.cases} if done else set()
        planned = [item for item in planned if item.case.id not in judged]
        entries = {entry.key: entry for entry in runners}
        valid = [entry for entry in (self._specs.runners | entries).values() if entry.binding]
        shard = (run.shard.index, run.shard.total) if run.shard else None
        part = Part(self._suite.suite, self._own.includes, self._own.reference, planned, name=name)
        for runner in plan_runners(valid, run.scope, planned, self._skips or [], run.enabled()):
            scope = runner.scope if runner.name in entries and not done else None
            if (scope or runner.named) and not runner.preset:
                part.runners.append(runner._replace(scope=scope, shard=shard))
        return part

    def _enter(self, everything: list[Planned], cross: list[Part]) -> None:
        base = self._base
        for part in cross:
            base.crossed += [item.name for item in part.runners if item.scope]
            base.crossed += [item.case.id for item in part.planned]
            base.cross |= part.outcomes_at_start()
        crossed, judged = set(base.crossed), {case.id for case in base.cases}
        for record in (item.record() for item in everything if item.case.id not in judged):
            base.cases.append(record if record.id in crossed else replace(record, steps=[], gherkin=UNSET))
        runners = [key for key, entry in self._specs.runners.items() if _has_no_code(entry.binding)]
        base.fixture_only = runners + [
            item.name
            for item in everything
            if _has_no_code(item.binding) or any(_names_tests_of(item.binding, name) for name in runners)
        ]

    def _warn_if_diverged(self) -> None:
        ref = self._policy.baseline_ref
        advice = f"Merge it, or give `$(git merge-base {ref} HEAD)`."
        said = f"{ref} is not in HEAD's history, so its newer checks may fail on this code. {advice}"
        if said not in self._run.warnings and not self._suite.is_ancestor():
            self._run.warnings.append(said)


def _has_no_code(binding: BaseBinding | None) -> bool:
    """Whether its working copy is a fixture alone."""
    return bool(binding and binding.fixture and not (binding.include or binding.setup_include))


def _names_tests_of(binding: BaseBinding | None, runner: str) -> bool:
    return isinstance(binding, NamedTests) and any(
        may_start_with(glob, f"{runner}/") for glob in binding.tests
    )
