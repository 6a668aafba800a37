"""Pass conditions. Each expected match is what JavaScript's `RegExp.test` gives."""

import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from regress import Regex
from support import command

from ratchet_tasks.judges.search import search
from ratchet_tasks.suite.conditions import parse_condition
from ratchet_tasks.suite.regexes import prepare_regex
from ratchet_tasks.system.cancel import Cancel
from ratchet_tasks.system.errors import Cancelled

DIRECTIVES = ["exit-zero", "exit 0", "exit code 0", "EXIT CODE 0", "Exit-Zero", " exit  0"]
MATCHES = [
    (r"^ok$", "ok\n", False),
    (r"^ok", "a\nok", False),
    (r"a.b", "a\rb", False),
    (r"a[^]b", "a\nb", True),
    (r"a[]", "a]", False),
    (r"\d", "\u0663", False),
    (r"^\w+$", "é", False),
    (r"\bcaf\b", "café", True),
    (r"\s", "\ufeff", True),
    (r"[\S]", "\xa0", False),
    (r"^[\d-x]+$", "1-x", True),
    (r"[[:digit:]]", "5", False),
    (r"(?<n>\d)-\k<n>", "4-4", True),
    (r"(?<$n>\d)-\1", "4-5", False),
    (r"^(a)?b\1$", "b", True),
    (r"^(a\1)$", "a", True),
    (r"a\12", "a\n", True),
    (r"\8\k", "8k", True),
    (r"\Aa\Z", "AaZ", True),
    (r"\p{L}", "p{L}", True),
    (r"a{,2}", "a", False),
    (r"a{e<=1}", "b", False),
    (r"a{1,99999999999}", "a", True),
    (r"(?<=\d+ )passed", "12 passed", True),
    (r"\cJ\x41\u00e9\/", "\nAé/", True),
    (r"^\ud83d\ude00$", "😀", True),
    ("😀 done", "😀 done", True),
]
ENDLESS = ("^(a|aa)+$", b"a" * 99 + b"b")
INVALID = {
    "(a": "parenthesis",
    "(?i)a)(b": "parenthesis",
    "[a": "bracket",
    "a\\": "escape",
    "(?P<n>a)": "group",
    "a{2,1}": "quantifier",
    "(?i)[z-a]": "Range",
}


def found(pattern, text):
    return Regex(prepare_regex(pattern)).find(text) is not None


@pytest.mark.parametrize(("pattern", "text", "expected"), MATCHES)
def test_a_regex_means_what_it_does_in_javascript(pattern, text, expected):
    assert found(pattern, text) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("(?i)^été$", "ÉTÉ", True),
        ("(?m)^ok$", "a\r\nok\r\n", True),
        (r"(?i)test\W", "tests", False),
        (r"(?i)test[\W_]", "tests", False),
        (r"(?i)test[\W_]", "TEST_", True),
        (r"(?i)^[^\W\d]+$", "Kiosks", True),
        (r"(?i)^[^\Ws]+$", "Kiosks", False),
        (r"(?mi)[\x80-\uffff]", "kiosk", False),
        (r"(?i)\[\W]", "[-]", True),
        ("(?s)a.b", "a\nb", True),
        ("(?s:a.)b.", "a\nb\n", False),
    ],
)
def test_flags_hold_where_they_are_set(pattern, text, expected):
    assert found(pattern, text) == expected


@pytest.mark.parametrize("pattern", INVALID)
def test_an_invalid_regex_names_its_fault(pattern):
    with pytest.raises(ValueError, match=INVALID[pattern]):
        prepare_regex(pattern)


@given(st.text(min_size=1))
def test_escaped_text_matches_itself_and_nothing_shorter(text):
    pattern = "^" + re.sub(r"[\\^$.|?*+()[\]{}]", r"\\\g<0>", text) + "$"
    assert (found(pattern, text), found(pattern, text[1:])) == (True, False)


@given(st.sampled_from(DIRECTIVES), st.sampled_from([" ", ": ", ". ", " — ", ", "]), st.text())
def test_prose_may_follow_an_exit_directive(directive, separator, prose):
    assert parse_condition(directive) == parse_condition(directive + separator + prose) == ("exit", "")


@given(st.sampled_from(["contains", "regex"]), st.sampled_from(DIRECTIVES) | st.text())
def test_the_text_after_a_prefix_is_taken_as_typed(kind, text):
    assert parse_condition(f"{kind}:{text}") == (kind, text)


@pytest.mark.parametrize("typed", ["exit 1", "exit 01", "exit 0.5", "exit-zeros", "no exit 0", "Contains:a"])
def test_anything_else_is_text_to_find(typed):
    assert parse_condition(typed) == ("exit-and-contains", typed)


def test_conditions_decide_a_real_run(box):
    passing = {
        "default": command("true"),
        "directive": command("true", "Exit code 0 — all green"),
        "text": command("echo 3 passed", "3 passed"),
        "contains": command("echo a.c; false", "contains:a.c"),
        "regex": command("echo v1.10", r"regex:v(?<major>\d+)\.\d+"),
    }
    failing = {
        "printed": command("echo exit 0; false", "exit 0"),
        "nonzero": command("echo 3 passed; false", "3 passed"),
        "literal": command("echo abc", "contains:a.c"),
        "stderr": command("echo ok >&2", "regex:ok"),
    }
    box.cases(**passing, **failing)
    assert box.run().verdicts == dict.fromkeys(passing, "pass") | dict.fromkeys(failing, "fail")


def test_a_search_that_ran_out_of_time_does_not_spoil_the_next():
    cancel = Cancel()
    assert search("a", b"\xffa", 5, cancel)
    with pytest.raises(TimeoutError):
        search(*ENDLESS, 0.1, cancel)
    assert (search("a", b"b", 5, cancel), search("^$", b"", 5, cancel)) == (False, True)


def test_an_interruption_ends_a_search():
    cancel = Cancel()
    threading.Timer(0.3, cancel.set).start()
    with pytest.raises(Cancelled):
        search(*ENDLESS, 600, cancel)
