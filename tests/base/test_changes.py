import os

import pytest

from ratchet_tasks.system.git import GitError
from ratchet_tasks.trees.changes import Changes


def old_files(box, changes):
    changes.write_old(changes.blobs, box.out)
    return {str(f.relative_to(box.out)): f.read_bytes() for f in box.out.rglob("*") if f.is_file()}


def state_of(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


def test_the_patch_has_edited_removed_and_untracked_files_of_a_sub_folder(box):
    for name in ("app/edited", "app/removed", "app/touched", "other"):
        box.write(name, "old\n")
    box.write(".gitignore", "*.log\n")
    commit = box.commit()
    for name in ("app/edited", "app/né w", "app/a.log", "other"):
        box.write(name, "new\n")
    (box.root / "app/removed").unlink()
    os.utime(box.root / "app/touched", (1, 1))
    box.git("config", "core.splitIndex", "true")
    before = state_of(box.root / ".git")

    changes = Changes(box.root / "app", commit)

    assert sorted(changes.below(box.root)) == ["app/edited", "app/né w", "app/removed", "other"]
    lines = [line.rstrip() for line in changes.patch().decode().splitlines() if line[0] in "+-"]
    assert lines == [
        *("--- a/edited", "+++ b/edited", "-old", "+new"),
        *("--- /dev/null", "+++ b/né w", "+new"),
        *("--- a/removed", "+++ /dev/null", "-old"),
    ]
    assert state_of(box.root / ".git") == before


def test_old_files_are_as_a_checkout_writes_them(box):
    box.write(".gitattributes", "*.bat text eol=crlf\ntests export-ignore\n")
    box.write("a.bat", "one\r\n")
    box.write("tests/run", "two\n").chmod(0o755)
    (box.root / "link").symlink_to("a.bat")
    box.commit()
    box.git("rm", "-r", "a.bat", "tests", "link")

    found = old_files(box, Changes(box.root))

    assert found == {"a.bat": b"one\r\n", "tests/run": b"two\n", "link": b"one\r\n"}
    assert os.access(box.out / "tests/run", os.X_OK) and (box.out / "link").is_symlink()


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_mark_in_the_index_hides_no_edit(box, mark):
    box.write("a", "old")
    box.commit()
    box.git("update-index", mark, "a")
    box.write("a", "edited")
    assert old_files(box, Changes(box.root)) == {"a": b"old"}


def test_a_submodule_is_compared_with_the_commit_that_it_had(box):
    box.write("lib/a", "old")
    for words in ("init", "add a", "commit -m one"):
        box.git("-C", "lib", *words.split())
    commit = box.commit()
    box.write("lib/a", "new")
    box.git("-C", "lib", "commit", "-am", "two")
    box.write("lib/b", "untracked")

    changes = Changes(box.root, commit)
    assert sorted(changes.below(box.root)) == ["lib/a", "lib/b"]
    assert old_files(box, changes) == {"lib/a": b"old"}

    box.git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    box.git("commit", "-m", "a commit that nobody fetched")
    with pytest.raises(GitError, match="fetch origin 1111"):
        Changes(box.root)


def test_before_the_first_commit_everything_is_new(box):
    with pytest.raises(GitError, match="no git repository"):
        Changes(box.root)
    box.git("init")
    assert b"+42\n" in Changes(box.root).patch()
