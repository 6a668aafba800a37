"""Ways in which a setup reads more than its key covers, and must not be reused."""

import os
import sys

import pytest
from support import command

GENERATES = command("grep good made", setup="generate")


def put_on_path(box, folder):
    box.env["PATH"] = f"{folder}{os.pathsep}{box.env['PATH']}"


def reasons(box):
    return [setup.get("reason", "") for setup in box.run().json["setups"]]


def assert_follows_the_live_file(box, file, text):
    assert box.run().verdicts == {"a": "pass"}
    box.write(file, text)
    assert box.run().verdicts == {"a": "fail"}


def test_a_program_of_the_project(box):
    box.write("tools/generate", '#!/bin/sh\ncp "$(dirname "$0")/template" made\n').chmod(0o755)
    box.write("tools/template", "good")
    put_on_path(box, box.root / "tools")
    box.cases(a=GENERATES)
    assert_follows_the_live_file(box, "tools/template", "bad")
    assert reasons(box) == ["it runs every time: generate runs code of the live project"]


@pytest.fixture(params=["inside", "outside"])
def venv(box, request):
    """An active environment with the project installed as editable."""
    folder = box.root / ".venv" if request.param == "inside" else box.out / "venv"
    box.call(sys.executable, "-m", "venv", "--without-pip", folder)
    (next(folder.glob("lib/*/site-packages")) / "live.pth").write_text(str(box.root / "src"))
    box.write("src/maker.py", "main = lambda: None; open('made', 'w').write('good')")
    box.write(folder / "bin/generate", f"#!{folder}/bin/python\nfrom maker import main\n").chmod(0o755)
    put_on_path(box, folder / "bin")
    return folder


@pytest.mark.parametrize("setup", ["generate", "python -m maker"])
def test_an_editable_install(box, venv, setup):
    box.cases(a=GENERATES | {"setup": setup})
    assert_follows_the_live_file(box, "src/maker.py", "main = lambda: None; open('made', 'w').write('worse')")


def test_an_active_venv_alone_is_not_the_live_project(box, venv):
    box.cases(a=command("true", setup='PATH="$PWD/bin:$PATH" python -m venv --without-pip own'))
    assert [reasons(box), reasons(box)] == [["it is not in the cache"], [""]]


def test_a_neighbour_in_a_monorepo(box, tmp_path):
    box.call("git", "init", "--quiet", tmp_path)
    box.write(tmp_path / "lib/made", "good")
    box.env["WORKSPACE"] = str(tmp_path)
    box.cases(a=GENERATES | {"setup": 'cp "$WORKSPACE/lib/made" .'})
    assert_follows_the_live_file(box, tmp_path / "lib/made", "bad")


@pytest.mark.parametrize("keys", [{}, {"setup": "./install"}], ids=["check", "setup"])
def test_a_script_that_spells_the_fixtures_path_works_on_its_copy(box, keys):
    box.write(box.fixture / "install", f"#!/bin/sh\necho new > '{box.fixture}/installed'\n").chmod(0o755)
    box.cases(a=command("./install && grep new installed", **keys))
    assert box.run().verdicts == {"a": "pass"}
    assert not (box.fixture / "installed").exists()


def test_rewriting_that_path_is_no_change_by_the_setup(box):
    box.write(box.fixture / "where", str(box.fixture))
    box.cases(a=command("true", setup="touch $OUT/elsewhere"))
    assert reasons(box) == ["it runs every time: it changes nothing in its tree"]


def test_a_setup_that_found_its_server_running_is_not_kept(box):
    box.program("serve", "kill -0 $(cat $OUT/pid) 2> /dev/null || { sleep 600 & echo $! > $OUT/pid; }")
    box.cases(**{name: command("kill -0 $(cat $OUT/pid)", setup=f"serve; touch {name}") for name in "ab"})
    assert box.run("-j1").status == 0
    assert [box.run("--case", f"*#{name}").status for name in "ab"] == [0, 0]


def test_a_setups_socket_is_reachable_from_each_copy(box):
    listen = "import socket, time; s = socket.socket(1); s.bind('db'); s.listen(); time.sleep(600)"
    setup = f'python -c "{listen}" & until test -S db; do sleep 0.02; done'
    box.cases(a=command("python -c \"import socket; socket.socket(1).connect('db')\"", setup=setup))
    assert box.run().verdicts == {"a": "pass"}


def test_git_sees_the_same_tree_whether_the_setup_was_built_or_reused(box):
    setup = "git init -q . && git add -A && git -c user.name=T -c user.email=t@example.invalid commit -qm x"
    box.cases(a=command("git diff-index --quiet HEAD; echo $? >> $OUT/seen", setup=setup))
    assert (box.run().status, box.run().status) == (0, 0)
    assert len(set(box.lines("seen"))) == 1


def test_an_encoded_secret_keeps_a_tree_out_of_the_cache(box):
    box.env["DB_PASS"] = "p@ss/word#12"
    box.cases(a=command("true", setup="echo p%40ss%2Fword%2312 > settings"))
    assert reasons(box) == ["it runs every time: its tree holds a secret from $DB_PASS"]


def test_bytecode_in_the_fixture_does_not_turn_an_outage_into_a_regression(box):
    stray = box.write(box.fixture / "__pycache__/left.pyc", "x")
    box.cases(a=command("true", setup="test ! -e $OUT/outage && touch built"))
    box.promote()
    stray.unlink()
    (box.out / "outage").touch()
    assert (box.run().status, box.report().json["regressions"]) == (3, [])


def test_an_untraceable_daemon_ends_with_its_case_while_a_setup_lingers(box):
    daemon = "(cd /; env -i $(command -v setsid) sleep 600 & echo $! > $OUT/first); sleep 0.3"
    serving = {"setup": "sleep 600 &"}
    box.cases(a=command(daemon, **serving), b=command("! kill -0 $(cat $OUT/first)", **serving))
    assert box.run("-j1").verdicts == {"a": "pass", "b": "pass"}
