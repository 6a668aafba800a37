import os

import pytest

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.system.files import MIB, read_limited, remove, replacing, safe_name
from ratchet_tasks.system.locks import locked
from ratchet_tasks.system.memo import Memo
from ratchet_tasks.system.text import plain, star_match


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(KeyError), replacing(file) as draft:
        draft.write(b"new")
        raise KeyError
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("file", "old")]


def test_a_file_past_the_limit_is_refused(tmp_path):
    (file := tmp_path / "file").write_bytes(bytes(MIB + 1))
    with pytest.raises(Refusal, match=r"^big: larger than the limit of 1 MiB\.$"):
        read_limited(file, MIB, "big")


def test_removing_follows_no_link(tmp_path):
    (tmp_path / "kept/file").mkdir(parents=True)
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/link").symlink_to(tmp_path / "kept")
    remove(tmp_path / "tree")
    assert sorted(f.name for f in tmp_path.rglob("*")) == ["file", "kept"]


def test_folders_of_any_depth_are_removed(tmp_path):
    fd = os.open(tmp_path, os.O_RDONLY)
    for _ in range(1200):
        os.mkdir("d", dir_fd=fd)
        parent, fd = fd, os.open("d", os.O_RDONLY, dir_fd=fd)
        os.close(parent)
    os.close(fd)
    remove(tmp_path / "d")
    assert os.listdir(tmp_path) == []


def test_safe_names_are_single_and_distinct():
    names = {safe_name(name) for name in ("..", ".", "", "a/b", "a-b", "a\nb", "é" * 200, "é" * 201)}
    assert len(names) == 8
    assert [name for name in names if "/" in name or len(name.encode()) > 200 or not name.strip(".")] == []


def test_a_lock_is_shared_or_held_alone(tmp_path):
    file = tmp_path / "lock"
    both = locked(file, shared=True), locked(file, shared=True, patience=0)
    with both[0], both[1], pytest.raises(TimeoutError), locked(file, patience=0):
        pass


def test_a_memo_keeps_the_newest_entries_of_all_its_writers(tmp_path):
    first, second = (Memo(tmp_path / "memo", int) for _ in range(2))
    first.put("a", 1)
    first.put("b", 2)
    second.put("c", 3)
    first.save(most=2)
    second.save(most=2)
    assert list(map(Memo(tmp_path / "memo", int).get, "abc")) == [None, 2, 3]


def test_a_damaged_memo_is_empty(tmp_path):
    memo = Memo(file := tmp_path / "memo", str)
    memo.put("a", "pass")
    memo.save(most=1)
    file.write_bytes(file.read_bytes().replace(b"pass", b"fail"))
    assert Memo(file, str).get("a") is None


def test_plain_text_cannot_steer_a_terminal():
    assert plain("\x1b[1;31ma\x1b]0;title\x07\r\nb\rc\x08\t\udcff") == "a\nb\nc\ufffd\t\ufffd"


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [("a*c", "a/b#c", True), ("a*a", "a", False), ("a?[b]", "a?[b]", True), ("*b*b*", "ab", False)],
)
def test_only_the_star_is_special(pattern, text, matches):
    assert star_match(pattern, text) is matches
