import subprocess

from support import command, is_running


def shell(box, case, typed):
    return box.finish(box.start("ratchet", "eval", "shell", case, stdin=subprocess.PIPE), typed=typed)


def test_the_shell_stands_in_the_set_up_copy_with_the_cases_variables(box):
    box.write("src/live.txt", "live\n")
    box.cases(pay=command("./till", setup="cp price.txt built", include=["src"]))
    opened = shell(box, "*#pay", 'cat built src/live.txt; echo "$RATCHET_CASE_ID"; rm price.txt; exit 7\n')
    assert (opened.status, opened.stdout) == (7, "42\nlive\nfeatures/till#pay\n")
    assert "Its check: ./till" in opened.stderr
    assert (box.fixture / "price.txt").exists()
    assert (box.run_files(), list(box.temp.iterdir())) == ([], [])


def test_what_the_shell_started_ends_with_it(box):
    box.cases(pay=command("true"))
    opened = shell(box, "features/till#pay", "sleep 600 > /dev/null 2>&1 & echo $!\n")
    assert not is_running(opened.stdout)


def test_a_failed_setup_is_shown(box):
    box.cases(pay=command("true", setup="echo no such package >&2; exit 4"))
    opened = shell(box, "features/till#pay", "")
    assert opened.status == 1
    assert opened.stderr.endswith("The setup failed: exit 4\nstderr:\nno such package\n")


def test_it_takes_exactly_one_bound_case(box):
    box.cases(pay=command("true"), refund=None)
    assert shell(box, "features/*", "").refusal == (
        "'features/*' matches features/till#pay, features/till#refund. Name one."
    )
    assert "has no working copy" in shell(box, "features/till#refund", "").refusal
    assert "Did you mean 'features/till#pay'?" in shell(box, "features/till#pya", "").refusal
