"""A binding must not slide onto another scenario unnoticed."""

import pytest
from support import command

PAY, REFUND, TIP = "支払い", "返金", "チップ"


def write(box, *titles, step="it works", tag=""):
    box.feature(
        *(f"  {tag.format(n)}\n  Scenario: {title}\n    Then {step}\n" for n, title in enumerate(titles))
    )


def bind(box, **runs):
    box.spec({f"features/till#{slug.replace('_', '-')}": command(run) for slug, run in runs.items()})


def shifted(box, *flags):
    errors = box.run(*flags).json["errors"]
    return [error["subject"].partition("#")[2] for error in errors if "`@id:name`" in error["message"]]


@pytest.fixture
def promoted(box):
    write(box, PAY, REFUND)
    bind(box, scenario="echo pay", scenario_2="echo refund")
    box.promote()
    return box


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        ((TIP, PAY, REFUND), ["scenario", "scenario-2"]),
        ((PAY, TIP, REFUND), ["scenario-2"]),
        ((REFUND, PAY), ["scenario", "scenario-2"]),
        ((REFUND,), ["scenario"]),
        ((PAY, REFUND, TIP), []),
        ((PAY, TIP), []),
    ],
    ids=["above", "between", "swapped", "removed", "appended", "retitled"],
)
def test_a_shift_is_an_error(promoted, titles, expected):
    write(promoted, *titles)
    assert shifted(promoted) == expected


def test_a_shift_is_seen_in_a_narrowed_run(promoted):
    write(promoted, TIP, PAY, REFUND)
    assert shifted(promoted, "--case", "features/till#scenario-2") == ["scenario-2"]


def test_a_shift_is_seen_although_the_steps_changed_too(promoted):
    write(promoted, TIP, PAY, REFUND, step="it works well")
    assert shifted(promoted) == ["scenario", "scenario-2"]


def test_a_shift_is_seen_in_a_baseline_without_titles(box):
    box.feature("  Scenario:\n    Then a\n", "  Scenario:\n    Then b\n")
    bind(box, scenario="echo a", scenario_2="echo b")
    box.promote()
    box.feature("  Scenario:\n    Then b\n", "  Scenario:\n    Then a\n")
    assert (box.run().status, shifted(box)) == (3, ["scenario", "scenario-2"])


def test_edited_steps_are_no_shift(promoted):
    write(promoted, PAY, REFUND, step="it works well")
    assert promoted.run().status == 0


def test_bindings_that_moved_with_their_scenarios_are_no_shift(promoted):
    write(promoted, TIP, PAY, REFUND)
    bind(promoted, scenario="echo tip", scenario_2="echo pay", scenario_3="echo refund")
    assert promoted.run().status == 0


def test_the_suggested_tags_end_the_error(promoted):
    write(promoted, TIP, PAY, REFUND, tag="@id:n{}")
    bind(promoted, n0="echo tip", n1="echo pay", n2="echo refund")
    assert promoted.run().status == 0


def test_a_pattern_follows_any_shift(box):
    write(box, PAY, REFUND)
    box.spec({"features/till#*": command("true")})
    box.promote()
    write(box, TIP, PAY, REFUND)
    assert box.run().status == 0
