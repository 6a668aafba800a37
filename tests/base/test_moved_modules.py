"""A renamed module needs no approval, and its tests keep what the base expected."""

import pytest
from base.projects import both, edit, gate, move

from ratchet_tasks.trees.moved_modules import MovedModules

TESTS = "tests/test_till.py"


def test_the_bases_tests_follow_the_module_and_still_catch_a_bug(box, shop_of):
    shop = shop_of("pytest")
    both(move("till.py", "shop/sums.py"), edit(TESTS, "from till", "from shop.sums"))(box)
    assert gate(box, "--frozen").status == 0
    both(edit("shop/sums.py", "price + tip", "price * tip"), edit(TESTS, "23", "60"))(box)
    [expectation] = gate(box).json["changedExpectations"]
    assert expectation["id"] == shop.caught
    assert "60 == 23" in expectation["evidence"]


@pytest.mark.parametrize(
    ("old", "new", "follows"),
    [
        ("from shop import cart", "from shop import basket", True),
        ("assert shop.cart.total() == 3", "assert shop.basket.total() == 3", True),
        ('@patch("shop.cart.tax")', '@patch("shop.basket.tax")', True),
        ('} from "../shop/cart.js";', '} from "../shop/basket.js";', True),
        ("assert cart.total() == 3", "assert basket.total() == 4", False),
        ('assert saved == "cart.json"', 'assert saved == "basket.json"', False),
        ("from shop import total", "from basket import total", False),
        ("from shop.tax import rate", "from shop.basket import rate", False),
    ],
)
def test_only_the_modules_name_is_taken_from_the_branch(old, new, follows):
    moved = MovedModules(["src/shop/cart.py"], ["src/shop/basket/__init__.py"])
    assert moved.follow(old.encode(), new.encode()).decode() == (new if follows else old)
