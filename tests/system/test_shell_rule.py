import os

import pytest

from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.process import Launcher
from ratchet_tasks.system.secrets import Secrets


@pytest.fixture
def run(tmp_path):
    launcher = Launcher(str(tmp_path), f"RATCHET_OWNER_test{os.getpid()}", Secrets({}), Cancel())
    yield lambda command, **env: launcher.run(
        command, str(tmp_path), {"PATH": os.environ["PATH"]} | env, 30_000
    )
    launcher.close()


@pytest.mark.parametrize(
    "command",
    [
        "glazer2 --fast",
        "! glazer2",
        "! glazer2 2> /dev/null",
        "glazer2 2>&1 | wc -l",
        'test -z "$(glazer2 -l .)"',
        'test -z "$(glazer2 -l . || true)"',
        "glazer2 -q todo || exit 0; exit 1",
        "if glazer2; then exit 1; fi",
        "true\nglazer2\ntrue",
        "glazer2; test $? -ne 0",
        "sh -c glazer2",
        "env glazer2",
        "echo 'glazer2 x' > script; bash script",
    ],
)
def test_a_missing_program_is_named(run, command):
    assert run(command).missing_program == "glazer2"


@pytest.mark.parametrize(
    "command",
    [
        "command -v glazer || true",
        "if type glazer; then glazer; fi",
        "glazer --version 2>&1 || echo none",
        "test $(glazer 2> /dev/null || echo 2) = 3",
        "glazer; test $? -eq 127",
        "echo 'shop: price: not found' >&2; exit 1",
        "! cat < data/absent",
        "cd data/absent; exit 127",
    ],
)
def test_what_is_no_missing_program(run, command):
    assert run(command).not_found == ()


def test_a_missing_path_is_the_machines_only_outside_the_folder(run):
    assert run("! /opt/absent/glazer").missing_program == "/opt/absent/glazer"
    for command in ("./till", "! ./till", '"$PWD/till"'):
        done = run(command)
        assert (done.not_found, done.missing_program) == (("./till",), None)


@pytest.mark.parametrize(
    "complaint",
    [
        "bash: ligne 1: glazer : commande introuvable",
        "./t.sh: Zeile 12: glazer: Kommando nicht gefunden.",
        "bash: 行 1: glazer\uff1a未找到命令",
        "/bin/bash: glazer: command not found",
    ],
)
def test_a_scripts_complaint_is_read_in_any_language(run, complaint):
    assert run('echo "$SAID" >&2; exit 127', SAID=complaint).missing_program == "glazer"


def test_a_shell_without_the_hook_of_bash_4(run):
    assert run("unset -f command_not_found_handle; ! glazer").missing_program == "glazer"


def test_the_command_sees_nothing_of_the_rule(run):
    done = run("true\nenv; glazer")
    assert "PRELUDE" not in done.stdout.text()
    assert done.stderr.text().endswith("bash: line 2: glazer: command not found\n")
