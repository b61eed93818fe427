"""A new test must not owe its pass to the hash seed."""

import sys

import pytest

from couldfail.languages.python import sets
from tests.engine.runners.samples import UNITTEST, unittests

SOURCE = "def tags(text):\n    return list(set(text.split()))\n"
LUCKY = {"PYTHONHASHSEED": "0"}


def lucky_test(project):
    order = project.run(
        sys.executable, "-c", f"{SOURCE}print(tags('red green blue'))", env=LUCKY
    ).stdout.strip()
    return {"test_calc.py": unittests(f"assert tags('red green blue') == {order}")}


def test_a_test_that_relies_on_the_order_of_a_set_is_flaky(project):
    project.commit({"calc.py": SOURCE}).write(lucky_test(project))
    report = project.check(*UNITTEST, env=LUCKY)
    assert (report.verdict, report.rules()) == ("unproven", {"flaky-test"})
    assert project.run("sh", "-c", report.finding("flaky-test")["reproduce"]).returncode == 1


def test_a_project_that_pins_the_seed_is_left_alone(project):
    project.commit({"calc.py": SOURCE, ".envrc": "export PYTHONHASHSEED=0\n"}).write(lucky_test(project))
    assert project.check(*UNITTEST, env=LUCKY).verdict == "proven"


def test_a_test_that_sorts_the_set_is_proven(project):
    tests = unittests("assert sorted(tags('b a b')) == ['a', 'b']")
    assert (
        project.commit({"calc.py": SOURCE}).write({"test_calc.py": tests}).check(*UNITTEST).verdict
        == "proven"
    )


@pytest.mark.parametrize(
    ("result", "is_tried"),
    [
        ("', '.join({w for w in a})", True),
        ("list(a.keys() - b)", True),
        ("hash(a) % 4", True),
        ("sorted(set(a), key=len)", True),
        ("defaultdict(set)", True),
        ("sorted(set(a))", False),
        ("a in {'x', 'y'}", False),
        ("len(set(a))", False),
        ("isinstance(a, set)", False),
    ],
)
def test_seeds_are_spent_only_where_order_can_show(result, is_tried):
    data = f"def f(a, b):\n    return {result}\n".encode()
    assert sets.places_showing_order({"a.py": data}) == ({("a.py", "f")} if is_tried else set())


@pytest.mark.parametrize(
    ("files", "places"),
    [
        (["KINDS = {'a'}\ndef f(a):\n    return a in KINDS"], ""),
        (["KINDS = {'a'}\ndef f(a):\n    return a in KINDS", "def g():\n    return list(a.KINDS)"], "g"),
        (["KINDS = {'a'}\nORDER = list(KINDS)"], "top"),
        (
            [
                "def f(a):\n    seen = set()\n    seen.add(a)\n    return len(seen)\ndef g(seen):\n    return seen"
            ],
            "",
        ),
        (["def f(a):\n    b = set(a) - {1}\n    c = b\n    if c:\n        return ' '.join(c)"], "f"),
        (["def f(a):\n    b = set(a)\n    return b.pop()"], "f"),
        (["def f(a):\n    b = {'k': set(a)}\n    return b"], "f"),
        (["def f():\n    global B\n    B = set()\ndef g():\n    return [*B]"], "g"),
        (
            [
                "class A:\n    def __init__(self):\n        self.b = set()\n    def f(self):\n        yield from self.b"
            ],
            "f",
        ),
        (
            [
                "class A:\n    def __hash__(self):\n        return hash(self.a)\n    def f(self):\n        self.done.set()"
            ],
            "",
        ),
    ],
)
def test_a_set_is_followed_through_its_variables(files, places):
    found = sets.places_showing_order({str(number): text.encode() for number, text in enumerate(files)})
    assert {name or "top" for _, name in found} == set(places.split())
