import pytest

from couldfail.change.lineage import lineage
from couldfail.change.test_matching import SuccessorMatcher
from tests.reading import MemoryChange

PATH = "tests/test_a.py"
ADD = "def test_add():\n    assert add(2, 3) == 5\n"
BOTH = ADD + "    assert add(-1, 1) == 0\n"
CLI = "def test_{}(runner):\n    result = runner.invoke(cli, [{!r}])\n    assert result.exit_code == 0\n"
TABLE = "@pytest.mark.parametrize('a, b, total', [{}])\ndef test_table(a, b, total):\n    assert add(a, b) == total\n"


def descents(old, new, path=PATH):
    return lineage(MemoryChange({path: old}, {path: new})).descents


def heirs(old, new):
    return [heir.test.name for heir in descents(old, new)[0].successors]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (ADD, ADD.replace("test_add", "test_sum"), ["test_sum"]),
        (
            ADD,
            "class TestAdd:\n  def test_add(self):\n    self.assertEqual(add(2, 3), 5)",
            ["TestAdd.test_add"],
        ),
        (ADD, "def test_sum():\n    assert add(2, 3) > 0", ["test_sum"]),
        (ADD, "def test_sum():\n    assert plus(2, 3) == 5", ["test_sum"]),
        (BOTH, ADD + "def test_zero():\n    assert add(-1, 1) == 0", ["test_add", "test_zero"]),
        (
            ADD + "def test_b():\n    assert b()",
            "def test_b():\n    assert b()\n    assert add(2, 3) == 5",
            ["test_b"],
        ),
        (ADD, TABLE.format("(2, 3, 5), (1, 1, 2)"), ["test_table"]),
    ],
    ids=[
        "renamed",
        "into a class",
        "renamed and weakened",
        "with its function",
        "split",
        "merged",
        "into a table",
    ],
)
def test_successors_are_followed(old, new, expected):
    assert heirs(old, new) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ADD, "def test_add_too():\n    assert add(2, 2) == 4"),
        (ADD, "def test_add_too():\n    assert add(4, 1) == 5"),
        (ADD, "def test_mul():\n    assert mul(2, 3) == 6"),
        (ADD, TABLE.format("(1, 1, 2)")),
        (CLI.format("help", "--help"), CLI.format("version", "--version")),
        ("def test_a():\n    assert parse(EMPTY) is None", "def test_b():\n    assert parse(FULL)"),
        (
            CLI.format("a", "-x") + CLI.format("b", "-x") + "    assert more",
            CLI.format("b", "-x") + "    assert less",
        ),
    ],
)
def test_strangers_are_not_successors(old, new):
    assert heirs(old, new) == []


def test_test_that_a_later_definition_replaces_no_longer_runs():
    [heir] = descents(ADD, ADD + "def test_add():\n    pass")[0].successors
    assert (heir.test.line, heir.test.discoverable, heir.test.redefined_at) == (1, False, 3)


def test_later_definition_that_does_all_of_the_first_is_its_successor():
    [heir] = descents(ADD, ADD + BOTH)[0].successors
    assert (heir.test.line, heir.test.discoverable) == (3, True)


@pytest.mark.parametrize(("name", "offset"), [("test_renamed_{n}", 0), ("test_case_{n}", 1)])
def test_each_of_many_edited_tests_is_compared_with_only_a_few(monkeypatch, name, offset):
    def suite(name, variable, offset):
        test = "def " + name + "():\n    {v} = add({n}, {m})\n    assert {v} == {total}\n"
        return "".join(
            test.format(n=n, m=n + 7000, v=variable, total=2 * n + 7000 + offset) for n in range(300)
        )

    compared = []
    for method in ("is_rewrite", "took_work"):
        real = getattr(SuccessorMatcher, method)
        monkeypatch.setattr(
            SuccessorMatcher, method, lambda *given, real=real: compared.append(1) or real(*given)
        )
    found = descents(suite("test_case_{n}", "f", 0), suite(name, "g", offset))
    assert [d.successors[0].test.name for d in found] == [name.format(n=n) for n in range(300)]
    assert len(compared) < 300 * 40


def test_repeated_titles_are_told_apart():
    one, two = (
        "it('works', () => { assert.equal(f(1), 2) })\n",
        "it('works', () => { assert.equal(g(8), 9) })\n",
    )
    first, second = descents(one + two, two, "a.test.js")
    assert not first.successors and second.is_intact


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ("assert f(1) == 2", "assert f(1)", "weakened"),
        ("assert f(1) == 2", "assert 2 == f(1)", None),
        ("assert f(1) == 2", "got = f(1)\n    assert got == 2", None),
        ("assert f(1) == approx(2)", "assert f(1) == approx(2, abs=1)", "given a wider tolerance"),
        ("assert a == 2\n    assert name == 3", "assert name == 4", "removed"),
        ("assert f(1) == 2", "with suppress(Exception):\n        assert f(1) == 2", "swallowed"),
    ],
)
def test_weakening_is_named(old, new, how):
    [descent] = descents(f"def test_a():\n    {old}", f"def test_a():\n    {new}")
    assert (descent.weakening(descent.old.test.assertions[0]) or [None])[0] == how


def test_row_is_lost_only_when_no_table_has_it():
    both, first, second = (TABLE.format(rows) for rows in ("(1, 1, 2), (2, 3, 5)", "(1, 1, 2)", "(2, 3, 5)"))
    assert descents(both, first)[0].lost_rows == ["(2, 3, 5)"]
    assert descents(both, first + second.replace("test_table", "test_more"))[0].lost_rows == []


@pytest.mark.parametrize(
    ("after", "removed"),
    [
        ({"m.py": "def f(): ..."}, {"x"}),
        ({"m.py": None}, {"m", "f", "x"}),
        ({"m.py": None, "pkg/m.py": "def f(x): ..."}, set()),
        ({"m.py": "def f(x:"}, set()),
    ],
)
def test_names_are_removed_only_when_they_went_nowhere(after, removed):
    assert lineage(MemoryChange({"m.py": "def f(x): ..."}, after)).removed_names == removed


def test_test_widened_into_a_table_with_fresh_examples_is_followed():
    old = "def test_add_of_small_numbers():\n    a, b = 2, 30\n    assert add(a, b) == 32"
    new = TABLE.format("(2, 3, 5), (7, 8, 15)").replace("test_table", "test_add_small_numbers")
    assert heirs(old, new) == ["test_add_small_numbers"]


@pytest.mark.parametrize(
    ("name", "is_heir"), [("counts_cached_tokens_and_buffer", True), ("counts_fresh_tokens", False)]
)
def test_a_test_whose_name_grew_and_whose_inputs_all_changed_is_the_same_test(name, is_heir):
    test = "def test_percent_{}():\n    share = percent({{'size': {}, 'a': {}, 'b': {}}})\n    assert share == 50\n".format
    assert bool(heirs(test("counts_cached_tokens", 200, 75, 25), test(name, 9000, 4000, 500))) == is_heir
