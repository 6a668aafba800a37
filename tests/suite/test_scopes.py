import unicodedata

import pytest
from support import scenario

LOGIN, LOGOUT, AUTH_FILE = "features/auth/login#a", "features/auth/deep/logout#a", "features/auth#a"
STORE = [AUTH_FILE, LOGOUT, LOGIN, "features/authors/list#a"]
CHANGE = "changes/next/features/new#a"


@pytest.fixture
def store(box):
    for case_id in (*STORE, CHANGE, "changes/archive/old/features/gone#a"):
        box.write(f".ratchet/{case_id.removesuffix('#a')}.feature", "Feature: f\n" + scenario("a"))
    return box


def ids(box, *flags, cwd=""):
    return [case["id"] for case in box.eval("set", "--json", *flags, cwd=box.root / cwd).json["cases"]]


def test_the_store_and_the_changes(store):
    assert ids(store) == STORE
    assert ids(store, "--changes") == [CHANGE, *STORE]
    assert ids(store, "--change", "next/") == [CHANGE]


@pytest.mark.parametrize(
    ("cwd", "typed", "expected"),
    [
        ("", "auth", [LOGOUT, LOGIN]),
        ("", "features/auth/", [LOGOUT, LOGIN]),
        ("", "./.ratchet/features/auth/login.feature", [LOGIN]),
        ("", "auth.feature", [AUTH_FILE]),
        ("", "features", STORE),
        (".ratchet/evals", "../features/auth/deep", [LOGOUT]),
        (".ratchet/features/auth", "login.feature", [LOGIN]),
        (".ratchet/features/auth", ".", [LOGOUT, LOGIN]),
        (".ratchet/features/auth/deep", "..", [LOGOUT, LOGIN]),
    ],
)
def test_path_spellings(store, cwd, typed, expected):
    assert ids(store, "--path", typed, cwd=cwd) == expected


def test_a_path_may_lead_through_links(store):
    (store.root / ".ratchet/features").rename(store.root / "specs")
    (store.root / ".ratchet/features").symlink_to("../specs")
    (store.out / "link").symlink_to(store.root)
    assert ids(store, "--path", str(store.out / "link/specs/auth/deep")) == [LOGOUT]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_in_a_file_name_give_one_id_however_they_are_stored(box, form):
    box.feature(scenario("a"), file=unicodedata.normalize("NFD", "café/menu"))
    assert ids(box, "--path", unicodedata.normalize(form, "café")) == ["features/café/menu#a"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--path atuh", "in .ratchet/features/. Did you mean 'auth'?"),
        ("--path auth/login", "Did you mean 'auth/login.feature'?"),
        ("--path ../changes/archive", "is no .feature file, or folder of them, in .ratchet/features/."),
        ("--path ..", "is no .feature file, or folder of them, in .ratchet/features/."),
        ("--change nxet", "is no active change in .ratchet/changes/. Did you mean 'next'?"),
        ("--change archive", "Active changes: next."),
        ("--change archive/old", "Active changes: next."),
        ("--changes --path auth", "--changes and --path exclude each other."),
        ("--holdout --no-holdout", "--holdout and --no-holdout exclude each other."),
        ("--case features/auth/logn#a", f"Did you mean '{LOGIN}'?"),
    ],
)
def test_a_bad_scope_is_refused(store, flags, message):
    assert message in store.eval("set", *flags.split()).refusal


def test_tags_and_globs_narrow_the_scope(box):
    box.feature(scenario("a", "@fast"), scenario("ab"), "  @holdout\n  Rule: r\n", scenario("c", "@fast"))
    a, ab, c = (f"features/till#{slug}" for slug in ("a", "ab", "c"))
    assert ids(box, "--holdout") == [c]
    assert ids(box, "--no-holdout", "--tags", "@fast") == [a]
    assert ids(box, "--case", "*#a*", "--case", c, "--tags", "not @holdout") == [a, ab]


def test_a_broken_file_refuses_only_the_scopes_that_hold_it(store):
    store.write(".ratchet/features/authors/broken.feature", "Featur: f\n")
    assert store.eval("set").refusal.startswith(".ratchet/features/authors/broken.feature:1: ")
    assert ids(store, "--path", "auth") == [LOGOUT, LOGIN]


def test_links_are_followed_once_and_side_files_are_left_out(box):
    box.write("shared/menu.FEATURE", "Feature: f\n" + scenario("a"))
    for name in ("._menu.feature", ".#menu.feature", "menu.feature~"):
        box.write(f"shared/{name}", b"\xff")
    (box.root / ".ratchet/features/shared").symlink_to("../../shared")
    (box.root / "shared/loop").symlink_to("../.ratchet/features")
    assert ids(box) == ["features/shared/menu#a"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("shared", "links to a folder that is missing. Mend the link."),
        ("menu.feature", "can't be read: No such file or directory."),
    ],
)
def test_a_dangling_link_is_refused(box, name, message):
    (box.root / ".ratchet/features" / name).symlink_to("gone")
    assert box.eval("set").refusal == f".ratchet/features/{name}: {message}"


def test_a_folder_outside_any_project_is_refused(box):
    assert box.eval("set", cwd=box.out).refusal.endswith("or above it. `ratchet init` makes one.")
