"""Tests that were converted from unittest's classes to pytest's functions have not vanished."""

import pytest

from tests.engine.checks.ratchet.samples import STRICT, fired

CLASSES = """
    class CartTest(unittest.TestCase):
        def setUp(self):
            self.cart = Cart("EUR", tax=19)
            self.cart.add("pen", 3)

        def test_total(self):
            self.assertEqual(self.cart.total(), 357)

        def test_is_not_empty(self):
            self.assertFalse(self.cart.is_empty())

        def test_lists_items(self):
            self.assertIn("pen", self.cart.items)

        def test_refuses_none(self):
            with self.assertRaises(ValueError):
                self.cart.remove(None)

    class EmptyTest(unittest.TestCase):
        def setUp(self):
            self.cart = Cart("USD")

        def test_total(self):
            self.assertEqual(self.cart.total(), 0)

        def testFirst(self):
            self.assertIsNone(self.cart.first())
"""
FUNCTIONS = """
    @pytest.fixture
    def cart():
        made = Cart("EUR", tax=19)
        made.add("pen", 3)
        return made

    @pytest.fixture
    def empty():
        return Cart("USD")

    def test_{0}total(cart):
        assert cart.total() == 357

    def test_{0}is_not_empty(cart):
        assert not cart.is_empty()

    def test_{0}lists_items(cart):
        assert "pen" in cart.items

    def test_{0}refuses_none(cart):
        with pytest.raises(ValueError):
            cart.remove(None)

    def test_empty_total(empty):
        assert empty.total() == 0

    def test_first(empty):
        assert empty.first() is None
"""


def converted(after):
    return [
        line
        for line in fired({"test_a.py": CLASSES}, {"test_a.py": after}, config=STRICT)
        if "vanished" in line
    ]


@pytest.mark.parametrize("prefix", ["", "cart_"])
@pytest.mark.parametrize("has_fixtures", [True, False])
def test_every_test_has_a_successor(prefix, has_fixtures):
    text = FUNCTIONS.format(prefix)
    assert converted(text if has_fixtures else text[text.index("    def test_") :]) == []


def test_one_that_was_dropped_on_the_way_is_missed():
    assert converted(
        FUNCTIONS.format("").replace("def test_lists_items", "def other").replace('assert "pen" in', "return")
    )
