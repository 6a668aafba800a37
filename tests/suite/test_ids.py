import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenario

from ratchet_tasks.suite.case import IdGuesser, number_slugs, slugify
from ratchet_tasks.suite.gherkin.cases import read_feature
from ratchet_tasks.system.errors import Refusal


def slugs(*scenarios):
    cases = read_feature(("Feature: Till\n" + "".join(scenarios)).encode(), "features/v1.2/till.feature")
    return [case.id.removeprefix("features/v1.2/till#") for case in cases]


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        ([" Pays: 2 x_TEA! ", "Déjà vu", "日本", ""], ["pays-2-x-tea", "d-j-vu", "scenario", "scenario-2"]),
        (["tip", "Tip", "tip."], ["tip", "tip-2", "tip-3"]),
        (["tip", "tip", "tip 2"], ["tip", "tip-2", "tip-2-2"]),
        (["tip", "tip 2", "tip"], ["tip", "tip-2", "tip-3"]),
    ],
)
def test_titles_become_slugs(titles, expected):
    assert slugs(*map(scenario, titles)) == expected


def test_an_id_tag_wins_over_any_title():
    assert slugs(scenario("pay"), scenario("New title", "@fast @id:pay")) == ["pay-2", "pay"]


@pytest.mark.parametrize("tags", ["@id:", "@id:a/b", "@id:a*", "@id:a @id:b"])
def test_a_bad_id_tag_is_refused(tags):
    with pytest.raises(Refusal, match=r"till\.feature:2: a scenario takes one @id:name"):
        slugs(scenario("pay", tags))


def test_an_id_tag_used_twice_is_refused():
    with pytest.raises(Refusal, match=r"till\.feature:7: @id:x is used twice in this file"):
        slugs(scenario("a", "@id:x"), scenario("b", "@id:x"))


@given(st.text())
def test_a_slug_is_kebab_case_and_its_own_slug(title):
    slug = slugify(title)
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", slug)
    assert slugify(slug) == slug


@given(st.lists(st.sampled_from(["a", "a-2", "a-3", "a-2-2", "b"]), min_size=1))
def test_ids_are_unique_and_a_new_last_scenario_moves_none(typed):
    numbered = number_slugs(typed, set())
    assert len(set(numbered)) == len(typed)
    assert number_slugs(typed[:-1], set()) == numbered[:-1]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("features/till#pay", "features/till#pays"),
        ("features/till.feature#pays", "features/till#pays"),
        ("old#counts", "features/stock#counts"),
        ("features/stok#count", "features/stock#counts"),
        ("features/stok#*", "features/stock#*"),
        ("zzz#zzz", None),
    ],
)
def test_the_nearest_id_is_suggested(typed, meant):
    guesser = IdGuesser(["features/till#pays", "features/till#refunds", "features/stock#counts"])
    assert guesser.suggest(typed) == (f" Did you mean '{meant}'?" if meant else "")
