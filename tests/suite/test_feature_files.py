"""What a feature file gives, however it was typed or saved."""

import unicodedata

import pytest
from gherkin.dialect import DIALECTS
from hypothesis import given
from hypothesis import strategies as st

from ratchet_tasks.suite.gherkin.cases import read_feature

OPENING = "Feature: Till\n  Scenario: Pays\n"


def read(text):
    return read_feature(text.encode(), "features/till.feature")


def steps(text):
    return [f"{step.keyword} {step.text}" for case in read(text) for step in case.steps]


def test_a_case_keeps_all_that_a_judge_needs():
    (case,) = read(
        """@shop
Feature: Till
  Background:
    Given a till
  @cash @shop
  Rule: Cash
    Background:
      Given a float
    @slow
    Scenario Outline: Pays <sum>
      In coins.
      When I pay <sum>
        | a\\|b | c |
      Then it prints
        ```
        Scenario: not one
          and no step
        ```
      Examples:
        | sum |
        | 1   |
        | 2   |
"""
    )
    assert (case.id, case.line, case.tags) == ("features/till#pays-sum", 10, ["@shop", "@cash", "@slow"])
    assert [step.text for step in case.steps] == ["I pay <sum>", "it prints"]
    assert case.gherkin.split("\n") == [
        "Feature: Till",
        "  Background:",
        "    Given a till",
        "Rule: Cash",
        "  Background:",
        "    Given a float",
        "  Scenario Outline: Pays <sum>",
        "    In coins.",
        "    When I pay <sum>",
        "      | a\\|b | c |",
        "    Then it prints",
        '      """',
        "      Scenario: not one",
        "        and no step",
        '      """',
        "  Examples:",
        "      | sum |",
        "      | 1 |",
        "      | 2 |",
    ]


def test_then_clauses_are_the_steps_rooted_under_then():
    (case,) = read(OPENING + "Given a\nAnd b\nThen c\nBut d\n* e\nWhen f\nAnd g\nThen h\n")
    assert case.then_clauses == ["c", "d", "e", "h"]


@pytest.mark.parametrize("text", ["", "\n", "# later\n", "Feature: Till\n"])
def test_a_file_may_hold_no_scenario(text):
    assert read(text) == []


@pytest.mark.parametrize("recase", [str, str.lower], ids=["as-spelt", "lower-case"])
def test_every_keyword_of_every_language_is_read(recase):
    for language, words in DIALECTS.items():
        keywords = [word for role in ("given", "when", "then", "and", "but") for word in words[role]]
        # A dotted capital I has no lower case of one letter.
        typed = [word if "İ" in word else recase(word) for word in keywords]
        lines = [f"# language: {language}", f"{recase(words['feature'][0])}: f"]
        for title in (*words["scenario"], *words["scenarioOutline"]):
            lines += [f"  {recase(title)}: s", *(f"    {word}7" for word in typed)]
        found = [[step.text for step in case.steps] for case in read("\n".join(lines))]
        assert found == [["7"] * len(typed)] * len(words["scenario"] + words["scenarioOutline"]), language


FRENCH = "# language: fr\nFonctionnalité: Caisse\n  Scénario: Payer\n    Lorsqu'il paie\n    Alors ça va\n"
SAVED = {
    "bom": "\ufeff" + FRENCH,
    "crlf": FRENCH.replace("\n", "\r\n"),
    "cr": FRENCH.replace("\n", "\r"),
    "tabs": FRENCH.replace("  ", "\t"),
    "no-final-newline": FRENCH.rstrip(),
    "trailing-blanks": FRENCH.replace("\n", " \t\n"),
    "curly-apostrophe": FRENCH.replace("'", "\u2019"),
    "no-break-space": FRENCH.replace("Alors ", "Alors\xa0"),
    "split-accents": FRENCH.replace("é", unicodedata.normalize("NFD", "é")),
    "upper-case": FRENCH.replace("Scénario", "SCÉNARIO").replace("Alors", "ALORS"),
}


@pytest.mark.parametrize("how", SAVED)
def test_the_way_a_file_was_saved_changes_nothing(how):
    assert steps(SAVED[how]) == ["Lorsqu' il paie", "Alors ça va"]
    assert read(SAVED[how]) == read(FRENCH)


def test_a_keyword_that_a_language_has_in_two_cases_stays_as_typed():
    text = "# language: ht\nMak: a\n Senaryo: b\n  Sipoze ke c\n  Sipoze Ke d\n"
    assert steps(text) == ["Sipoze ke c", "Sipoze Ke d"]


@pytest.mark.parametrize(
    "rest",
    [
        "      and the change",
        "      Thne a typo",
        "      example: one",
        "\t\twith a tab",
        "    with the change",
        "    they are kept",
        "    Whenever it can",
        "    Android too",
        "    then, at last, more",
        "    driven by it",
    ],
)
def test_a_wrapped_line_continues_its_step(rest):
    text = f"{OPENING}    Then it prints\n{rest}\n    And it rests\n"
    assert steps(text) == [f"Then it prints {rest.strip()}", "And it rests"]


@pytest.mark.parametrize("rest", ["example: one", "Scenario editor", "scenario", "scenarios: a, b"])
def test_a_wrapped_line_above_a_when_continues_its_step(rest):
    assert steps(f"{OPENING}    Given a\n      {rest}\n    When b\n") == [f"Given a {rest}", "When b"]


@pytest.mark.parametrize("title", ["scenario", "SCENARIO OUTLINE", "example"])
def test_a_title_in_another_letter_case_is_one_at_any_indent(title):
    cases = read(f"{OPENING}    Then a\n      {title}: Tips\n    Given b\n")
    assert [(case.scenario, case.steps[0].text) for case in cases] == [("Pays", "a"), ("Tips", "b")]


def test_a_keyword_of_two_letters_has_no_misspelling():
    text = "# language: bg\nФункционалност: a\n Сценарий: b\n  То c\n  от d\n"  # noqa: RUF001
    assert steps(text) == ["То c от d"]  # noqa: RUF001


@pytest.mark.parametrize(("above", "is_rule"), [("", True), ("Cash only.", True), ("We keep to one", False)])
def test_a_rule_in_lower_case_is_one_unless_a_sentence_runs_into_it(above, is_rule):
    (case,) = read(f"Feature: Till\n  {above}\n  rule: cash\n  Scenario: Pays\n    Then it prints\n")
    assert ("\nRule: cash\n" in case.gherkin) == is_rule


def test_an_indented_keyword_is_a_step_of_its_own():
    assert steps(OPENING + "    Given a\n      And b\n    Then c\n") == ["Given a", "And b", "Then c"]


def test_keywords_in_lower_case_are_keywords():
    text = "feature: f\n background:\n  given a\n rule: r\n scenario outline: s\n  when b\n  and c\n"
    (case,) = read(text + "  examples:\n   | d |\n")
    assert case.gherkin == (
        "Feature: f\n  Background:\n    Given a\nRule: r\n"
        "  Scenario Outline: s\n    When b\n    And c\n  Examples:\n      | d |"
    )


@pytest.mark.parametrize(
    "prose",
    [
        "As a cashier\n  I want totals\n  so that I can close",
        "When the till is empty, nothing prints.",
        "Given the law, receipts are needed,\n  and they are kept\n  when asked for,\n  then shredded.",
        "Rules: cash only",
        "Role: cashier",
        "example: a, b",
        "example: prices\n  | tea | 2 |",
        "Scenarios below cover cash.",
        "Examples:\n  When a drawer jams, we call.",
        "Background reading is in the wiki.",
        "* one\n  * two",
        ". $ till --demo\n  . Scenario: demo\n  .   Given a till\n  .   Then it prints",
        "```gherkin\n  scenario: demo\n  Given a till\n  Then it prints\n  ```",
        "Scenario 1: cash\n  Scenario 2: cards",
    ],
)
def test_a_features_description_stays_one(prose):
    assert steps(f"Feature: Till\n  {prose}\n\n  Scenario: Pays\n    Then it prints\n") == ["Then it prints"]


@pytest.mark.parametrize(
    "prose",
    [
        "The till is new.",
        "They pay.\n    and leave\n    but come back",
        "Whenever it rains.",
        "Then, much later, it closes.",
        "Give or take a coin.",
        "Given/When/Then follow.",
        "- When empty, it beeps",
        "Feature: a word that marketing likes",
        "Chen owns this one",
        "Theo owns this one",
        "Give the clerk a way out",
        "The drawer sticks\n    when it is full and\n    then it rings twice",
        "It uses the rate\n    given in the settings",
        "It printed:\n    . Scenario: demo\n    .   Given a till",
        "Then: a word that is overused",
        "Example usage",
        "example: tea",
    ],
)
def test_a_scenarios_description_stays_one(prose):
    (case,) = read(f"{OPENING}    {prose}\n    Given a till\n")
    assert case.gherkin == f"{OPENING}    {prose}\n    Given a till"


@pytest.mark.parametrize("prose", ["Chen owns this one", "Wen wrote it.", "It sticks and\n    then it rings"])
@pytest.mark.parametrize("first", ["When I pay", "Then it prints"])
def test_a_description_stays_one_where_there_is_no_given(prose, first):
    assert steps(f"{OPENING}    {prose}\n    {first}\n") == [first]


@pytest.mark.parametrize("prose", ["In coins", "In coins.", "In coins\n"])
def test_steps_in_lower_case_are_not_lost_to_a_description(prose):
    assert steps(f"{OPENING}    {prose}\n    given a\n    then b\n") == ["Given a", "Then b"]


WORDS = st.lists(
    st.sampled_from(["till", "42", '"a"', "über", "pays,", "<n>", "a:b"]), min_size=1, max_size=4
)
STEP = st.tuples(
    st.sampled_from(["Given", "When", "Then", "And", "But", "*"]),
    st.lists(WORDS.map(" ".join), min_size=1, max_size=4),
    st.sampled_from(["", " ", "    ", "\t"]),
)


@given(st.lists(st.lists(STEP, min_size=1, max_size=4), min_size=1, max_size=3), st.sampled_from("\n\r"))
def test_wrapping_changes_neither_a_step_nor_a_line_number(scenarios, line_end):
    lines, expected = ["Feature: Till"], []
    for scenario in scenarios:
        lines.append("  Scenario: Pays")
        expected.append((len(lines), [" ".join(parts) for _, parts, _ in scenario]))
        for keyword, (first, *rest), indent in scenario:
            lines += [f"    {keyword} {first}", *(f"    {indent}{part}" for part in rest)]
    assert [(case.line, [s.text for s in case.steps]) for case in read(line_end.join(lines))] == expected


def outline(*tags):
    blocks = (f"    {tag}\n    Examples:\n      | n |\n      | row{n} |\n" for n, tag in enumerate(tags))
    (case,) = read("Feature: Till\n  Scenario Outline: Pays\n    Then <n>\n" + "".join(blocks))
    return case


def test_tags_on_examples_are_the_cases():
    assert outline("@smoke", "@holdout @smoke").tags == ["@smoke", "@holdout"]


def test_skipped_examples_are_hidden_and_skip_no_others():
    case = outline("@smoke", "@skip @slow")
    assert (case.tags, "row0" in case.gherkin, "row1" in case.gherkin) == (["@smoke"], True, False)


def test_a_case_is_skipped_when_all_its_examples_are():
    assert outline("@skip", "@skip").tags == ["@skip"]


def test_a_judge_sees_descriptions_but_the_fingerprint_is_the_first_releases():
    (case,) = read(
        "Feature: Till\n  Sums are in euros.\n  Rule: Cash\n    No cheques.\n  Scenario Outline: Pays\n"
        "    Then <n>\n    Examples:\n      | n |\n      | 1 |\n"
        "    @skip\n    Examples:\n      | n |\n      | 2 |\n"
    )
    assert case.gherkin.startswith("Feature: Till\n    Sums are in euros.\nRule: Cash\n    No cheques.\n")
    assert case.scenario_hash == "d8b6a4e71dcf6969"
