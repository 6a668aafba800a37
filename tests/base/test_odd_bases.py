"""Bases and repositories that are out of the ordinary. None may be green with the base's checks unrun."""

import shutil

import pytest
from base.projects import gate, move
from base.till import PRICED, A, cover_up, live, open_till
from support import command

ACCEPT = "--accept-changed-checks"


def test_the_first_suite_says_so(box):
    shutil.rmtree(box.root / ".ratchet")
    box.commit()
    box.write("src/price", "42")
    box.cases(a=live("true", include=["src"]))
    run = gate(box, "--frozen")
    assert (run.status, run.json["warnings"]) == (
        0,
        ["main has no suite yet, so an edited test goes unseen until .ratchet/ is committed there."],
    )
    assert "regression: nothing to compare, since every case is new" in box.eval("report", "latest").stdout


def test_a_project_that_moved_is_not_a_first_suite(box):
    open_till(box, "old")
    box.root = box.root.rename(box.root.with_name("new"))
    assert "it lay in old/.ratchet" in gate(box).errors
    assert gate(box, ACCEPT).status == 0


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("config.yaml", "eval: ["),
        ("evals/invariants.yaml", "invariants: 3"),
        ("evals/specs/more.yaml", "a: ["),
        ("features/more.feature", "Scenario:"),
    ],
)
def test_a_file_of_the_base_that_cannot_be_read_needs_approval_and_the_rest_still_judges(box, file, text):
    broken = box.write(f".ratchet/{file}", text)
    open_till(box)
    broken.unlink()
    run = gate(box)
    assert run.status == 3 and f"The base's checks can't all be run: .ratchet/{file}" in run.errors
    assert gate(box, ACCEPT).status == 0
    cover_up(box)
    assert gate(box).json["regressions"] == [A]


def test_an_invalid_binding_of_the_base(box):
    open_till(box, a=PRICED | {"timeout": 3})
    box.cases(a=PRICED)
    assert "The base's check can't be run" in gate(box).errors


def test_a_base_whose_setup_fails_today(box):
    open_till(box, a=PRICED | {"setup": "exit 7"})
    box.cases(a=PRICED | {"setup": "true"})
    mended = gate(box, "--frozen")
    assert mended.status == 0 and "can't be judged on main" in mended.json["warnings"][0]
    box.write("src/price", "43")
    assert gate(box, "--allow-known-failures").status == 1
    cover_up(box)
    assert "the base itself can't be judged" in gate(box).errors


def test_a_ref_that_has_moved_on_is_pointed_out(box):
    open_till(box)
    cover_up(box)
    box.commit()
    box.git("switch", "--detach", "HEAD^")
    assert "git merge-base main HEAD" in gate(box).json["warnings"][0]


def test_a_shallow_clone(box):
    open_till(box)
    cover_up(box)
    box.commit()
    for depth in (1, 2):
        box.git("clone", f"--depth={depth}", box.root.as_uri(), str(box.out / str(depth)))
    assert "This clone is shallow" in box.run("--baseline-ref", "HEAD^", cwd=box.out / "1").refusal
    assert box.run("--baseline-ref", "HEAD^", cwd=box.out / "2").json["regressions"] == [A]


def test_a_project_in_a_folder_called_tests(box):
    open_till(box, "tests/the till")
    cover_up(box)
    assert gate(box).json["regressions"] == [A]


def test_links_out_of_the_project_lead_to_the_bases_files(box):
    top = box.root
    open_till(box, "app")
    for name in ("src", "tests", ".ratchet/features"):
        (box.root / name).rename(target := top / f"shared-{name.rpartition('/')[2]}")
        (box.root / name).symlink_to(f"{'../' * (name.count('/') + 1)}{target.name}")
    box.git("-C", "..", "add", "--all")
    box.git("commit", "-m", "links")
    cover_up(box)
    (top / "shared-features/till.feature").unlink()
    box.cases(b=live("true"))
    assert gate(box, "--allow-known-failures").json["regressions"] == [A]


def test_tests_in_a_submodule(box):
    box.write("tests/expected", "42")
    for words in ("init", "add expected", "commit -m one"):
        box.git("-C", "tests", *words.split())
    open_till(box)
    cover_up(box)
    box.git("-C", "tests", "commit", "-am", "two")
    assert gate(box).json["regressions"] == [A]

    shutil.rmtree(box.root / "tests")
    box.cases(a=live("true", include=["src"]))
    run = gate(box)
    assert run.status == 3 and "removed this submodule" in run.errors


def test_a_file_that_is_a_check_on_the_branch_only_stays_code(box):
    box.write("features/price", "42")
    open_till(box, a=live("cmp features/price tests/expected", include=["features", "tests"]))
    box.write("features/a.feature", "")
    box.write("features/price", "43")
    box.write("tests/expected", "43")
    assert gate(box).json["regressions"] == [A]


def test_a_file_can_be_a_check_for_one_binding_and_code_for_another(box):
    open_till(box, b=live("cmp src/price tests/expected", checks=["src"]))
    cover_up(box)
    assert gate(box).json["regressions"] == [A]


def test_the_base_takes_an_ignored_file_from_the_working_tree(box):
    box.write(".gitignore", "built\n")
    box.write("built", "")
    open_till(box, a=live("test -e built && cmp src/price tests/expected", include=["src", "tests", "built"]))
    cover_up(box)
    assert gate(box).json["regressions"] == [A]


def test_a_renamed_fixture_is_judged_by_the_old_ones_checks(box):
    box.write(box.fixture / "tests/price.txt", "42\n")
    open_till(box, a=command("cmp price.txt tests/price.txt"))
    move(box.fixture, box.fixture.with_name("store"))(box)
    box.cases(a=command("cmp price.txt tests/price.txt", fixture="store"))
    assert gate(box).status == 0
    for name in ("price.txt", "tests/price.txt"):
        box.write(box.fixture.with_name("store") / name, "43\n")
    assert gate(box).json["regressions"] == [A]


def test_a_case_that_went_with_its_fixture_is_only_removed(box):
    open_till(box, b=command("grep 42 price.txt"))
    shutil.rmtree(box.fixture)
    box.cases(a=PRICED)
    run = gate(box)
    assert (run.status, run.json["removedCases"]) == (0, ["features/till#b"])


def test_a_secret_in_a_changed_check_is_masked(box):
    box.env["SHOP_TOKEN"] = token = "s3cr3t-value-of-the-shop"
    open_till(box, a=live(f"true {token}"))
    box.cases(a=live("true"))
    box.write("tests/expected", f"{'x' * 290}{token}")
    assert token[:8] not in gate(box).stdout + box.run_files()[0].read_text()
