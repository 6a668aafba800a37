import pytest
from support import command

from ratchet_tasks.system import git


@pytest.fixture
def tracked_but_ignored(box):
    box.write("table.txt", "tracked")
    box.cases(pay=command("test -e table.txt", include=["*.txt"]))
    box.commit()
    box.write(".gitignore", "table.txt\n")
    return box


def test_a_distrusted_owner_is_reported_in_gits_words(tracked_but_ignored):
    box = tracked_but_ignored
    assert box.run().status == 0
    box.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    assert "safe.directory" in box.run("--baseline-ref", "main").refusal
    called = box.run()
    assert called.verdicts == {"pay": "unjudged"}
    assert "safe.directory" in called.errors


def test_a_worktree_whose_repository_is_out_of_reach(tracked_but_ignored):
    box = tracked_but_ignored
    (box.root / ".git").rename(box.out / "elsewhere")
    box.write(".git", "gitdir: /absent/.git/worktrees/shop\n")
    assert "not a git repository" in box.run().errors


def test_a_run_that_needs_nothing_of_git_goes_on(box):
    box.cases(pay=command("true"))
    box.commit()
    box.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    assert box.run().status == 0


def test_no_is_an_answer_and_a_fault_is_not(box):
    assert git.ask(box.root, "status") is None
    box.commit()
    assert git.resolve(box.root, "absent") is None
    assert git.ask(box.root, "cat-file", "--batch-check", stdin=b"absent\n") == b"absent missing\n"
    with pytest.raises(git.GitError, match="absent"):
        git.ask(box.root, "ls-tree", "absent")
