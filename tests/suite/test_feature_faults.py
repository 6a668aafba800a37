"""No scenario or step is lost silently."""

import pytest

from ratchet_tasks.suite.gherkin.cases import read_feature
from ratchet_tasks.system.errors import Refusal

OPENING = "Feature: Till\n  Scenario: Pays\n"


def refusal(text):
    with pytest.raises(Refusal) as caught:
        read_feature(text if isinstance(text, bytes) else text.encode(), "features/till.feature")
    return str(caught.value).replace(".ratchet/features/till.feature:", "")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Senario: a", "Scenario"),
        ("Scenraio: a", "Scenario"),
        ("Scénario: a", "Scenario"),
        ("Scenario : a", "Scenario"),
        ("Scenario\uff1aa", "Scenario"),
        ("Scenario 12: a", "Scenario"),
        ("Scenario a", "Scenario"),
        ("Scenario Outlne: a", "Scenario Outline"),
        ("Backgroud:", "Background"),
    ],
)
@pytest.mark.parametrize("above", ["", "  Scenario: b\n    Given b\n\n"], ids=["first", "later"])
def test_a_misspelt_title_is_refused(typed, meant, above):
    line = 2 + above.count("\n")
    message = refusal(f"Feature: Till\n{above}  {typed}\n    Then it prints\n")
    assert message == f"{line}: '{typed}' is no keyword here. Did you mean '{meant}:'?"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Then: a", "Then"),
        ("then: a", "Then"),
        ("Thne a", "Then"),
        ("Thne: a", "Then"),
        ("Givn a", "Given"),
        ("iven a", "Given"),
        ("Givnn a", "Given"),
        ("Giv;en a", "Given"),
        ("Wen a", "When"),
        ("WhenI pay", "When"),
        ("Givena till", "Given"),
        ("Adn a", "And"),
        ("And", "And"),
    ],
)
@pytest.mark.parametrize("above", ["", "    Given b\n"], ids=["first", "later"])
def test_a_misspelt_step_is_refused(typed, meant, above):
    line = 3 + above.count("\n")
    message = refusal(f"{OPENING}{above}    {typed}\n    Then it prints\n")
    assert message == f"{line}: '{typed}' is not a step. Did you mean '{meant} ...'?"


@pytest.mark.parametrize("typed", ["- Given a", "1. Given a", "**Given** a", "Give a till"])
def test_a_doubtful_line_is_refused_where_a_step_is_missing(typed):
    message = refusal(f"{OPENING}    {typed}\n    When I pay\n")
    assert message == f"3: '{typed}' is not a step. Did you mean 'Given ...'?"


def test_a_doubtful_line_with_a_doc_string_is_refused():
    assert refusal(f'{OPENING}  Give a\n  """\n  b\n  """\n  Given c').startswith(
        "3: 'Give a' is not a step."
    )


def test_a_misspelt_step_is_refused_among_keywords_aligned_to_the_right():
    assert refusal(f"{OPENING}  Given a\n    Adn b\n").startswith("4: 'Adn b' is not a step.")


def test_a_scenario_whose_only_steps_are_a_list_is_refused():
    assert refusal(f"{OPENING}    - Then a\n") == "3: '- Then a' is not a step. Did you mean 'Then ...'?"


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ("  Given a\n  When b\n", "2: 'Given a'"),
        ("  Test: a\n    Given a\n    And b\n    Then c\n", "3: 'Given a'"),
        ("  Test: a\n    Then c\n", "3: 'Then c'"),
        ("  # Scenario: a\n    When a\n      wrapped\n    Then b\n", "3: 'When a'"),
        ("  Scenario Outline: a\n    Given a\n  Examples:\n    And b\n", "5: 'And b'"),
    ],
)
def test_steps_outside_a_scenario_are_refused(body, start):
    message = refusal(f"Feature: Till\n{body}")
    assert message == f"{start} belongs to no scenario. Put a `Scenario:` line above it."


@pytest.mark.parametrize(
    ("typed", "below"),
    [
        ("Senario: b", "Given c"),
        ("Senario: b", "When c"),
        ("Senario: b", "In coins.\n    Given c"),
        ("Scenario 2: b", "When c"),
        ("Scenario b", "Given c"),
    ],
)
def test_a_misspelt_title_is_refused_although_indented_like_a_wrapped_line(typed, below):
    message = refusal(f"{OPENING}    Then a\n      {typed}\n    {below}\n")
    assert message == f"4: '{typed}' is no keyword here. Did you mean 'Scenario:'?"


def test_a_title_without_its_colon_is_refused_above_a_description_too():
    message = refusal("Feature: Till\n  Scenario Pays\n    In coins.\n    Then it prints\n")
    assert message == "2: 'Scenario Pays' is no keyword here. Did you mean 'Scenario:'?"


@pytest.mark.parametrize("between", ["\n", "    # why\n", "      | a |\n"])
def test_words_that_are_not_directly_under_a_step_are_refused(between):
    assert refusal(f"{OPENING}    Then it\n{between}      prints\n") == (
        "5: 'prints' is not a step. Start it with a keyword or `#`, or indent it under its step."
    )


def test_each_near_miss_of_a_file_is_reported_once():
    text = "Feature: f\n Senario: a\n  Given a\n   wrapped\n  Thne b\n   wrapped\n Exampels:\n  | a |\n"
    assert refusal(text).split("\n") == [
        "2: 'Senario: a' is no keyword here. Did you mean 'Scenario:'?",
        "5: 'Thne b' is not a step. Did you mean 'Then ...'?",
        "7: 'Exampels:' is no keyword here. Did you mean 'Examples:'?",
    ]


def test_an_invisible_character_is_spelt_out():
    assert (
        refusal(f"{OPENING}  \u200bThen a\n") == "3: '\\u200bThen a' is not a step. Did you mean 'Then ...'?"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Funktion: Kasse\n",
            "1: 'Funktion: Kasse' stands where Gherkin needs `Feature:`. "
            "Another language needs a first line such as `# language: fr`.",
        ),
        ("# language: zz\nFeature: a\n", "1: Language not supported: zz. Correct this line."),
        (
            f"{OPENING}  Given a\n    b\n    c\n  | 1 |\n  | 1 | 2 |\n",
            "7: inconsistent cell count within the table. Correct this line.",
        ),
        (f'{OPENING}  Given a\n  """\n  b', "6: the file ends inside a doc string. Close it."),
        (f"{OPENING}  @late", "4: the file ends where Gherkin needs a keyword after the tags."),
        ("@two words\nFeature: a\n", "1: A tag may not contain whitespace. Correct this line."),
        (f"{OPENING}  Given é".encode("latin-1"), "3: not UTF-8. Save the file as UTF-8."),
        (b"\xef\xbb\xbfFeature: a\r\r\xe9", "3: not UTF-8. Save the file as UTF-8."),
        (OPENING.encode("utf-16"), "1: not UTF-8. Save the file as UTF-8."),
        (OPENING.encode("utf-16-le"), "1: holds a NUL character. Save the file as UTF-8."),
    ],
)
def test_what_is_not_gherkin_is_refused_at_its_true_line(text, message):
    assert refusal(text) == message
