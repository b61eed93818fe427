import pytest

from tests.engine.checks.shop import start

HEAD = "from unittest import mock\nimport pytest, shop\n\ndef test_new():\n    "
HOLLOW = {
    "asserts nothing": "shop.fee(3)",
    "always true": "due = shop.fee(3)\n    assert due == due",
    "from the code under test": "expected = shop.fee(3)\n    assert shop.fee(3) == expected",
    "tests the mock": "with mock.patch('shop.fee', return_value=1):\n        assert shop.fee(3) == 1",
    "never reaches": "for weight in []:\n        assert shop.fee(weight) == 1",
    "after the call that raises": "with pytest.raises(TypeError) as caught:\n        shop.fee()\n"
    "        assert str(caught.value) == 'heavy'",
    "swallows": "try:\n        assert shop.fee(3) == 1\n    except Exception:\n        pass",
}
SOUND = """
from unittest import mock
import shop

def expect(weight, due):
    assert shop.fee(weight) == due

def test_through_a_helper():
    expect(6, 3)

def test_in_a_loop():
    for weight in (2, 4):
        assert shop.fee(weight) * 2 == weight

def test_with_a_mocked_dependency():
    name = mock.Mock()
    name.strip.return_value = "bo"
    assert shop.label(name) == "Bo"

def test_a_weight_in_range():
    shop.require(1)

def test_is_deterministic():
    assert shop.fee(3) == shop.fee(3)
"""


@pytest.mark.parametrize("what", HOLLOW)
def test_a_hollow_new_test_is_a_warning_with_a_witness(project, what):
    report = (
        start(project)
        .write({"tests/test_new.py": HEAD + HOLLOW[what] + "\n"})
        .check(checks=None if what == "asserts nothing" else ["weak-tests"])
    )
    finding = report.finding("test-cannot-fail")
    assert (report.verdict, finding["path"], finding["level"]) == ("unproven", "tests/test_new.py", "warning")
    assert what in finding["message"]
    assert "still passes" in finding["witness"]


def test_sound_tests_that_look_hollow_stay_quiet(project):
    start(project).edit(
        "shop.py", "def label", "def require(w):\n    if w < 0:\n        raise ValueError\ndef label"
    ).commit()
    assert project.write({"tests/test_new.py": SOUND}).check().verdict == "proven"


def test_a_tautology_is_seen_without_running(project):
    report = start(project).write({"tests/test_new.py": HEAD + "assert True\n"}).check("--static")
    assert report.rules() == {"test-cannot-fail"}


@pytest.mark.parametrize(
    ("claim", "rules"),
    [
        ("assert shop.twice(3), 6", {"result-unchecked"}),
        ("assert shop.twice(3) == (lambda: shop.twice(1 + 2))()", {"result-unchecked", "function-unguarded"}),
        ("assert shop.twice(3) == sum([3, 3])", set()),
    ],
)
def test_a_result_must_be_held_to_an_independent_value(project, claim, rules):
    start(project).edit("shop.py", "def label", "def twice(n):\n    return 2 * n\ndef label")
    assert project.write({"tests/test_new.py": HEAD + claim + "\n"}).check().rules() == rules


def test_helpers_snapshots_and_the_mocks_of_other_tests_are_quiet_without_running(project):
    python = """
        import shop
        def test_with_a_lambda():
            weight = lambda: 4
            assert shop.fee(weight()) == 2
        def test_leaves_the_cart(cart):
            before = cart.total()
            shop.label("a")
            assert cart.total() == before
    """
    script = """
        test("one", () => {
          run({ width: vi.fn() });
          expect(run()).toBe(1);
        });
        test("two", () => {
          expect(width(2)).toBe(2);
        });
    """
    assert (
        not start(project).write({"tests/test_new.py": python, "a.test.js": script}).check("--static").rules()
    )
