"""The errors of a run: every reason not to call it green although nothing failed."""

from collections.abc import Iterator

from ratchet_tasks.system.text import some, star_match
from ratchet_tasks.verdict.baseline import Baseline, BaselineCase, Reference, Unreadable
from ratchet_tasks.verdict.case_id import LOAD, is_all_tests_id, runner_of
from ratchet_tasks.verdict.diff import Diff
from ratchet_tasks.verdict.run import Policy, Problem, Run
from ratchet_tasks.verdict.shifts import shifted_ids

STOPPED = Problem("run", "--fail-fast stopped at a failure, and left the rest unjudged.")


def find_problems(run: Run, reference: Reference, baseline: Baseline | None, diff: Diff) -> list[Problem]:
    """The errors that no approval lifts. `reference` was promoted, and `baseline` is what held before."""
    policy = run.policy or Policy()
    before = {case.id: case for case in baseline.cases} if baseline else {}
    problems = [*run.errors, *_of_cases(run), *_of_shifted_ids(run, before), *_of_orphans(run, before, diff)]
    if isinstance(reference, Unreadable) and ("regression" in run.enabled() or policy.frozen):
        problems.append(Problem("baseline", reference.message))
    if policy.frozen and run.base is None:
        problems += _nothing_to_freeze(reference)
    if run.stopped:
        problems.append(STOPPED)
    elif run.interrupted:
        problems.append(Problem("run", "The run was interrupted, or is still going on."))
    elif unmatched := _unmatched_globs(run):
        problems += [
            Problem("run", f"No case matches '{glob}'. `ratchet eval set` lists the ids.")
            for glob in unmatched
        ]
    elif _judged_nothing(run):
        unbound = any(not c.binding_kind and not run.outcome(c.id).skip for c in run.cases)
        advice = " `ratchet eval bind` prints starter bindings." if unbound else ""
        problems.append(Problem("run", f"No case was judged, so nothing was checked.{advice}"))
    elif _gate_is_idle(run):
        message = "Nothing was checked: the gate judges no case, and there is no active invariant in it."
        problems.append(Problem("run", message))
    return problems


def _unmatched_globs(run: Run) -> list[str]:
    """A glob for a runner's tests can't be refused before the runner has said which there are."""
    scope = run.scope
    if not scope.cases or run.shard or scope.tags or scope.holdout is not None:
        return []
    ids = [case.id for case in run.cases]
    if any(map(is_all_tests_id, ids)):
        return []
    globs = (glob for glob in scope.cases if runner_of(glob) and not glob.endswith(LOAD))
    return [glob for glob in globs if not any(star_match(glob, case_id) for case_id in ids)]


def _judged_nothing(run: Run) -> bool:
    expected = run.shard is None and run.judges_cases()
    return expected and not any(run.outcome(case.id).verdict in ("pass", "fail") for case in run.cases)


def _gate_is_idle(run: Run) -> bool:
    """`doit setup` has no gate, and claims to check nothing. A shard leaves that to the merged run."""
    gate = run.invariant_gate
    checks = run.judges_cases() or (gate is not None and bool(gate.outcomes or gate.load_error))
    return bool(run.enabled()) and run.shard is None and not checks


def _of_cases(run: Run) -> Iterator[Problem]:
    return (Problem(case.id, error) for case in run.cases if (error := run.outcome(case.id).error))


def find_weakened_checks(run: Run, baseline: Baseline, diff: Diff) -> Iterator[Problem]:
    """The errors that `--accept-changed-checks` lifts, since a person may have meant the change."""
    before = {case.id: case for case in baseline.cases}
    for case in run.cases:
        outcome, old = run.outcome(case.id), before.get(case.id)
        if outcome.error or old is None or outcome.source == "manual":
            continue
        if outcome.verdict == "unjudged" and case.binding_kind is None and _was_checked(old):
            yield Problem(case.id, "It was bound and passed in the baseline, and has no binding now.")
        elif outcome.skip and outcome.skip.source == "runner" and old.verdict == "pass" and run.base is None:
            yield Problem(case.id, "It passed in the baseline, and its runner skips it now.")
        elif outcome.verdict == "pass" and outcome.exit_code and old.exit_code == 0:
            yield _exits_now(case.id, outcome.exit_code)
    for item in run.invariant_outcomes():
        if item.exit_code and item.id in baseline.clean_invariants:
            yield _exits_now(f"invariant:{item.id}", item.exit_code)
    if run.policy and run.policy.frozen and run.base is None and baseline.config_hash is not None:
        yield from _of_frozen(run, baseline, before, diff)


def _of_shifted_ids(run: Run, before: dict[str, BaselineCase]) -> Iterator[Problem]:
    for case_id in shifted_ids(run.cases, before):
        yield Problem(
            case_id,
            "Its binding meets another scenario than in the baseline, since ids in its file have shifted. "
            "Tag each of those scenarios with `@id:name`, and use the names in their bindings.",
        )


def _exits_now(subject: str, exit_code: int) -> Problem:
    return Problem(subject, f"Its pass condition holds, but it exits {exit_code}; in the baseline, 0.")


def _was_checked(old: BaselineCase | None) -> bool:
    return old is not None and old.verdict == "pass" and old.kind is not None


def _of_orphans(run: Run, before: dict[str, BaselineCase], diff: Diff) -> Iterator[Problem]:
    retired = set(diff.retired_cases)
    for orphan in run.orphans:
        outcomes = {case_id: run.verdicts.get(case_id) for case_id in orphan.suspects}
        unbound = [case_id for case_id, outcome in outcomes.items() if outcome and outcome.source != "manual"]
        hint = f" It may be meant for: {some(unbound, 3)}." if unbound else ""
        if orphan.id in retired and _was_checked(before.get(orphan.id)):
            message = "It passed in the baseline and its scenario is gone, but its binding remains"
            yield Problem(orphan.id, f"{message} ({orphan.where}). Rename or remove the binding.{hint}")
        elif unbound:
            message = f"{orphan.where}: the binding '{orphan.id}' matches no case."
            yield Problem(orphan.id, f"{message} Correct its id or remove it.{hint}")


def _nothing_to_freeze(reference: Reference) -> Iterator[Problem]:
    if reference is None:
        yield Problem("baseline", "--frozen needs a baseline. Promote one with `ratchet eval baseline`.")
    elif isinstance(reference, Baseline) and reference.config_hash is None:
        message = "--frozen: the baseline's run is too old to have fingerprints. Promote a new run."
        yield Problem("baseline", message)


def _of_frozen(
    run: Run, reference: Baseline, before: dict[str, BaselineCase], diff: Diff
) -> Iterator[Problem]:
    changes = {
        "is now skipped": diff.skipped_regressions,
        "is now gone, or out of scope": diff.retired_cases,
        "its scenario, binding or check files have changed": diff.changed_cases,
    }
    for change, case_ids in changes.items():
        for case_id in case_ids:
            if before[case_id].verdict == "pass" and run.outcome(case_id).source != "manual":
                yield Problem(case_id, f"--frozen: it passed in the baseline, and {change}.")
    if run.config_hash != reference.config_hash:
        yield Problem(".ratchet/config.yaml", "--frozen: `eval:` differs from the baseline's.")
    if run.manifest_hash != reference.manifest_hash:
        message = "--frozen: an invariant or its golden file differs from the baseline's."
        yield Problem(".ratchet/evals/invariants.yaml", message)
