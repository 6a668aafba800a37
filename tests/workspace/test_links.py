"""Links of every kind work in a copy, and no write goes through one."""

import os
import sys

from support import command


def test_checked_in_links(box):
    live, outside = box.write("src/live.txt", "live\n"), box.write("lib/code.txt", "code\n").parent
    (box.fixture / "sub").mkdir()
    (outside / "back").symlink_to(box.fixture / "price.txt")
    (outside / "self").symlink_to(outside)
    links = {
        "sub/relative": "../price.txt",
        "sub/round-trip": "../../shop/price.txt",
        "absolute": box.fixture / "price.txt",
        "dangling": "built-later",
        "loop": "loop",
        "null": "/dev/null",
        "file-outside": os.path.relpath(live, box.fixture),
        "folder-outside": outside,
        "missing-outside": box.root / "src/missing",
    }
    for name, target in links.items():
        (box.fixture / name).symlink_to(target)
    listing = 'for f in $(find . -type l | sort); do echo "$f $(readlink $f)"; done | sed "s|$PWD|@|"'
    reading = "cat file-outside folder-outside/code.txt folder-outside/back"
    writing = f"for f in {' '.join(links)} folder-outside/{{back,code.txt,self/new}}; do echo x > $f; done"
    box.cases(**{n: command(f"({listing}; {reading}) > $OUT/{n}; {writing}; true") for n in "ab"})
    assert box.run("-j", "1").status == 0
    assert sorted(box.lines("a")[:-3]) == [
        "./absolute @/price.txt",
        "./dangling built-later",
        "./folder-outside/back @/price.txt",
        "./folder-outside/self @/folder-outside",
        "./loop loop",
        "./missing-outside .missing/missing",
        "./null /dev/null",
        "./sub/relative ../price.txt",
        "./sub/round-trip ../price.txt",
    ]
    assert (box.lines("a")[-3:], box.lines("b")) == (["live", "code", "42"], box.lines("a"))
    untouched = [live, outside / "code.txt", box.fixture / "price.txt"]
    assert [file.read_text() for file in untouched] == ["live\n", "code\n", "42\n"]
    assert (os.listdir(live.parent), len(os.listdir(outside))) == (["live.txt"], 3)


def test_links_that_a_setup_makes(box):
    (box.out / "store").write_text("stored\n")
    setup = (
        f"ln -s $PWD/price.txt absolute && ln -s {os.path.realpath(sys.executable)} python"
        " && ln $OUT/store hard && mkdir ../beside && echo near > ../beside/f && ln -s ../beside beside"
    )
    check = (
        "test $(readlink absolute) = $PWD/price.txt && test -L python && cat absolute hard beside/f"
        " && echo x | tee absolute hard beside/f"
    )
    box.cases(**dict.fromkeys("ab", command(check, "42\nstored\nnear\n", setup=setup)))
    runs = [box.run("-j", "1") for _ in range(2)]
    assert [(run.status, run.json["setups"][0]["state"]) for run in runs] == [(0, "built"), (0, "reused")]
    assert box.lines("store") == ["stored"]


def test_a_setups_link_to_the_live_project_is_read_afresh_and_never_written(box):
    live = box.write("live.txt", "one")
    (box.out / "where").write_text(str(live))
    box.cases(a=command("cat live >> $OUT/seen; echo x > live", setup="ln -s $(cat $OUT/where) live"))
    box.run()
    assert live.read_text() == "one"
    live.write_text("two")
    assert (
        box.run().json["setups"][0]["reason"] == "it runs every time: it links to a path in the live project"
    )
    assert box.lines("seen") == ["onetwo"]


def test_a_link_to_a_folder_above_the_fixture_is_an_error(box):
    (box.fixture / "project").symlink_to(box.root)
    box.cases(a=command("true"))
    run = box.run()
    assert (run.status, run.verdicts) == (3, {"a": "unjudged"})
    assert "shop/project leads to a folder above it. Remove it." in run.errors


def test_a_submodules_git_file_is_left_out(box):
    box.write(box.fixture / ".git", f"gitdir: {box.root}/.git\n")
    box.cases(a=command("test ! -e .git"))
    assert box.run().verdicts == {"a": "pass"}


def test_the_trees_own_path_is_replaced_wherever_it_stands_in_a_file(box):
    setup = "(head -c 1048570 /dev/zero; echo $PWD$PWD) > where && touch -t 202001010000 where then"
    check = "test $(tail -c +1048571 where) = $PWD$PWD && test ! where -nt then && test ! where -ot then"
    box.cases(a=command(check, setup=setup))
    assert [box.run().status for _ in range(2)] == [0, 0]
