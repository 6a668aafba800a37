import re
from pathlib import Path

import pytest
from support import command

EDITS = "an hour of edits\n"


def run_invariant(box, run, **how):
    box.cases(pay=command("true"))
    box.manifest({"id": "generate", "kind": "deterministic", "active": True, "check": {"run": run}})
    return box.eval("run", **how)


def kept(box):
    files = box.root.glob("**/runs/**/overwritten/**/*")
    return {str(file).partition("overwritten/")[2]: file.read_text() for file in files if file.is_file()}


@pytest.mark.parametrize("git", ["trusting", "distrusting", "absent"])
def test_what_it_overwrites_or_deletes_is_kept_and_named(box, git):
    box.write("src/table.txt", "generated\n")
    if git != "absent":
        box.commit()
    if git == "distrusting":
        box.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    for name in ("src/table.txt", "new née.txt", "rewritten.txt", "untouched.txt"):
        box.write(name, EDITS)
    called = run_invariant(box, f"echo generated > src/table.txt; rm new*; printf '{EDITS}' > rewritten.txt")
    assert called.status == 0
    assert "new née.txt, src/table.txt is in .ratchet/evals/runs/" in called.stdout
    assert kept(box) == {"src/table.txt": EDITS, "new née.txt": EDITS}


def test_committed_and_ignored_files_are_no_loss(box):
    box.write("table.txt", "committed\n")
    box.write(".gitignore", "*.log\n")
    box.write("build.log", "old\n")
    box.commit()
    called = run_invariant(box, "echo new | tee table.txt build.log")
    assert ("Uncommitted" in called.stdout, kept(box)) == (False, {})


def test_a_project_below_the_root_with_a_repository_inside(box):
    box.write("vendor/lib/code.txt", "committed\n")
    box.git("init", "--quiet", "..")
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=lib"]):
        box.git("-C", "vendor/lib", *arguments)
    for name in ("vendor/lib/code.txt", "staged.txt"):
        box.write(name, EDITS)
    box.git("add", "staged.txt")
    run_invariant(box, "git -C vendor/lib checkout . && rm staged.txt && false")
    assert kept(box) == {"vendor/lib/code.txt": EDITS, "staged.txt": EDITS}


def test_a_secret_in_it_is_neither_stored_nor_lost(box):
    box.write(".env", "API_TOKEN=made-up-6d1e0b\n")
    called = run_invariant(box, "rm .env")
    assert kept(box) == {".env": "API_TOKEN=***\n"}
    private = Path(re.search(r"\S+ratchet-kept-\w+", called.stdout)[0])
    assert (private.read_text(), private.stat().st_mode & 0o77) == ("API_TOKEN=made-up-6d1e0b\n", 0)


def test_a_file_that_is_too_large_to_keep_is_named(box):
    with open(box.root / "dump.bin", "wb") as file:
        file.truncate(1 << 30)
    assert "dump.bin was too large to keep" in run_invariant(box, "rm dump.bin").stdout
