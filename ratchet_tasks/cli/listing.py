"""`eval set` and `eval bind`: the cases in scope, and what they are bound to."""

import os
from argparse import Namespace

import msgspec

from ratchet_tasks.cli.common import answer, options_of
from ratchet_tasks.session.selection import resolve_scope
from ratchet_tasks.suite.case import Case
from ratchet_tasks.suite.project import Project
from ratchet_tasks.suite.suite import Suite, orphan_warning
from ratchet_tasks.system.console import ERR, OUT, show
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.text import count, plain
from ratchet_tasks.verdict.run import Step
from ratchet_tasks.verdict.scope import HOLDOUT_TAG, Scope


class _Listed(msgspec.Struct):
    id: str
    feature: str
    scenario: str
    source: str
    line: int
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
    mask, listed = Secrets(os.environ).mask, []
    for case in cases:
        entry = suite.specs.lookup(case.id)
        kind = entry.binding.kind if entry and entry.binding else "unbound"
        steps = [Step(step.keyword, mask(step.text)) for step in case.steps]
        words = (case.id, mask(case.feature), mask(case.scenario), case.source)
        listed.append(_Listed(*words, case.line, steps, case.tags, kind, HOLDOUT_TAG in case.tags))
    warnings = list(map(mask, [*suite.specs.warnings(), *map(orphan_warning, suite.orphans(cases))]))
    suite.remember()
    lines = []
    if not arguments.json:
        show(ERR, plain("".join(f"warning: {warning}\n" for warning in warnings)))
        lines = [f"{f'[{c.binding}]':<16}{c.id}{' [holdout]' if c.holdout else ''}" for c in listed]
        lines.append(f"{count(len(listed), 'case')}, {sum(c.binding != 'unbound' for c in listed)} bound")
    answer(
        arguments,
        {"scope": scope, "count": len(listed), "cases": listed, "warnings": warnings},
        "\n".join(lines),
    )
    return 0


def bind(arguments: Namespace) -> int:
    suite, _, cases = _in_scope(arguments)
    folder = suite.project.fixtures
    fixtures = sorted(entry.name for entry in folder.iterdir() if entry.is_dir()) if folder.is_dir() else []
    source = f"fixture: {_quoted(fixtures[0])}" if fixtures else 'include: ["."]'
    unbound = [case for case in cases if suite.specs.lookup(case.id) is None]
    for case in unbound:
        comment = "".join(f"  # {plain(f'{step.keyword} {step.text}')}\n" for step in case.steps)
        body = f"  {source}\n  kind: deterministic\n  check:\n    run: echo 'Not written yet.'; false\n"
        # YAML ends a line, and so a comment, at these two characters too.
        show(OUT, f"{_quoted(case.id)}:\n{comment}{body}\n".replace("\u2028", " ").replace("\u2029", " "))
    if not unbound:
        show(ERR, "Every case in scope has a binding.\n")
    return 0


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
