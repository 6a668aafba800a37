import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratchet_tasks.system.output import Output
from ratchet_tasks.system.secrets import Secrets

KEY = "BEGIN MADE-UP KEY\nQUJDREVGR0hJSktM\nTU5PUFFSU1RVVldY\n=="


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("GH_TOKEN_2", "12345678", True),
        ("my_secret", "12345678", True),
        ("PGPASSWORD", "12345678", True),
        ("API_KEY", "12345678", True),
        ("API_KEY", "1234567", False),
        ("KEYBOARD", "12345678", False),
        ("API_KEY_FILE", "12345678", False),
    ],
)
def test_which_variables_are_secrets(name, value, masked):
    assert Secrets({name: value}).mask(f"<{value}>") == ("<***>" if masked else f"<{value}>")


@pytest.mark.parametrize(
    ("value", "printed", "masked"),
    [
        (KEY, KEY, "***"),
        (KEY, json.dumps(KEY), '"***"'),
        (KEY, KEY.replace("\n", "\r\n"), "***"),
        (KEY, KEY.replace("\n", " "), "***"),
        (KEY, KEY.replace("\n", "\n> "), "***\n> ***\n> ***\n> =="),
        ("p@ss word/1", "?a=p%40ss+word%2F1&b=p%40ss%20word%2F1", "?a=***&b=***"),
        ("abcdabcd", "abcdabcdabcd", "***"),
    ],
)
def test_the_ways_in_which_programs_print_a_secret(value, printed, masked):
    assert Secrets({"A_KEY": value}).mask(printed) == masked


def test_secrets_that_overlap_leave_nothing_of_either():
    assert Secrets({"A_KEY": "12345678ab", "B_KEY": "abcdefgh"}).mask("<12345678abcdefgh>") == "<***>"


@pytest.mark.parametrize("password", ["x", "p@ss", "t" * 2000])
def test_a_password_in_any_url(password):
    text = f"https://me:{password}@host:80/a@b and http://host:80/x@y"
    assert Secrets({}).mask(text) == "https://me:***@host:80/a@b and http://host:80/x@y"


def test_the_password_of_a_variables_url_is_a_secret_on_its_own():
    assert Secrets({"DATABASE": "pg://me:open%20sesame@db"}).mask("open%20sesame, open sesame") == "***, ***"


@given(st.lists(st.sampled_from(["SECRETVALUE", "x://u:PASS@h ", "é", "." * 4000]), max_size=12), st.data())
def test_no_cut_shows_a_part_of_a_secret_or_loses_the_end(tmp_path_factory, pieces, data):
    output = Output(str(tmp_path_factory.getbasetemp()), Secrets({"A_KEY": "SECRETVALUE"}))
    for piece in [*pieces, "end"]:
        output.append(piece.encode())
    kept = output.masked_end(data.draw(st.integers(6, 40) | st.integers(6, 20_000)))
    assert kept.endswith(b"end")
    assert not set(kept) & set(b"SECRETVALUEPASS")
