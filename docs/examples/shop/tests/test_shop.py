from shop import total


def test_small_order():
    assert total([1200, 800]) == 2495


def test_free_shipping():
    assert total([5000]) == 5000
