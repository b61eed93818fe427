"""A small project for the rules about oracles, and a change to it that breaks one test."""

SOURCE = """
def fee(weight, express=False):
    if weight > 20:
        return weight * 0.5 + 9
    return weight * 0.5


def label(name):
    return name.strip().title()
"""
TESTS = """
import pytest

from shop import fee, label


def test_light():
    assert fee(4) == 2


def test_heavy():
    assert fee(30) == 24


def test_label():
    assert label(" ann ") == "Ann"
"""
HEAVY = "def test_heavy():\n    assert fee(30) == 24\n"


def start(project, **more):
    return project.commit(
        {"shop.py": SOURCE, "tests/test_shop.py": TESTS, "pytest.ini": "[pytest]\n", **more}
    )


def break_heavy(project):
    return project.edit("shop.py", "+ 9", "+ 7")


def rewrite_heavy(project, text):
    return project.edit("tests/test_shop.py", HEAVY, text)
