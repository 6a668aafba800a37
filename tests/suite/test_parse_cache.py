"""The parse cache only ever saves time."""

import os
import re

import pytest
from support import by_model, command, scenario

CACHE = ".ratchet/evals/fixtures_cache"


@pytest.fixture
def warm(box):
    box.cases(a=command("true", "regex:a+"), b=by_model(jury={"votes": 3}, agent={"name": "codex"}))
    box.settings(jobs=2)
    box.listing = box.eval("set", "--json").json
    return box


def parsers_used(box, *flags):
    listed = box.call("env", "PYTHONPROFILEIMPORTTIME=1", "ratchet", "eval", "set", *flags)
    assert listed.status == 0
    return set(re.findall(r"\| +(yaml|gherkin|regress|doit)$", listed.stderr, re.MULTILINE))


def test_an_unchanged_suite_is_listed_without_its_parsers(warm):
    assert parsers_used(warm) == set()
    assert warm.eval("set", "--json").json == warm.listing


def test_an_edit_is_seen_although_size_and_time_stay(warm):
    file = warm.root / ".ratchet/features/till.feature"
    before = file.stat()
    file.write_text(file.read_text().replace("Scenario: b", "Scenario: c"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(warm.eval("set", "--json").cases) == ["a", "c"]


def test_a_moved_file_gets_its_new_ids(warm):
    (warm.root / ".ratchet/features/till.feature").rename(warm.root / ".ratchet/features/desk.feature")
    assert warm.eval("set", "--json").cases["a"]["id"] == "features/desk#a"


def test_a_narrowed_call_keeps_the_entries_of_other_files(box):
    for number in range(30):
        box.feature(scenario("a"), file=f"f{number}")
    assert parsers_used(box) == {"gherkin"}
    box.feature(scenario("b"), file="f0")
    assert parsers_used(box, "--path", "f0.feature") == {"gherkin"}
    assert parsers_used(box) == set()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"receipt", b"invoice")],
    ids=["emptied", "cut", "edited"],
)
def test_a_damaged_cache_is_rebuilt(warm, damage):
    for name in ("features", "specs", "config"):
        (file,) = (warm.root / CACHE).rglob(name)
        file.write_bytes(damage(file.read_bytes()))
    assert warm.eval("set", "--json").json == warm.listing
    assert parsers_used(warm) == set()


def test_a_cache_that_cannot_be_written_does_no_harm(warm):
    warm.env["RATCHET_CACHE_DIR"] = str(warm.write("a-file", "") / "cache")
    listed = warm.eval("set", "--json")
    assert (listed.status, listed.stderr, listed.json) == (0, "", warm.listing)


def test_the_cache_stays_out_of_git(warm):
    warm.commit()
    assert warm.git("ls-files", CACHE) == ""


@pytest.mark.parametrize("text", ["tea-for-two", "postgres://till:tea-for-three@db/shop"])
def test_a_file_with_a_secret_is_not_kept(box, text):
    box.env["TILL_TOKEN"] = "tea-for-two"
    box.feature(f"  Scenario: a\n    Then it prints {text}\n")
    box.feature(scenario("harmless"), file="desk")
    box.spec({"features/till#a": command(f"echo {text}")})
    box.settings(agent={"command": f"judge {text}"})
    assert list(box.eval("set", "--json").cases) == ["harmless", "a"]
    kept = b"".join(file.read_bytes() for file in (box.root / CACHE).rglob("*") if file.is_file())
    assert (b"harmless" in kept, b"tea-for" in kept) == (True, False)
