"""Judging the project's own files, and reusing hermetic passes."""

import os
import shutil

import pytest
from support import command, require, scenario

from ratchet_tasks.trees.includes import select

LIST = "find . ! -type d | cut -c3- > $OUT/files"


def live(run, condition=None, **keys):
    binding = command(run, condition, **keys)
    del binding["fixture"]
    return binding


@pytest.mark.parametrize(
    ("entry", "selected"),
    [
        ("src", ["src/a.py", "src/deep/b.py"]),
        ("./src/", ["src/a.py", "src/deep/b.py"]),
        ("*.py", ["top.py"]),
        ("src/*.py", ["src/a.py"]),
        ("**/*.py", ["src/a.py", "src/deep/b.py", "src2/c.py", "top.py"]),
        ("src?", ["src2/c.py"]),
        ("app/[id]", ["app/[id]/page.js"]),
        ("app/[a-i]", ["app/i/page.js"]),
        ("a.py", []),
    ],
)
def test_what_an_entry_selects(entry, selected):
    paths = ["app/[id]/page.js", "app/i/page.js", "src/a.py", "src/deep/b.py", "src2/c.py", "top.py"]
    assert select(paths, entry) == selected


@pytest.mark.parametrize("in_git", [True, False])
def test_uncommitted_files_are_taken_and_ignored_ones_left_out(box, in_git):
    for name in ("src/old", "src/deleted", "src/debug.log"):
        box.write(name, "")
    box.write(".gitignore", "*.log\n")
    box.cases(a=live(LIST, include=["."]))
    if in_git:
        box.commit()
    box.write("src/né w", "")
    (box.root / "src/deleted").unlink()
    assert box.run().status == 0
    assert sorted(box.lines("files")) == [".gitignore", "src/né w", "src/old"]


def test_a_submodules_files_are_taken_without_its_git_file(box):
    box.write("origin/code", "")
    box.write("origin/.gitignore", "built\n")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        box.git("-C", "origin", *step)
    shutil.move(box.root / "origin", box.home)
    box.commit()
    box.git("-c", "protocol.file.allow=always", "submodule", "add", str(box.home / "origin"), "vendor/lib")
    box.write("vendor/lib/built", "")
    box.cases(a=live(LIST, include=["vendor"]))
    assert box.run().status == 0
    assert sorted(box.lines("files")) == ["vendor/lib/.gitignore", "vendor/lib/code"]


def test_included_links_work_and_are_not_written_through(box):
    code, outside = box.write("src/code", "code\n"), box.home / "outside"
    outside.write_text("outside\n")
    for name, target in {"relative": "code", "absolute": code, "away": outside}.items():
        (box.root / "src" / name).symlink_to(target)
    run = "cd src && cat relative absolute away && echo x | tee relative absolute away"
    box.cases(a=live(run, "code\ncode\noutside\n", include=["src"]))
    assert box.run().status == 0
    assert (code.read_text(), outside.read_text()) == ("code\n", "outside\n")


def test_only_an_edit_of_a_setup_include_repeats_the_setup(box):
    keys = {"include": ["src"], "setupInclude": ["deps.lock"], "setup": "test ! -e src && cp deps.lock deps"}
    box.cases(a=live("echo $(cat deps src/code) >> $OUT/seen", **keys))
    reasons = []
    for lock, code in (("1 ", "a"), ("1 ", "b"), ("2 ", "b")):
        box.write("deps.lock", lock)
        box.write("src/code", code)
        reasons.append(box.run().json["setups"][0].get("reason", ""))
    assert box.lines("seen") == ["1 a", "1 b", "2 b"]
    assert reasons == ["it is not in the cache", "", "deps.lock changed"]


def test_cases_on_one_setup_see_their_own_includes_as_they_were_at_the_start(box):
    one, two = box.write("one/f", "1"), box.write("two/f", "2")
    show = f"echo $(cat */f) >> $OUT/seen; echo edited | tee {one} {two}"
    box.cases(a=command(show, include=["one"]), b=command(show, include=["two"]), c=command(show))
    assert box.run("-j", "1").status == 0
    assert box.lines("seen") == ["1", "2", ""]


def test_make_rebuilds_from_an_included_file_however_old_it_is(box):
    require(shutil.which("make"), "make")
    box.write(box.fixture / "Makefile", "built: source\n\tcp source built\n")
    os.utime(box.write("source", "live"), (1, 1))
    box.cases(a=command("make -s && cat built", "live", include=["source"], setup="echo stub > built"))
    assert [box.run().status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("keys", [{}, {"setup": "touch built"}], ids=["alone", "over-a-setup"])
def test_included_files_keep_their_order_in_time(box, keys):
    for name, time in {"b": 10**18, "c": 10**18 + 1, "a": 17 * 10**17}.items():
        os.utime(box.write(name, ""), ns=(time, time))
    box.cases(a=live("ls -rt > $OUT/order", include=["."], **keys))
    assert box.run().status == 0
    assert box.lines("order") == [*(["built"] if keys else []), "b", "c", "a"]


def test_the_projects_own_bytecode_is_never_run(box):
    before = box.write("till.py", "CENTS = 1\n").stat()
    box.call("python", "-c", "import till")
    os.utime(box.write("till.py", "CENTS = 2\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    box.cases(a=live("python -c 'import till; print(till.CENTS)'", "2", include=["."]))
    assert box.run().verdicts == {"a": "pass"}


def test_entries_that_make_a_binding_invalid(box):
    box.write("price.txt", "")
    box.write(".gitignore", "dist\n")
    box.write("dist/app", "")
    entries = {"typo": "scr", "ignored": "dist", "suite": ".ratchet", "up": "../out", "twin": "price.txt"}
    box.cases(**{slug: command("true", include=[entry]) for slug, entry in entries.items()})
    run = box.run()
    assert (run.status, set(run.verdicts.values())) == (3, {"unjudged"})
    assert run.errors.count("matches no file of the project") == 3
    assert "'../out' leads out of the project" in run.errors
    assert "the included file price.txt is in the fixture 'shop' too" in run.errors


def judged(box, *flags):
    """The cases whose checks were run."""
    (box.out / "judged").write_text("")
    run = box.run(*flags)
    slugs = sorted(line.rpartition("#")[2] for line in box.lines("judged"))
    assert sorted(slug for slug, case in run.cases.items() if not case.get("reusedFrom")) == slugs
    return slugs


NOTE = "echo $RATCHET_CASE_ID >> $OUT/judged"


def test_only_hermetic_passes_are_reused_until_fresh(box):
    passing = command(NOTE, hermetic=True, setup="touch built")
    box.cases(passes=passing, fails=command(f"{NOTE}; false", hermetic=True), plain=command(NOTE))
    judged(box, "-j", "1")
    box.eval("record", "--run", "latest", "--case", "features/till#fails", "--verdict", "pass")
    assert judged(box, "-j", "1") == ["fails", "plain"]
    assert judged(box, "-j", "1", "--fresh") == ["fails", "passes", "plain"]


def test_a_hermetic_pass_is_judged_again_when_any_of_its_inputs_changes(box):
    def write_suite(version):
        box.write(".ratchet/evals/fixtures/own/file", version)
        box.write("src/code", version)
        box.program("flavour", f": {version}")
        keys = {
            "binding": {"check": {"run": f"{NOTE} # {version}"}},
            "fixture": {"fixture": "own"},
            "include": {"include": ["src"]},
            "key": {"setup": "flavour; touch built"},
            "same": {"description": version},
            "scenario": {},
        }
        box.cases(**{slug: command(NOTE, hermetic=True) | more for slug, more in keys.items()})
        box.feature(*map(scenario, keys), f"    And it says {version}\n")

    write_suite("one")
    judged(box)
    write_suite("two")
    assert judged(box) == ["binding", "fixture", "include", "key", "scenario"]
    assert judged(box) == []
    box.env["TMUX_PANE"] = "2"
    assert judged(box) == []
    box.env["FEATURE_FLAGS"] = "new"
    assert len(judged(box)) == 6
