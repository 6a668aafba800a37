"""Whatever a case does to its copy, the next one can't tell."""

import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REPOSITORY, command, require

from ratchet_tasks.system.files import remove
from ratchet_tasks.trees.pack import freeze
from ratchet_tasks.trees.scan import scan
from ratchet_tasks.workspace.working_copy import WorkingCopy

FILES = {"a": 0o644, "a.b": 0o444, "bin/tool": 0o755, "d/e/f": 0o600, "locked/in/file": 0o444}
FOLDERS = {
    "": 0o755,
    "bin": 0o750,
    "d": 0o755,
    "d/e": 0o700,
    "locked/in": 0o555,
    "locked": 0o500,
    "no": 0o755,
}
NAMES = [*FILES, *FOLDERS, "link", "dirlink", "rooted", "pipe", "new", "d/new", "no/new", "locked/new"]
DAMAGE = {}


def damage(function):
    DAMAGE[function.__name__] = function
    return function


@damage
def append(path, _):
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK), "w") as file:
        file.write("more")


@damage
def overwrite_in_secret(path, _):
    before = path.stat()
    path.chmod(0o700)
    with open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "w") as file:
        file.write("X")
    path.chmod(before.st_mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@damage
def swap_file_and_folder(path, _):
    was_folder = path.is_dir()
    remove(path)
    path.touch() if was_folder else (path / "f").mkdir(parents=True)


@damage
def exchange(path, other):
    aside = path.rename(f"{path}.aside")
    other.rename(path)
    aside.rename(other)


@damage
def move_and_leave_a_link(path, other):
    path.symlink_to(path.rename(other))


DAMAGE |= {
    "truncate": lambda path, _: os.truncate(path, 1),
    "touch": lambda path, _: os.utime(path, (5, 5), follow_symlinks=False),
    "remove": lambda path, _: remove(path),
    "rename": os.rename,
    "hard link": lambda path, other: (remove(other), os.link(path, other)),
    "soft link": lambda path, other: (remove(other), os.symlink(path, other)),
} | {f"chmod {mode:o}": lambda path, _, mode=mode: path.chmod(mode) for mode in (0, 0o400, 0o500, 0o2777)}


def make_source(root):
    for name in FOLDERS:
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in FILES:
        (root / name).write_text(f"{name} lies in {root}\n")
    for name, target in {"link": "a", "dirlink": "d/e", "rooted": root / "bin/tool"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    for name, mode in (FILES | FOLDERS).items():
        (root / name).chmod(mode)


def look(root):
    """All that can be told about a tree, less where it lies."""
    found = {}
    for path in [root, *root.rglob("*")]:
        info = path.lstat()
        content = str(path.readlink()) if path.is_symlink() else path.read_text() if path.is_file() else ""
        links = info.st_nlink if stat.S_ISREG(info.st_mode) else None
        found[path.relative_to(root)] = info.st_mode, info.st_mtime_ns, links, content.replace(str(root), "@")
    return found


blows = st.tuples(st.sampled_from(sorted(DAMAGE)), st.sampled_from(NAMES), st.sampled_from(NAMES))


@settings(max_examples=80)
@given(st.lists(st.lists(blows, min_size=1, max_size=8), min_size=1, max_size=3))
def test_a_repaired_copy_equals_a_fresh_one(tmp_path_factory, cases):
    base = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp())).resolve()
    source, folder = base / "one/tree", base / "two/tree"
    make_source(source)
    expected = look(source)
    tree, _ = freeze(scan(bytes(source)), bytes(base / "pack"), root=bytes(source))
    copy = WorkingCopy(str(folder))
    copy.sync(tree)
    for case in cases:
        for name, path, other in case:
            with suppress(OSError):
                DAMAGE[name](folder / path, folder / other)
        copy.sync(tree)
        assert look(folder) == expected
    assert look(source) == expected
    remove(base)


def as_ordinary_user():
    """Without its capabilities, root is held to a file's mode like anyone else."""
    if os.geteuid():
        return []
    return [require(shutil.which("setpriv"), "setpriv"), "--bounding-set=-all", "--inh-caps=-all"]


def test_the_same_holds_where_read_only_folders_are_read_only(box):
    (box.out / "locked").mkdir(0o500)
    assert box.call(*as_ordinary_user(), "touch", str(box.out / "locked/file")).status == 1
    test = f"{__file__}::{test_a_repaired_copy_equals_a_fresh_one.__name__}"
    pytest_call = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={box.temp}/t")
    called = box.call(*as_ordinary_user(), *pytest_call, test, cwd=REPOSITORY, timeout=600)
    assert called.status == 0, called.output


def test_an_ordinary_user_gets_pristine_copies_and_an_empty_temp_directory(box):
    setup = "mkdir -p mod/pkg && echo 1 > mod/pkg/go && chmod -R a-w mod"
    pristine = "test ! -w mod/pkg && test -w .. && test $(find . .. | wc -l) = 11 && grep 1 mod/pkg/go"
    damage = [
        "chmod u+w mod/pkg && rm -f mod/pkg/go && chmod 0 mod",
        "mkdir -p x/y && touch x/y/z ../side && chmod 0 x/y x",
        "chmod 500 ..",
        "chmod 0 .",
        'rm -f "$PWD"/price.txt && mv "$PWD" ../moved && ln -s "$OUT" "$PWD"',
        'yard=$(dirname "$PWD") && mv "$yard" "$yard.moved" && ln -s "$OUT" "$yard"',
        "true",
    ]
    (box.out / "mine").touch()
    box.cases(**{f"c{n}": command(f"{pristine} && {step}", setup=setup) for n, step in enumerate(damage)})
    run = box.call(*as_ordinary_user(), "ratchet", "eval", "run", "--json", "-j", "1")
    assert list(run.verdicts.values()) == ["pass"] * len(damage)
    assert (os.listdir(box.temp), os.listdir(box.out)) == ([], ["mine"])


def test_a_read_only_cache_is_still_reused(box):
    box.cases(a=command("test -e built", setup="touch built"))
    box.run()
    cache = box.root / ".ratchet/evals/fixtures_cache"
    box.call("chmod", "-R", "a-w", str(cache))
    run = box.call(*as_ordinary_user(), "ratchet", "eval", "run", "--json")
    box.call("chmod", "-R", "u+w", str(cache))
    assert (run.status, run.json["setups"][0]["state"]) == (0, "reused")


def test_only_what_changed_is_written_again(box):
    (box.fixture / "large").write_bytes(bytes(20 * 2**20))
    note = f"{sys.executable} -Sc 'import os; print(os.stat(\"large\").st_ctime_ns)' >> $OUT/stamps"
    box.cases(**dict.fromkeys("abc", command(f"grep 42 price.txt && {note} && echo 0 > price.txt")))
    assert box.run("-j", "1").status == 0
    assert len(set(box.lines("stamps"))) == 1


@pytest.mark.parametrize("temp", [None, "/dev/shm"])
def test_a_write_through_mmap_is_undone(box, temp):
    box.write(box.fixture / "bump.py", "import mmap, os; mmap.mmap(os.open('price.txt', 2), 0)[0] += 1")
    box.cases(**dict.fromkeys("abc", command(f"{sys.executable} -S bump.py && grep 52 price.txt")))
    with tempfile.TemporaryDirectory(dir=temp and require(os.path.isdir(temp) and temp, "tmpfs")) as folder:
        box.env["TMPDIR"] = folder
        assert box.run("-j", "1").verdicts == dict.fromkeys("abc", "pass")
