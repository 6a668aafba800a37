import re
import shutil
import sys

import pytest
from support import REPOSITORY, command

from ratchet_tasks import __version__
from ratchet_tasks.cli.commands import EVAL, TOP

COMMANDS = {f"eval {name}": entry for name, entry in EVAL.items()} | TOP


def test_version(box):
    assert box.call("ratchet", "--version").stdout == f"ratchet {__version__}\n"


@pytest.mark.parametrize("name", ["", "eval", "eval run", "eval report", "aggregate"])
def test_help_has_examples(box, name):
    shown = box.call("ratchet", *name.split(), "--help")
    assert shown.status == 0
    assert f"examples:\n  ratchet {name if name in COMMANDS else 'init'}" in shown.stdout


def test_the_manual_names_every_command_and_flag():
    manual = (REPOSITORY / "docs/commands.md").read_text()
    flags = {f"--{flag.long}" for entry in COMMANDS.values() for flag in entry.flags}
    flags |= {name for entry in COMMANDS.values() for name in entry.arguments if name.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]+", manual)) == flags | {"--help", "--version"}
    assert [name for name in COMMANDS if f"`ratchet {name}" not in manual] == []


@pytest.mark.parametrize("words", ["--help", "eval report latest"])
def test_commands_that_judge_nothing_import_neither_doit_nor_gherkin(box, words):
    box.cases(a=command("true"))
    box.promote()
    traced = box.call(sys.executable, "-X", "importtime", "-m", "ratchet_tasks", *words.split())
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in traced.stderr.splitlines()}
    assert (traced.status, imported & {"ratchet_tasks", "doit", "gherkin"}) == (0, {"ratchet_tasks"})


REFUSALS = {
    "": "the following arguments are required: COMMAND. See `ratchet eval --help`.",
    "run --forzen": "Unknown argument '--forzen'. Did you mean '--frozen'? See `ratchet eval run --help`.",
    "run --path a --path b": "--path is given twice, and takes one value. See `ratchet eval run --help`.",
    "run --baseline-ref=": "--baseline-ref was given an empty value.",
    "run --baseline-ref main": "--baseline-ref: git knows no commit 'main'. Fetch it first.",
    "run --changes --path till.feature": "--changes and --path exclude each other. Give one.",
    "set --holdout --no-holdout": "--holdout and --no-holdout exclude each other. Give one.",
    "run --change tips": "--change: 'tips' is no active change in .ratchet/changes/. Active changes: none.",
    "run --path ../evals": "--path: '../evals' is no .feature file, or folder of them, "
    "in .ratchet/features/.",
    "run --holdout": "No case is in scope in .ratchet/features. Write a Scenario, or widen the flags.",
    "run --case * --case features/till#b": "No case matches 'features/till#b'. "
    "Did you mean 'features/till#a'?",
    "run --tags wip": "--tags: 'wip' is no tag. Write it like '@fast and not @wip'.",
    "run --gate web": "--gate: unknown contributor 'web'. "
    "Valid ids: deterministic, llm-judge, invariants, regression.",
    "run -j 0": "--jobs: '0' is not a whole number from 1 to 1024.",
    "report": "Name one run, as in `ratchet eval report --run latest`.",
    "runs --case a --case b": "--case is given twice, and takes one value. See `ratchet eval runs --help`.",
    "runs --limit -1": "--limit can't be negative.",
    "prune --keep -1": "--keep can't be negative.",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_bad_call_judges_and_stores_nothing(box, words):
    box.cases(a=command("echo ran > $OUT/ran"))
    assert box.eval(*words.split()).refusal == REFUSALS[words]
    assert (box.lines("ran"), box.run_files()) == ([], [])


def test_init_drops_no_hook_in_silence(box):
    assert "given twice" in box.call("ratchet", "init", "--hook", "claude", "--hook", "codex").refusal


def test_the_project_is_found_from_a_subfolder_and_needed(box):
    box.cases(a=command("true"))
    inner = box.write("src/deep/file", "").parent
    assert box.run(cwd=inner).status == 0
    shutil.rmtree(box.root / ".ratchet")
    assert (
        box.run(cwd=inner).refusal == f"No .ratchet/ folder in {inner} or above it. `ratchet init` makes one."
    )
