"""The scope flags, as a scope."""

import msgspec

from ratchet_tasks.plan.flags import Options
from ratchet_tasks.suite.features import change_scope, path_scope
from ratchet_tasks.suite.project import Project
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.outcome import NOT_REACHED
from ratchet_tasks.verdict.scope import Scope


def resolve_scope(project: Project, options: Options) -> Scope:
    chosen = [flag for flag in ("changes", "change", "path") if getattr(options, flag)]
    if len(chosen) > 1:
        raise Refusal(f"--{chosen[0]} and --{chosen[1]} exclude each other. Give one.")
    if options.holdout and options.no_holdout:
        raise Refusal("--holdout and --no-holdout exclude each other. Give one.")
    if options.change:
        scope = change_scope(project, options.change)
    elif options.path:
        scope = path_scope(project, options.path, options.cwd)
    else:
        scope = Scope("changes" if options.changes else "store")
    ids = _failed_ids(project) if options.failed else None
    if not chosen and any(name.startswith("changes/") for name in (*options.case, *(ids or ()))):
        scope = Scope("changes")
    holdout = options.holdout or (False if options.no_holdout else None)
    return msgspec.structs.replace(
        scope, holdout=holdout, cases=list(options.case), tags=options.tags, ids=ids
    )


def _failed_ids(project: Project) -> list[str]:
    from ratchet_tasks.store.history import report_of

    report = report_of(project, "latest")
    troubled = {error.subject for error in report.errors}
    troubled |= {case.id for case in report.cases if case.reason == NOT_REACHED}
    ids = [case.id for case in report.cases if case.verdict == "fail" or case.id in troubled]
    if not ids:
        raise Refusal(f"--failed: no case failed or had an error in the latest run, {report.run_id}.")
    return ids
