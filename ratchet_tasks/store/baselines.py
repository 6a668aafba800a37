"""`baseline.json` and `baseline-cases.json`, in the working tree or at a git commit."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import msgspec

from ratchet_tasks.store import documents
from ratchet_tasks.store.runs import RUN_ID, SIZE_LIMIT, Runs
from ratchet_tasks.suite.features import active_changes
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal, Unavailable
from ratchet_tasks.system.files import make_ignored_folder, read_limited, replacing, write_atomic
from ratchet_tasks.system.locks import locked
from ratchet_tasks.system.text import count, some
from ratchet_tasks.verdict.baseline import Baseline, Reference, Unreadable, condense, in_scope
from ratchet_tasks.verdict.case_id import runner_of
from ratchet_tasks.verdict.report import score
from ratchet_tasks.verdict.run import Policy, Run
from ratchet_tasks.verdict.shape import Shape

POINTER = ".ratchet/evals/baseline.json"
CASES = ".ratchet/evals/baseline-cases.json"
_ADVICE = "Restore it from git, or promote a run with `ratchet eval baseline`."


class Pointer(Shape):
    """`baseline.json`, which names the promoted run."""

    run_id: str


def load_baseline(project: Project, policy: Policy | None = None) -> Reference:
    """The working tree's baseline, unless the policy names a commit."""
    try:
        if not (policy and (commit := policy.baseline_commit)):
            return _load(partial(_from_tree, project))
        from ratchet_tasks.system import git

        return _load(lambda path: git.read_file(project.root, commit, path))
    except (Refusal, Unavailable) as error:
        where = f" at {policy.baseline_ref}" if policy and policy.baseline_ref else ""
        return Unreadable(f"The baseline{where} can't be read: {error}")


def _from_tree(project: Project, path: str) -> bytes | None:
    file = project.root / path
    return read_limited(file, SIZE_LIMIT, path) if os.path.lexists(file) else None


def _load(read: Callable[[str], bytes | None]) -> Baseline | None:
    pointer, cases = read(POINTER), read(CASES)
    if pointer is None:
        if cases is not None:
            raise Refusal(f"{POINTER} is missing beside {CASES}. {_ADVICE}")
        return None
    run_id = documents.decode(pointer, Pointer, POINTER, _ADVICE).run_id
    if cases is not None:
        baseline = documents.decode(cases, Baseline, CASES, _ADVICE)
        if baseline.run_id == run_id:
            return baseline
    path = f".ratchet/evals/runs/{run_id}.json"
    run = read(path) if RUN_ID.fullmatch(run_id) else None
    if run is None:
        raise Refusal(f"{POINTER} names run {run_id}, which is neither in {CASES} nor stored. {_ADVICE}")
    return condense(documents.decode(run, Run, path, _ADVICE))


def promoted_id(project: Project) -> str | None:
    pointer = _from_tree(project, POINTER)
    return None if pointer is None else documents.decode(pointer, Pointer, POINTER, _ADVICE).run_id


@contextmanager
def holding_baseline(project: Project) -> Iterator[None]:
    """While it is held, no other process promotes a run or prunes one."""
    make_ignored_folder(project.runs)
    with locked(project.runs / ".baseline.lock"):
        yield


def promote(project: Project, typed: str, *, force: bool) -> Baseline:
    runs = Runs(project)
    run_id = runs.resolve(typed)
    with holding_baseline(project):
        run = runs.load(run_id)
        _refuse_partial(run)
        try:
            previous = _load(partial(_from_tree, project))
        except Refusal as fault:
            if not force and (isinstance(fault, documents.TooNew) or run.scope.is_narrowed()):
                raise Refusal(f"{fault} To replace it with run {run_id} all the same, add --force.") from None
            previous = None
        if previous and not force:
            _refuse_narrowing(project, run, previous)
        baseline = condense(run, previous)
        # A full disk stops this before either file moves, and a kill between the two renames leaves a
        # pointer to a run file that exists.
        _remove_drafts(project)
        with replacing(project.root / CASES) as draft:
            draft.write(_a_case_a_line(baseline))
            draft.flush()
            write_atomic(project.root / POINTER, documents.encode(Pointer(run.run_id)))
    return baseline


def _remove_drafts(project: Project) -> None:
    """Those of a promotion that was killed, which git would offer to commit."""
    for draft in project.evals.glob(f".{'[0-9a-f]' * 12}.tmp"):
        draft.unlink()


def _refuse_partial(run: Run) -> None:
    if run.shard:
        raise Refusal(
            f"Run {run.run_id} is a shard, and incomplete. Promote what `ratchet eval merge` makes."
        )
    if run.interrupted:
        raise Refusal(f"Run {run.run_id} was interrupted, and is incomplete. Make a new run.")
    if not score(run).complete:
        open_cases = [case.id for case in run.cases if run.outcome(case.id).verdict == "unjudged"]
        raise Refusal(
            f"Run {run.run_id} is incomplete, with {count(len(open_cases), 'unjudged case')}: "
            f"{some(open_cases)}. Bind them, skip them, or use `ratchet eval record`."
        )


def _refuse_narrowing(project: Project, run: Run, previous: Baseline) -> None:
    covered = {case.id for case in in_scope(previous, run)}
    # The cases of an archived change are in no scope any more.
    living = ("features/", *(f"changes/{name}/" for name in active_changes(project)))
    dropped = [
        c.id for c in previous.cases if c.id not in covered and (c.id.startswith(living) or runner_of(c.id))
    ]
    if dropped:
        raise Refusal(
            f"Run {run.run_id} was narrowed, and promoting it would drop {count(len(dropped), 'case')} from "
            f"the baseline: {some(dropped)}. Promote a whole run, or add --force."
        )


def _a_case_a_line(baseline: Baseline) -> bytes:
    head = msgspec.to_builtins(msgspec.structs.replace(baseline, cases=[]))
    del head["cases"]
    lines = b",\n".join(b"    " + msgspec.json.encode(case) for case in baseline.cases)
    return documents.encode(head).removesuffix(b"\n}\n") + b',\n  "cases": [\n%b\n  ]\n}\n' % lines
