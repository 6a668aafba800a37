"""`ratchet init`."""

import os
from argparse import Namespace
from pathlib import Path

from ratchet_tasks.system.console import OUT, show

IMPORT_LINE = "from ratchet_tasks import DOIT_CONFIG, task_eval  # noqa: F401\n"
_STARTER = {
    ".ratchet/features/greeting.feature": """\
Feature: Greeting

  Scenario: Greets by name
    When I run the greeter with "Ada"
    Then it prints "Hello, Ada!"

  Scenario: Needs a name
    When I run the greeter with no name
    Then it exits with status 2
""",
    ".ratchet/evals/specs/greeting.yaml": """\
# Each key is a case id, which `ratchet eval set` lists. A check runs in a throwaway copy of its fixture.
# To judge your project's own files, put `include: [src]` in place of `fixture`.
features/greeting#greets-by-name:
  fixture: greeter
  kind: deterministic
  check:
    run: sh greet.sh Ada
    pass: Hello, Ada!

features/greeting#needs-a-name:
  fixture: greeter
  kind: deterministic
  check:
    run: sh greet.sh; test $? -eq 2
""",
    ".ratchet/evals/fixtures/greeter/greet.sh": """\
[ -n "$1" ] || { echo "Whom should I greet?" >&2; exit 2; }
echo "Hello, $1!"
""",
}


def init(arguments: Namespace) -> int:
    root = Path.cwd()
    has_suite = any((root / ".ratchet/features").rglob("*.feature")) or any(map(os.path.lexists, _STARTER))
    lines = ["kept     .ratchet/, which already has a suite"] if has_suite else []
    for name, text in ({} if has_suite else _STARTER).items():
        _create(root / name, text)
        lines.append(f"created  {name}")
    if os.path.lexists(dodo := root / "dodo.py"):
        imports = b"ratchet_tasks" in dodo.read_bytes()
        lines.append(
            "kept     dodo.py" + ("" if imports else f"; for `doit eval`, add: {IMPORT_LINE.strip()}")
        )
    else:
        _create(dodo, IMPORT_LINE)
        lines.append("created  dodo.py")
    if arguments.ci:
        from ratchet_tasks.cli.github import write_workflow

        lines.append(write_workflow(root))
    show(OUT, "\n".join([*lines, "", "Next: ratchet eval run", ""]))
    return 0


def _create(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "x", encoding="utf-8") as stream:
        stream.write(text)
