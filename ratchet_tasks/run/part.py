"""A part of a run: the branch's own cases, or those of its base commit on one side's code."""

from collections.abc import Callable
from functools import cached_property

import msgspec

from ratchet_tasks.plan.cases import Planned
from ratchet_tasks.plan.runners import PlannedRunner
from ratchet_tasks.setups.spec import Identity, SetupSpec, identity_of, setups_for
from ratchet_tasks.suite.bindings import BaseBinding, NamedTests
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system.text import star_match
from ratchet_tasks.trees.includes import Includes
from ratchet_tasks.verdict.baseline import Baseline, BaselineCase, Reference
from ratchet_tasks.verdict.case_id import all_tests_id
from ratchet_tasks.verdict.outcome import NOT_REACHED, Outcome, unjudged
from ratchet_tasks.verdict.run import CaseRecord


class Part(msgspec.Struct, dict=True):
    """The cases of one suite, to be judged on one tree. `name` is empty for the project's own.

    `extra_setups` are made ready although no case needs them. `expected` tells a case's verdict before the
    change, in place of the baseline. `twinned` names the checks that another part judges at the same time.
    `passed_alone_before` are the tests that passed on the base when started by themselves in this run, and
    `stopped_by` the failures at which `--fail-fast` has stopped.
    """

    suite: Suite
    includes: Includes
    reference: Reference
    planned: list[Planned] = []
    runners: list[PlannedRunner] = []
    extra_setups: list[SetupSpec] = []
    name: str = ""
    expected: Callable[[str], str | None] | None = None
    twinned: set[str] = set()
    passed_alone_before: set[str] = set()
    stopped_by: set[str] = set()

    @property
    def is_own(self) -> bool:
        return not self.name

    def is_quarantined(self, case_id: str) -> bool:
        return any(star_match(pattern, case_id) for pattern in self.suite.config.flaky)

    @cached_property
    def setups(self) -> dict[Identity, SetupSpec]:
        """Of the own part, all of the suite's, in scope or not."""
        bindings = self.suite.specs.bindings() if self.is_own else [item.binding for item in self.work()]
        setups = setups_for(b for b in bindings if b and not isinstance(b, NamedTests))
        if self.is_own:
            return setups
        return {key: msgspec.structs.replace(s, name=f"{self.name}-{s.name}") for key, s in setups.items()}

    @cached_property
    def before(self) -> dict[str, BaselineCase]:
        """The baseline's cases, by id."""
        return (
            {case.id: case for case in self.reference.cases} if isinstance(self.reference, Baseline) else {}
        )

    def verdict_before(self, case_id: str) -> str | None:
        if self.expected:
            return self.expected(case_id)
        return self.before[case_id].verdict if case_id in self.before else None

    def setup_of(self, item: Planned | PlannedRunner) -> SetupSpec | None:
        """None for one that needs no working copy."""
        if item.preset or not item.binding or isinstance(item.binding, NamedTests):
            return None
        return self.setups[identity_of(item.binding)]

    def work(self) -> list[Planned | PlannedRunner]:
        return [*self.runners, *self.planned]

    def records(self) -> list[CaseRecord]:
        return [item.record() for item in self.work()]

    def outcomes_at_start(self) -> dict[str, Outcome]:
        waiting = unjudged(NOT_REACHED)
        runners = {
            all_tests_id(item.name): item.preset or waiting
            for item in self.runners
            if item.scope or self.is_own
        }
        return runners | {item.case.id: item.preset or waiting for item in self.planned}

    def bindings(self) -> list[BaseBinding]:
        """Of the cases and runners that need a working copy."""
        return [item.binding for item in self.work() if self.setup_of(item) and item.binding]
