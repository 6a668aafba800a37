"""A mutant's copy has all of the project, runs its own code, and leads nowhere back."""

import os
import sys

import pytest
from support import command


def state(root):
    """Of every entry but ratchet's own output."""
    entries = [p for p in root.rglob("*") if not p.is_relative_to(root / ".ratchet/evals")]
    return {p: (p.lstat().st_ctime_ns, p.is_file() and p.read_bytes()) for p in entries}


@pytest.mark.parametrize("with_git", [True, False], ids=["git", "no-git"])
def test_the_copy_is_the_tree_as_it_stands_and_the_live_one_is_untouched(box, with_git):
    box.env["GIT_CEILING_DIRECTORIES"] = str(box.root.parent)
    box.write("app.txt", "right\n")
    box.write(".gitignore", ".env\n")
    box.write("edited.txt", "committed\n")
    if with_git:
        box.commit()
    box.write("edited.txt", "uncommitted\n")
    box.write("draft.txt", "untracked\n")
    box.write(".env", "ignored\n")
    (box.root / "shortcut").symlink_to(box.root / "app.txt")
    (box.root / "shared").symlink_to(box.out / "shared")
    (box.out / "shared").write_text("outside\n")
    agent = "echo wrong $$ > shortcut; echo lost > shared; rm .env; git reset --hard; git clean -fdx; true"
    test = "(cat edited.txt draft.txt .env; ls -d .ratchet/*/runs) > $OUT/seen; grep right app.txt"
    box.settings(agent={"command": agent})
    box.manifest({"id": "m", "active": True, "kind": "mutation", "test": test, "budget": 2, "threshold": 2})
    before = state(box.root)
    assert box.run().status == 0
    assert state(box.root) == before
    assert (box.lines("seen"), box.lines("shared")) == (["uncommitted", "untracked", "ignored"], ["outside"])
    assert list(box.temp.iterdir()) == []


def test_the_live_path_in_a_command_a_variable_or_a_script_becomes_the_copys(box, mutate):
    box.env["APP"] = f"{box.root}/app.txt"
    box.write("seed.sh", 'echo "wrong $1" > "$(dirname "$0")/app.txt"\n')
    box.write("test.sh", f"grep right {box.root}/app.txt\n")
    test = f"grep right $APP || bash test.sh || grep right {box.root}/app.txt"
    assert mutate(f"bash {box.root}/seed.sh $N", test)["status"] == "pass"
    assert (box.root / "app.txt").read_text() == "right\n"


def test_a_file_that_names_the_live_path_is_mutated_like_any_other(box, mutate):
    box.write("app.txt", f"right\n{box.root}\n")
    outcome = mutate("sed -i.bak 1s/right/wrong/ app.txt", 'grep -x "$PWD" app.txt', budget=1, threshold=1)
    assert outcome["measure"] == "mutation: 0 of 1 killed (threshold 1)"
    assert (outcome["artifacts"][0]["before"], outcome["artifacts"][0]["after"]) == ("right", "wrong")


def test_a_git_hooks_variables_do_not_tie_the_copy_to_the_repository(box, mutate):
    box.commit()
    box.env |= {"GIT_DIR": str(box.root / ".git"), "GIT_WORK_TREE": str(box.root)}
    assert mutate("! git rev-parse HEAD && echo wrong $N > app.txt")["status"] == "pass"


@pytest.mark.parametrize("checkout", ["plain", "worktree", "shallow", "monorepo"])
def test_a_test_may_use_git_and_cannot_write_to_the_users_repository(box, mutate, checkout):
    base = box.root.parent
    (base / ".gitignore").write_text("/*\n!/project\n")
    top = base if checkout == "monorepo" else box.root
    box.git("init", "--quiet", str(top))
    for message in ("first", "second"):
        box.git("add", "--all")
        box.git("commit", "--quiet", "--allow-empty", f"--message={message}")
    box.git("tag", "v1")
    if checkout in ("worktree", "shallow"):
        box.git(
            *{
                "worktree": ("worktree", "add", "../other"),
                "shallow": ("clone", "--depth=1", box.root.as_uri(), "../other"),
            }[checkout]
        )
        box.root = base / "other"
    test = """test $(git describe --tags) = v1 && git ls-files | grep -x app.txt
      git add --all
      git -c user.name=A -c user.email=a@example.invalid commit --allow-empty -m new
      git tag v2; git push origin --tags || git gc --prune=now --quiet
      grep right app.txt"""
    before = state(top / ".git") | state(box.root / ".git")
    outcome = mutate(test=test)
    assert outcome["measure"] == "mutation: 2 of 2 killed (threshold 2)", outcome["evidence"]
    assert state(top / ".git") | state(box.root / ".git") == before


def test_a_mutated_program_stays_executable(box, mutate):
    box.write("run.sh", "#!/bin/sh\nexit 0\n").chmod(0o755)
    assert mutate("echo : $N >> run.sh", "./run.sh")["measure"] == "mutation: 0 of 2 killed (threshold 2)"


def test_the_users_own_sitecustomize_still_runs(box, mutate):
    box.write("tools/sitecustomize.py", "import builtins\nbuiltins.CUSTOMIZED = True\n")
    box.env["PYTHONPATH"] = str(box.root / "tools")
    assert mutate(test="python -c CUSTOMIZED && grep right app.txt")["status"] == "pass"


PYPROJECT = """\
[build-system]
requires = ["setuptools>=70"]
build-backend = "setuptools.build_meta"
[project]
name = "{name}"
version = "1"
{rest}
"""
# setuptools installs a src layout as a line in a .pth file, and a renamed folder as an import finder.
LAYOUTS = {
    "plain": ("src/plain", '[project.scripts]\ncheck-plain = "plain:check"'),
    "mapped": ("lib", '[tool.setuptools]\npackages = ["mapped"]\npackage-dir = {mapped = "lib"}'),
}


@pytest.mark.parametrize("place", ["project/.venv", "elsewhere"])
def test_an_editable_install_of_the_live_tree_imports_the_copy(box, mutate, place):
    venv = box.root.parent / place
    for name, (folder, rest) in LAYOUTS.items():
        box.write(f"{name}-project/pyproject.toml", PYPROJECT.format(name=name, rest=rest))
        box.write(f"{name}-project/{folder}/price.py", "CENTS = 300\n")
        check = "from . import price\ndef check():\n    assert price.CENTS == 300\n"
        box.write(f"{name}-project/{folder}/__init__.py", check)
    box.call(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    installed = box.call(*pip, "install", "-e", "plain-project", "-e", "mapped-project", timeout=600)
    assert installed.status == 0, installed.output
    (packages,) = venv.glob("lib/*/site-packages")
    assert [file.name for file in packages.glob("*_finder.py")] == ["__editable___mapped_1_finder.py"]
    assert f"{box.root}/plain-project/src" in (packages / "__editable__.plain-1.pth").read_text()

    programs = os.path.relpath(venv, box.root) if venv.is_relative_to(box.root) else venv
    test = f"{programs}/bin/check-plain && {programs}/bin/python -c 'import mapped; mapped.check()'"
    assert box.call("bash", "-c", test).status == 0
    agent = "files=(plain-project/src/plain mapped-project/lib); echo CENTS = 301 > ${files[N - 1]}/price.py"
    before = state(box.root / "plain-project") | state(box.root / "mapped-project")
    outcome = mutate(agent, test)
    assert outcome["measure"] == "mutation: 2 of 2 killed (threshold 2)", outcome["evidence"]
    logs = [(box.root / mutant["testOutputPath"]).read_text() for mutant in outcome["artifacts"]]
    assert [log.split()[-1] for log in logs] == ["AssertionError"] * 2
    assert state(box.root / "plain-project") | state(box.root / "mapped-project") == before


def test_a_fault_in_a_linked_program_stays_in_the_copy(box):
    box.cases(a=command("true"))
    outside = box.write(box.out / "bin/app.sh", "echo 1\n")
    outside.chmod(0o755)
    (box.root / "app.sh").symlink_to(outside)
    box.env["RATCHET_EVAL_AGENT_CMD"] = "echo 'echo 2' > app.sh; echo done"
    mutation = {"kind": "mutation", "test": "sh app.sh | grep 1", "budget": 1, "threshold": 1}
    box.manifest({"id": "m", "active": True} | mutation)
    assert (box.run().status, outside.read_text()) == (0, "echo 1\n")
