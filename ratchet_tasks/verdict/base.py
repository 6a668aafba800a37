"""The rules by which the base commit's checks judge a branch.

A case has up to three outcomes. `own` is the branch's check on the branch's code, `cross` is the base's
check on the branch's code, and `old` is the base's check on the base's code.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from ratchet_tasks.system.text import count, some
from ratchet_tasks.verdict.baseline import Baseline, BaselineCase, condense_case, keep_titles
from ratchet_tasks.verdict.case_id import (
    LOAD,
    all_tests_id,
    check_of,
    file_of,
    is_all_tests_id,
    runner_of,
    split_id,
)
from ratchet_tasks.verdict.moves import function_of, pair_renamed, pair_tests
from ratchet_tasks.verdict.outcome import NOT_REACHED, Outcome, unjudged
from ratchet_tasks.verdict.run import FORMAT_VERSION, Base, CaseRecord, InvariantGate, Policy, Problem, Run
from ratchet_tasks.verdict.shape import Shape

# A command has no other way to say that its tests never ran.
_NOT_LOADED = re.compile(
    r"ModuleNotFoundError|ImportError|No module named|errors? during collection"
    r"|Cannot find (?:module|package)|command not found|\[(?:build|setup) failed\]"
)


class ChangedExpectation(Shape):
    """A check of the base that fails on the branch's code, where the branch's own version does not.

    `changes` has the subjects of the changed checks that concern it, the likeliest cause first.
    """

    id: str
    evidence: str
    changes: list[str]
    logs: dict[str, str] = {}


def _is(outcome: Outcome | None, verdict: str) -> bool:
    return outcome is not None and outcome.verdict == verdict


def ran_and_failed(outcome: Outcome) -> bool:
    """Whether the test itself failed, and not its loading, its setup or its time limit."""
    if outcome.verdict != "fail" or outcome.failure not in (None, "test"):
        return False
    return outcome.failure == "test" or not _NOT_LOADED.search(outcome.reason)


def outcome_in(verdicts: dict[str, Outcome], case_id: str) -> Outcome | None:
    """A test that was never reported has the outcome of its file, or else of its runner."""
    found = verdicts.get(case_id)
    if found is None and (runner := runner_of(case_id)):
        return verdicts.get(f"{split_id(case_id)[0]}#{LOAD}") or verdicts.get(all_tests_id(runner))
    return found


def is_in_doubt(run: Run, case_id: str, kept: str | None) -> bool:
    """Whether the case's verdict on the base can decide the run, so that a `kept` one won't do."""
    assert run.base is not None
    own = outcome_in(run.verdicts, case_id)
    is_crossed = case_id in run.base.cross or (runner_of(case_id) and runner_of(case_id) in run.base.crossed)
    cross = outcome_in(run.base.cross, case_id) if is_crossed else own
    if _is(own, "fail") or _is(cross, "fail") or (own and own.exit_code):
        return True
    return kept == "pass" and (cross is None or cross.verdict == "skipped")


class BaseComparison:
    """A run beside its base commit. `committed` is the baseline in that commit, if it has one."""

    def __init__(self, run: Run, base: Base, committed: Baseline | None) -> None:
        self._run, self._base, self._policy = run, base, run.policy or Policy()
        self._promoted = {case.id: case for case in committed.cases} if committed else {}
        self._committed = committed
        self._crossed = set(base.crossed)
        self._own_records = {case.id: case for case in run.cases}
        self._old_records = {case.id: case for case in base.cases}
        self._old = {i: o.original() for i, o in run.verdicts.items()} if base.same_code else base.old
        self.expectations: list[ChangedExpectation] = []
        self.removed: list[str] = []
        self._unrun: list[str] = []
        self._failures: dict[str, Outcome] = {}
        self.errors: list[Problem] = []
        self._approvable = list(base.faults)
        for case_id in sorted(self._old.keys() | base.cross.keys()):
            if run.outcome(case_id).source != "manual":
                self._compare(case_id)
        moved = self._find_moves()
        # A test may have moved to a file of another shard.
        self.removed = [] if run.shard else [case_id for case_id in self.removed if case_id not in moved]
        self._approvable += self._find_unrun()
        self._gate = self._compare_invariants()

    @cached_property
    def run(self) -> Run:
        """The run as it is reported: with each failure of a base's check in place of the branch's outcome."""
        added = [self._record(i) for i in self._failures if i not in self._own_records]
        cases = [
            self._old_records.get(case.id, case) if case.id in self._failures else case
            for case in self._run.cases
        ]
        return replace(
            self._run,
            cases=sorted([*cases, *added], key=lambda case: case.id) if added else cases,
            verdicts=self._run.verdicts | self._failures,
            invariant_gate=self._gate,
        )

    @cached_property
    def baseline(self) -> Baseline:
        """What held before. The committed baseline fills in where the base was not judged."""
        scenarios = {case_id for case_id in self._old_records if not runner_of(case_id)}
        ids = scenarios | self._old.keys() | (self._promoted.keys() & self._own_records.keys())
        clean = self._committed.clean_invariants if self._committed else []
        name = self._committed.run_id if self._committed else self._policy.baseline_commit or ""
        cases = list(map(self._before, sorted(ids)))
        keep_titles(cases, self._base.cases)
        return Baseline(FORMAT_VERSION, name, cases, clean_invariants=clean)

    def is_known(self, case_id: str) -> bool:
        old, promoted = outcome_in(self._old, case_id), self._promoted.get(case_id)
        if _is(old, "pass") or case_id in self._failures:
            return False
        if promoted and promoted.verdict in ("pass", "fail"):
            return promoted.verdict == "fail"
        if self._base.same_code or check_of(case_id) in self._base.fixture_only:
            return False
        return old is not None and ran_and_failed(old)

    def weakened_checks(self) -> list[Problem]:
        """The errors that an approval lifts."""
        return [*self._approvable, *(self._frozen_findings() if self._policy.frozen else ())]

    def warnings(self) -> Iterator[str]:
        ref = self._policy.baseline_ref
        if not self._base.has_suite:
            yield f"{ref} has no suite yet, so an edited test goes unseen until .ratchet/ is committed there."
        failed = (i for i, outcome in self._run.verdicts.items() if outcome.verdict == "fail")
        if self._base.same_code and self._policy.allow_known_failures and not all(map(self.is_known, failed)):
            yield f"This is the code of {ref} itself, so a failure is known only if its baseline has it."
        troubled = [i for i, o in self._base.old.items() if o.error or o.failure == "setup"]
        if troubled:
            reason = self._base.old[troubled[0]].reason
            yield f"{some(troubled)} can't be judged on {ref}: {reason}"
        stale = [
            case_id
            for case_id, case in self._promoted.items()
            if case.verdict == "pass"
            and _is(self.run.verdicts.get(case_id), "fail")
            and _is(outcome_in(self._old, case_id), "fail")
        ]
        if stale:
            yield f"{count(len(stale), 'regression')} from the baseline failed on {ref} too: {some(stale)}."

    def _compare(self, case_id: str) -> None:
        is_crossed = check_of(case_id) in self._crossed
        own, old = outcome_in(self._run.verdicts, case_id), outcome_in(self._old, case_id)
        cross = outcome_in(self._base.cross, case_id) if is_crossed else own and own.original()
        promoted = self._promoted.get(case_id)
        held = _is(old, "pass") or (promoted is not None and promoted.verdict == "pass")
        if own and own.verdict == "fail":
            if held and case_id not in self._run.verdicts:
                self._failures[case_id] = own
        elif cross is None:
            if _is(old, "pass") and not _is(own, "pass"):
                self.removed.append(case_id)
                self._unrun.append(case_id)
        elif cross.verdict == "fail" and held:
            self.expectations.append(self._expectation(case_id, cross))
            if not self._policy.accept_changed_checks:
                self._failures[case_id] = cross
        elif cross.verdict == "fail":
            # A test can be absent on the base because the code decides on its parameters. A scenario can't.
            if old is None and not runner_of(case_id) and not self._run.interrupted:
                old = unjudged("It was not judged there.")
            if old and old.verdict != "skipped" and not ran_and_failed(old) and old.reason != NOT_REACHED:
                said = "The base's check fails on this code, and the base itself can't be judged."
                self._approvable.append(
                    Problem(case_id, f"{said}\nHere: {cross.reason}\nThere: {old.reason}\n")
                )
        elif cross.verdict == "skipped" and _is(old, "pass"):
            said = f"It passes on the base, and this code makes the runner skip it: {cross.reason}"
            (self._approvable if is_crossed else self.errors).append(Problem(case_id, said))
        elif cross.error:
            if case_id in self._base.cross and not (own and own.error):
                self._approvable.append(Problem(case_id, f"With the base's checks: {cross.error}"))
        elif (
            is_crossed
            and cross.verdict != "skipped"
            and not is_all_tests_id(case_id)
            and self._is_dropped(case_id, own)
        ):
            self.removed.append(case_id)

    def _is_dropped(self, case_id: str, own: Outcome | None) -> bool:
        if own is None or own.verdict == "skipped":
            return True
        record = self._own_records.get(case_id)
        return bool(record and record.binding_kind is None and not own.error)

    def _expectation(self, case_id: str, cross: Outcome) -> ChangedExpectation:
        changes = [c.subject for c in self._base.changes if check_of(case_id) in c.concerns]
        if (file := file_of(case_id)) in changes:
            changes = [file, *(subject for subject in changes if subject not in self._test_files)]
        return ChangedExpectation(case_id, cross.reason, changes, cross.logs)

    @cached_property
    def _test_files(self) -> set[str]:
        return {file_of(case.id) for case in (*self._run.cases, *self._base.cases)}

    def _record(self, case_id: str) -> CaseRecord:
        if found := self._old_records.get(case_id) or self._own_records.get(case_id):
            return found
        # The cache keeps no more of a test than its id.
        return CaseRecord(
            case_id, file_of(case_id), split_id(case_id)[1], file_of(case_id), [], "runner", tags=[]
        )

    def _before(self, case_id: str) -> BaselineCase:
        promoted, old = self._promoted.get(case_id), self._old.get(case_id)
        if old is None and (runner_of(case_id) or case_id not in self._old_records):
            return self._promoted[case_id]
        case = condense_case(self._record(case_id), old or unjudged(""))
        if promoted and promoted.verdict == "pass" and _is(self.run.verdicts.get(case_id), "fail"):
            return replace(case, verdict="pass")
        if promoted and case.verdict == "unjudged" and (case.kind or promoted.manual):
            return replace(case, verdict=promoted.verdict, exit_code=promoted.exit_code)
        return case

    def _find_moves(self) -> dict[str, str]:
        if not self.removed:
            return {}
        added = (c for c in self._run.cases if c.id not in self._old and c.id not in self._base.cross)
        passing = [case for case in added if self._run.outcome(case.id).verdict == "pass"]
        diffs = (change.diff for change in self._base.changes if change.kind == "file")
        renamed = pair_renamed(self.removed, (case.id for case in passing), diffs)
        return renamed | pair_tests(map(self._record, self.removed), passing) | self._base.renamed

    def _find_unrun(self) -> Iterator[Problem]:
        """The code may decide which parameters a test has. A test that is gone with all of them never ran."""
        if unrun := set(self._unrun).intersection(self.removed):
            still_run = {function_of(case_id) for case_id in (*self._run.verdicts, *self._base.cross)}
            for case_id in sorted(i for i in unrun if function_of(i) not in still_run):
                yield Problem(case_id, "It passes on the base, and on this code the runner doesn't find it.")

    def _compare_invariants(self) -> InvariantGate | None:
        gate = self._run.invariant_gate
        if gate is None:
            return None
        own = {item.id: item for item in gate.outcomes}
        broken = [
            item for item in self._base.invariants if item.status != "pass" and item.id not in gate.failing
        ]
        # A count falls whenever a case is removed, so an approval of that must cover the count as well.
        fallen = [item for item in gate.outcomes if item.kind == "monotonic" and item.status == "fail"]
        accepted = self._policy.accept_changed_checks
        for item in [*broken, *(fallen if accepted else ())]:
            name = f"invariant:{item.id}"
            changes = [change.subject for change in self._base.changes if name in change.concerns]
            self.expectations.append(ChangedExpectation(name, item.evidence, changes))
        if accepted:
            own |= {
                item.id: replace(item, status="pass", evidence=f"accepted: {item.evidence}")
                for item in fallen
            }
        else:
            own |= {item.id: replace(item, measure=f"{item.measure}, as on the base") for item in broken}
        failing = [item.id for item in own.values() if item.status != "pass"]
        return replace(gate, outcomes=list(own.values()), failing=failing)

    def _frozen_findings(self) -> Iterator[Problem]:
        for case_id in self.removed:
            what = "skips" if _is(outcome_in(self._run.verdicts, case_id), "skipped") else "no longer has"
            yield Problem(case_id, f"--frozen: the branch {what} this case of the base.")
        for change in self._base.changes:
            if change.needs_approval:
                yield Problem(change.subject, f"--frozen: this {change.kind} differs from the base's.")
