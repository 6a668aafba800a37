"""`eval set` and `eval bind`: the cases in scope, and what they are bound to."""

from argparse import Namespace
from collections.abc import Callable

import msgspec

from ratchet_tasks.cli.common import answer, options_of
from ratchet_tasks.plan.cases import Planned, plan_case, warnings_of
from ratchet_tasks.run.selection import resolve_scope
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.specs import Entry
from ratchet_tasks.suite.suite import Suite
from ratchet_tasks.system.console import ERR, OUT, show
from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.case_id import id_of_test
from ratchet_tasks.verdict.run import CONTRIBUTORS, Step
from ratchet_tasks.verdict.scope import HOLDOUT_TAG, Scope


class _Listed(msgspec.Struct):
    """A case as `eval set` prints it."""

    id: str
    feature: str
    scenario: str
    source: str
    line: int | None
    steps: list[Step]
    tags: list[str]
    binding: str
    holdout: bool


def _in_scope(arguments: Namespace) -> tuple[Suite, Scope, list[Case]]:
    suite = Suite(Project.find())
    scope = resolve_scope(suite.project, options_of(arguments))
    return suite, scope, suite.cases(scope)


def list_cases(arguments: Namespace) -> int:
    suite, scope, cases = _in_scope(arguments)
    if any(binding.include or binding.setup_include for binding in suite.specs.bindings()):
        from ratchet_tasks.trees.includes import Includes

        suite.specs.reject(Includes(suite.project).fault)
    planned = [plan_case(case, suite.specs, None, list(CONTRIBUTORS)) for case in cases]
    orphans = suite.orphans(cases)
    suite.remember()
    mask = suite.project.secrets.mask
    warnings = list(map(mask, warnings_of(suite.specs, planned, orphans)))
    listed = [_listed(item, mask) for item in planned]
    for name, entry in suite.specs.runners.items():
        tests = _last_seen(suite, entry)
        covers = scope.matcher()
        listed += [test for test in tests if covers(test.id, test.tags)]
        if not tests and entry.binding:
            warnings.append(f"The runner '{name}' has not run here yet. `ratchet eval run` finds its tests.")
    listed.sort(key=lambda case: case.id)
    if not arguments.json:
        show(ERR, plain("".join(f"warning: {warning}\n" for warning in warnings)))
    document = {"scope": scope, "count": len(listed), "cases": listed, "warnings": warnings}
    answer(arguments, document, "" if arguments.json else _as_text(listed))
    return 0


def _listed(item: Planned, mask: Callable[[str], str]) -> _Listed:
    case = item.case.masked(mask)
    return _Listed(
        id=case.id,
        feature=case.feature,
        scenario=case.scenario,
        source=case.source,
        line=case.line,
        steps=case.steps,
        tags=case.tags,
        binding=item.binding.kind if item.binding else "unbound",
        holdout=HOLDOUT_TAG in case.tags,
    )


def _last_seen(suite: Suite, runner: Entry) -> list[_Listed]:
    from ratchet_tasks.run.runner_history import RunnerHistory

    return [
        _Listed(
            id=id_of_test(runner.key, test.file, test.name),
            feature=test.feature or test.file,
            scenario=test.name,
            source=test.file,
            line=test.line,
            steps=test.steps,
            tags=test.tags,
            binding="runner",
            holdout=HOLDOUT_TAG in test.tags,
        )
        for test in RunnerHistory(suite.cache, runner.key, runner.binding_hash).last_seen()
    ]


def _as_text(listed: list[_Listed]) -> str:
    lines = [f"{f'[{case.binding}]':<16}{case.id}{' [holdout]' * case.holdout}" for case in listed]
    bound = sum(case.binding != "unbound" for case in listed)
    return "\n".join([*lines, f"{count(len(listed), 'case')}, {bound} bound"])


def bind(arguments: Namespace) -> int:
    import yaml

    suite, _, cases = _in_scope(arguments)
    if suite.specs.unreadable:
        # Its cases only look unbound, and a starter would replace their real bindings.
        raise Refusal("\n".join(fault for _, fault in suite.specs.unreadable))
    fixtures = sorted(folder.name for folder in suite.project.fixtures.glob("[!.]*") if folder.is_dir())
    source = {"fixture": fixtures[0]} if fixtures else {"include": ["."]}
    starter = {**source, "kind": "deterministic", "check": {"run": "echo Not written yet.; false"}}
    mask = suite.project.secrets.mask
    unbound = [case for case in cases if suite.specs.lookup(case.id) is None]
    for case in unbound:
        steps = plain(mask("\n".join(f"{step.keyword} {step.text}" for step in case.steps)))
        comment = "".join(f"# {line}\n" for line in steps.splitlines())
        # The empty line keeps this apart from a file that doesn't end in a newline.
        show(OUT, f"\n{comment}{yaml.safe_dump({case.id: starter}, allow_unicode=True, sort_keys=False)}")
    if not unbound:
        show(ERR, "Every case in scope has a binding.\n")
    return 0
