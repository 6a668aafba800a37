import pytest

from ratchet_tasks.system.errors import Refusal
from ratchet_tasks.verdict.scope import Scope

CASES = {
    "features/pay#cash": [],
    "features/pay/card#chip": ["@fast"],
    "features/pay/card#swipe": ["@fast", "@holdout"],
    "features/payroll#monthly": ["@holdout"],
    "features/caf\u00e9/menu#tea": None,
    "changes/tips/features/jar#tip": [],
}


@pytest.mark.parametrize(
    ("scope", "slugs"),
    [
        (Scope("store"), "cash chip swipe monthly tea"),
        (Scope("changes"), "cash chip swipe monthly tea tip"),
        (Scope("change", "tips"), "tip"),
        (Scope("change", "tip"), ""),
        (Scope("path", "./pay/", "features/pay"), "chip swipe"),
        (Scope("path", "typed", "features/pay.feature"), "cash"),
        (Scope("path", "typed", "features/pay.FEATURE"), "cash"),
        (Scope("path", "typed", "features/cafe\u0301"), "tea"),
        (Scope("path", "pay/"), "chip swipe"),
        (Scope("path", "features/pay/card.feature"), "chip swipe"),
        (Scope("store", holdout=True), "swipe monthly"),
        (Scope("store", holdout=False), "cash chip"),
        (Scope("store", tags="@fast and\n not @holdout"), "chip"),
        (Scope("store", tags="not (@fast or @holdout)"), "cash"),
        (Scope("store", holdout=True, tags="@fast"), "swipe"),
        (Scope("store", cases=["*#c*", "*#tea"]), "cash chip tea"),
        (Scope("store", ids=["features/pay#cash", "changes/tips/features/jar#tip"]), "cash"),
        (Scope("store", ids=[]), ""),
    ],
)
def test_what_a_scope_covers(scope, slugs):
    covers = scope.matcher()
    assert [name.partition("#")[2] for name, tags in CASES.items() if covers(name, tags)] == slugs.split()
    assert scope.is_narrowed() == (len(slugs.split()) < 5)


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("@a or wip", "'wip' is no tag."),
        ("@a AND @b", "'AND' is no tag."),
        ("not @\udcff", "'@\udcff' is no tag."),
        (" ", "'' is no tag."),
        ("@a and", "'@a and' is no tag expression."),
        ("(@a", "'(@a' is no tag expression."),
    ],
)
def test_a_bad_tag_expression_is_refused(expression, fault):
    with pytest.raises(Refusal) as refusal:
        Scope("store", tags=expression).matcher()
    assert str(refusal.value) == f"--tags: {fault} Write it like '@fast and not @wip'."


def test_a_tag_may_hold_escaped_brackets():
    assert Scope("store", tags=r"@bug\(12\)").matcher()("features/a#b", ["@bug(12)"])


def test_a_tag_expression_has_at_most_400_words():
    assert Scope("store", tags="not " * 399 + "@a").matcher()("features/a#b", [])
    with pytest.raises(Refusal, match=r"^--tags: longer than the limit of 400 words\.$"):
        Scope("store", tags="not " * 400 + "@a").matcher()
