import os
import shutil
import subprocess

import pytest

from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.launcher import Launcher
from ratchet_tasks.system.secrets import Secrets
from ratchet_tasks.system.shell import lost_negation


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
        "! sh -c glazer2",
        "! echo a | xargs glazer2 | tee log",
        "env glazer2",
        "! timeout 9 glazer2",
        "! python3 -m glazer2 src",
        "printf 'all:\\n\\tglazer2 x\\n' > Makefile; make",
        "echo 'note: cache: cold' >&2; sh -c glazer2",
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
        "if ! glazer --version; then echo none; fi",
        "echo 'shop: price: not found' >&2; exit 1",
        "! cat < data/absent",
        "f=data/absent; cat < $f; true",
        "cd data/absent; exit 127",
    ],
)
def test_what_is_no_missing_program(run, command):
    assert run(command).not_found == ()


def test_a_missing_path_is_the_machines_only_outside_the_folder(run):
    assert run("! /opt/absent/glazer").missing_program == "/opt/absent/glazer"
    assert run('! "$TOOL" -q', TOOL="/opt/absent/glazer").missing_program == "/opt/absent/glazer"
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
    for command in ("glazer | wc -l", "! glazer 2> /dev/null"):
        assert run(f"unset -f command_not_found_handle; {command}").missing_program == "glazer"


@pytest.mark.parametrize("before", ["", "cd . && ", "true; ", "true\n"])
def test_the_rule_starts_no_process_that_plain_bash_would_not(run, before):
    command = f"{before}sh -c 'echo $PPID'"
    plain = subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout
    assert (int(run(command).stdout.text()) == os.getpid()) == (int(plain) == os.getpid())


def test_the_command_sees_nothing_of_the_rule(run):
    done = run("true\nenv; glazer")
    assert "PRELUDE" not in done.stdout.text()
    assert done.stderr.text().endswith("bash: line 2: glazer: command not found\n")


def test_a_sourced_file_has_its_own_fallbacks(run, tmp_path):
    (tmp_path / "env.sh").write_text("glazer 2> /dev/null || true\n")
    assert run(". ./env.sh; true").not_found == ()


@pytest.mark.parametrize("before", ["", "cd . && ", "true; ", "true\n"])
def test_setsid_waits_for_its_program(run, before):
    assert run(f"{before}setsid sh -c 'sleep .1; env | grep -i ^_ratchet || exit 3'").code == 3


@pytest.mark.parametrize("share", ["export -f step", "declare -fx step", "set -a; step() { false | cat; }"])
def test_a_function_keeps_the_rule_in_another_shell(run, share):
    assert run(f"step() {{ false | cat; }}\n{share}\nbash -c step").code == 1


def test_a_search_for_a_process_does_not_find_the_command_itself(run):
    assert run(f"! pgrep -f glazer-{os.getpid()}-absent").code == 0


@pytest.mark.parametrize("name", ["SEGV", "USR1", "ALRM"])
@pytest.mark.parametrize("after", ["", "; exit"])
def test_a_program_that_a_signal_kills_is_cut_short(run, name, after):
    assert run(f"sh -c 'kill -{name} $$'{after}").cut_short


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("(exit 3)\ntrue", 3),
        ("sh -c 'exit 3' && true # build, then test\necho done", 3),
        ("cd absent &&\n  true\ncd ..", 1),
        ("test -e absent && grep -q a absent\ntrue", 1),
        ("true && false | tee log && cat <<END\na\nEND\ntrue", 1),
        ('for n in 3 0; do\n  sh -c "exit $n" && echo ok\ndone', 3),
        ("# first\n(exit 3);\n\ntrue\n", 3),
        ("for n in 3 0; do\n  (exit $n)\ndone", 3),
        ("cat <<'END'\n$?\nEND\n(exit 3)\necho '$?' # $?", 3),
        ("(exit 3) 2>&1 | tee log", 3),
        ("(exit 3) | tee log | tail -n 1 | /bin/cat # all of it", 3),
        ("(exit 3) |\n  LC_ALL=C tee log", 3),
        ("true | tee absent/log", 1),
        ("echo a | grep b | tee log", 1),
        ("(exit 3) | tee log && true", 3),
        ("true && { (exit 3); } | cat", 3),
        ("text=$( (exit 3) | tail -1)", 3),
        ("sh <<END | tee log\nexit 3\nEND", 3),
        ("case a in (a|b) (exit 3) | cat;; esac", 3),
        ("step() { (exit 3) | cat; }; step", 3),
        ("if (exit 3) | cat; then exit 1; else exit 4; fi", 4),
        ("! (exit 3) | tee log", 0),
        ("false | wc -l\n(exit 3) | tee log\ntrue", 3),
        ("set -o pipefail; (exit 3) | wc -l | tee log", 3),
        ("echo a | while read -r _; do exit 3; done\ntrue", 3),
        ("[[ -e absent ]]\ntrue", 1),
        ("false || (exit 3)\ntrue", 3),
    ],
)
def test_a_failed_step_shows(run, command, status):
    assert run(command).code == status


@pytest.mark.parametrize(
    "command, env",
    [
        ("sh -c 'exit 3' > out", {}),
        ("cat < absent", {}),
        ("python3 -c 'import os; os.setsid()' > out", {}),
        ("cat absent 2> out", {}),
        ("echo --version > /dev/stdout", {}),
        ("time cat /dev/null 2> /dev/null", {"TIMEFORMAT": "timed"}),
        ("glazer2 > out", {}),
        ("cat > /dev/stdout", {"BASH_FUNC_cat%%": "() { echo function; }"}),
    ],
)
def test_a_simple_command_with_a_redirection_runs_as_in_plain_bash(run, tmp_path, command, env):
    argv, variables = [shutil.which("bash"), "-c", command], {"PATH": os.environ["PATH"]} | env
    plain = subprocess.run(argv, cwd=tmp_path, env=variables, input=b"", capture_output=True)
    done = run(command, **env)
    assert (done.code, done.stdout.read(), done.stderr.read()) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )


@pytest.mark.parametrize(
    "command",
    [
        "false; true",
        "# nothing; yet",
        "true & wait; ! false && ! (( 0 )) && ! [[ a = b ]] && ! grep b <<END\na\nEND",
        "# a note\nfalse; true\n",
        "false; echo 'a\nb' \\\n c &&\n true",
        'false\ntest "$?" = 1',
        "false | tee log\ntest ${PIPESTATUS[0]} = 1",
        "false | tee log; test $? = 0",
        "cat absent 2>&1 | grep absent",
        "cat absent 2>&1 | tee log | grep absent",
        "cat absent 2>&1 | grep absent | tee log",
        "seq 999999 | head -n 1 | tee log\ntrue | cat",
        "seq 999999 | cat /dev/null",
        "false | wc -l || false | cat",
        "test -e absent && false\ntrue",
        "[[ -e absent ]] && rm absent\ncommand -v glazer && glazer\n(( 0 )) && echo a\ntrue",
        'for n in 1 0; do\n  sh -c "exit $n" && break\ndone',
        "ls absent && { echo present; exit 1; }\nls absent && echo present && exit 1\ntrue",
        "false && true || true\nif false && true; then echo a; fi\nfalse && true &\nwait",
        "set +e\nfalse && true\ntrue",
        "step() { true && echo a | cat; }\nexport -f step\nbash -c step",
        "set +e\nfalse\ntrue",
        "false | cat &\nwait $!",
        "echo 'false | tee log' \"a | cat\" a\\|cat; [[ cat =~ a|cat ]]; echo $((1 | 2)) ${x:-a | cat}",
        "cat <<-END\n\tfalse | tee log\n\tEND\nlist=(a\nb); echo ${list[1]}",
    ],
)
def test_what_runs_as_in_plain_bash(run, tmp_path, command):
    plain = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    done = run(command)
    assert (done.code, done.stdout.text()) == (0, plain.stdout)


def test_a_syntax_error_is_left_to_bash(run):
    assert "syntax error" in run("if true | tee log\n)").stderr.text()


@pytest.mark.parametrize(
    ("command", "is_lost"),
    [
        ("! grep a f\ntrue", True),
        ("! grep a f; ! grep b f", True),
        ("true && ! grep a f # none\ntrue", True),
        ("for f in *; do ! grep a f; done", True),
        ("if true; then ! grep a f; fi\ntrue", True),
        ("true\n! grep a f\n# the end\n", False),
        ("! grep a f || exit 1\ntrue", False),
        ("! grep a f &&\n! grep b f", False),
        ("if ! grep a f; then exit 1; fi\nwhile ! true; do :; done\ntrue", False),
        ("if true; then ! grep a f; fi", False),
        ("(! grep a f)\nnone() { ! grep a f; }\nnone\ntrue", False),
        ("[ ! -e f ]\nfind . ! -name a\ncat <<END\n! grep a f\nEND\ntrue", False),
        ("! grep a f\ntest $? = 0", False),
    ],
)
def test_a_negation_that_bash_would_not_stop_for(command, is_lost):
    assert lost_negation(command) == ("! grep a f" if is_lost else None)
