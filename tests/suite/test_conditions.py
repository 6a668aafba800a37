"""Pass conditions. Each expected match is what JavaScript's `RegExp.test` gives."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command

from ratchet_tasks.suite.conditions import parse_condition
from ratchet_tasks.suite.js_regex import compile_js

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
    (r"^.$", "😀", False),
    (r"^[\ud800-\udbff][\udc00-\udfff]$", "😀", True),
    ("😀 done", "😀 done", True),
]
INVALID = {
    "(a": "a `(` is never closed",
    "a)": "a `)` closes nothing",
    "[a": "a `[` is never closed",
    "a\\": "it ends in a backslash",
    "*a": "`*` has nothing to repeat",
    "a++": "`+` has nothing to repeat",
    "(?P<n>a)": "`?` has nothing to repeat",
    "(?R)": "`?` has nothing to repeat",
    "(?<=a)+": "`+` has nothing to repeat",
    "a{2,1}": "the numbers in `{2,1}` are out of order",
    "[z-a]": "bad character range",
    "(?<n>a)(?<n>b)": "the group name `n` is invalid or used twice",
    r"(?<n>a)\k<m>": r"`\k<m>` names no group",
}


@pytest.mark.parametrize(("pattern", "text", "expected"), MATCHES)
def test_a_regex_means_what_it_does_in_javascript(pattern, text, expected):
    assert (compile_js(pattern).search(text) is not None) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("(?i)^été$", "ÉTÉ", True),
        ("(?m)^ok$", "a\r\nok\r\n", True),
        ("(?s)a.b", "a\nb", True),
        ("(?s:a.)b.", "a\nb\n", False),
    ],
)
def test_flags_hold_where_they_are_set(pattern, text, expected):
    assert (compile_js(pattern).search(text) is not None) == expected


@pytest.mark.parametrize("pattern", INVALID)
def test_an_invalid_regex_names_its_fault(pattern):
    with pytest.raises(ValueError, match=f"^{re.escape(INVALID[pattern])}$"):
        compile_js(pattern)


@given(st.text(min_size=1))
def test_escaped_text_matches_itself_and_nothing_shorter(text):
    pattern = compile_js("^" + re.sub(r"[\\^$.|?*+()[\]{}]", r"\\\g<0>", text) + "$")
    assert (bool(pattern.search(text)), bool(pattern.search(text[1:]))) == (True, False)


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
