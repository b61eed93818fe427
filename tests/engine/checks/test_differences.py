"""Old against new, on inputs near the tests' own."""

import json
import sys

import pytest

from tests.engine.runners.samples import UNITTEST, unittests

PAGE = "def page(items, limit=None):\n    return items[: {}]\n".format
OLD, WRONG, RIGHT = (
    PAGE("20 if limit is None else limit"),
    PAGE("limit or 20"),
    PAGE("limit if limit is not None else 20"),
)
TESTS = ("assert page([5, 6, 7], 2) == [5, 6]", "assert len(page(list(range(30)))) == 20")


def rewritten(project, old, new, *tests, added=()):
    project.commit({"calc.py": old, "test_calc.py": unittests(*tests)})
    return project.write({"calc.py": new, "test_calc.py": unittests(*tests, *added)})


def test_a_rewrite_that_breaks_an_untested_input_is_shown_with_a_script(project):
    report = rewritten(project, OLD, WRONG, *TESTS).check(*UNITTEST)
    (difference,) = report["differences"]
    assert report.rules() == {"behaviour-changed"}
    assert (difference["path"], difference["line"], difference["function"]) == ("calc.py", 2, "page")
    assert difference["call"].endswith("limit=0)") and difference["old"] == "[]"
    for source, printed in ((WRONG, difference["new"]), (OLD, difference["old"])):
        assert (
            project.write({"calc.py": source}).run(sys.executable, "-c", difference["script"]).stdout
            == f"{printed}\n"
        )


def test_refactor_refutes_a_difference_and_proves_an_equivalent_rewrite(project):
    assert rewritten(project, OLD, WRONG, *TESTS).check(*UNITTEST, "--refactor").verdict == "refuted"
    report = project.write({"calc.py": RIGHT}).check(*UNITTEST, "--refactor")
    assert (report.verdict, report["differences"]) == ("proven", [])
    assert report.check("differences")["counts"]["inputs"] > 50
    assert project.couldfail("check", "--static", "--refactor").returncode == 2


FEE = (
    "def fee(x):\n    if x {} 10:\n        return 0\n    if x < 0:\n        return {}\n    return 5\n".format
)
FIX = "assert fee(10) == 0"


@pytest.mark.parametrize(
    ("below_zero", "levels"),
    [("1", []), ("2", ["note"]), ("[][x]", ["warning"])],
    ids=["pinned", "other", "crash"],
)
def test_beside_a_test_that_fails_before_only_a_crash_is_a_warning(project, below_zero, levels):
    old, new = FEE(">", "1"), FEE(">=", below_zero)
    report = rewritten(project, old, new, "assert fee(11) == 0", "assert fee(3) == 5", added=[FIX]).check(
        *UNITTEST
    )
    assert [each["level"] for each in report["findings"] if each["rule"] == "behaviour-changed"] == levels


def test_an_objects_history_is_varied_and_its_private_state_is_not_compared(project):
    cart = """
        class Cart:
            def __init__(self):
                self._{0} = {1}
            def add(self, name, cents):
                {2}
            def total(self):
                return sum(self._{0}.values())
    """.format
    test = "c = Cart(); c.add('tea', 3); c.add('jam', 4); assert c.total() == 7"
    old = cart("lines", "{}", "self._lines[name] = self._lines.get(name, 0) + cents")
    report = rewritten(project, old, cart("prices", "{}", "self._prices[name] = cents"), test).check(
        *UNITTEST
    )
    assert report["differences"][0]["call"].startswith("cart = Cart(); cart.add(")
    assert report["differences"][0]["call"].endswith("; cart.total()")
    same = cart("prices", "{}", "self._prices[name] = cents + self._prices.get(name, 0)")
    assert project.write({"calc.py": same}).check(*UNITTEST)["differences"] == []


QUIET = {
    "refused": ("def f(n):\n    assert n > 0\n    return n\n", "def f(n):\n    return abs(n)\n"),
    "a helper": (
        "def _g(n):\n    return n\ndef f(n):\n    return _g(max(n, 1))\n",
        "def _g(n):\n    return n or 1\ndef f(n):\n    return _g(max(n, 1))\n",
    ),
    "chance": (
        "import random\ndef f(n):\n    return n if n == 2 else random.choice([1, 2])\n",
        "import random\ndef f(n):\n    return n if n == 2 else random.randint(1, 2)\n",
    ),
    "a clock": (
        "import time\ndef f(n):\n    return n if n == 2 else time.time_ns()\n",
        "import time\ndef f(n):\n    return n if n == 2 else 1 + time.time_ns()\n",
    ),
    "a set": (
        "def f(n):\n    return n if n == 2 else list({8, 1, n})\n",
        "def f(n):\n    return n if n == 2 else sorted({8, 1, n})\n",
    ),
    "a folder's contents": (
        "import os\ndef f(n):\n    return n if n == 2 else len(os.listdir())\n",
        "import os\ndef f(n):\n    return n if n == 2 else 1 + len(os.listdir())\n",
    ),
    "rounding": (
        "def f(n):\n    return n * 3 / 3\n",
        "def f(n):\n    return n * 0.1 * 3 / 0.3 if n != 2 else 2\n",
    ),
    "a hint": (
        "from typing import Literal\ndef f(n: Literal[2, 3]):\n    return n\n",
        "from typing import Literal\ndef f(n: Literal[2, 3]):\n    return {2: 2, 3: 3}[n]\n",
    ),
}


@pytest.mark.parametrize(("old", "new"), QUIET.values(), ids=QUIET)
def test_what_no_caller_could_tell_apart_is_no_difference(project, old, new):
    report = rewritten(project, old, new, "assert f(2) == 2").check(*UNITTEST, "--refactor")
    assert (report["differences"], report.check("differences")["status"]) == ([], "ran")


@pytest.mark.parametrize(
    ("tests", "use"),
    [
        (["assert f(2) == 2"], "n if by is None else n + 0 * by.imag"),
        (["assert f(2) == 2", "assert f(2, 3) == 2"], "n if isinstance(by or 0, int) and by != '' else 0"),
    ],
    ids=["never passed", "passed as a number"],
)
def test_a_parameter_without_a_hint_is_not_faulted_for_a_type_that_no_test_passes(project, tests, use):
    source = "def f(n, by=None):\n    return {}\n".format
    report = rewritten(project, source("n"), source(use), *tests).check(*UNITTEST, "--refactor")
    assert (report["differences"], report.check("differences")["status"]) == ([], "ran")


def test_an_import_inside_the_function_does_not_stop_the_search(project):
    source = "def f(n):\n    import wsgiref.types\n    return {}\n".format
    report = rewritten(project, source("n"), source("n or 1"), "assert f(2) == 2").check(*UNITTEST)
    assert [each["call"] for each in report["differences"]] == ["f(0)"]


def test_a_record_keeps_the_field_that_the_change_brings(project):
    source = "def f(row):\n    return [row['id'], {}]\n".format
    test = "assert f({'id': 1, 'kind': 'a'}) == [1, 'a']"
    report = rewritten(project, source("0"), source("row['kind']"), "pass", added=[test]).check(*UNITTEST)
    assert (report.verdict, report["differences"]) == ("proven", [])


def test_made_up_inputs_can_neither_do_harm_nor_run_for_ever(project, tmp_path):
    (precious := tmp_path / "precious").write_text("kept")
    source = f"""
        import os
        def f(n):
            if n == 0:
                os.remove({str(precious)!r})
            while n == 1:
                pass
            if n == 3:
                return bytearray(1 << 40)
            return {{}}
    """.format
    project.commit({"calc.py": source("n if n < 100 else 0"), "test_calc.py": unittests("assert f(2) == 2")})
    report = project.write({"calc.py": source("n")}).check(*UNITTEST, checks=["differences"])
    assert (report["differences"][0]["call"], precious.read_text()) == ("f(100)", "kept")


def test_a_survivor_is_named_with_an_input_and_an_equivalent_one_comes_last(project):
    source = "def price(n):\n    if n < 100:\n        return n\n    return n - 10\n"
    source += "def low(a, b):\n    if a < b + 0:\n        return a\n    return b\n"
    tests = ("assert price(5) == 5", "assert price(200) == 190", "assert low(1, 2) == 1 == low(2, 1)")
    project.commit({"calc.py": "", "test_calc.py": unittests("pass")})
    report = project.write({"calc.py": source, "test_calc.py": unittests("pass", *tests)}).check(*UNITTEST)
    first, last = (each["message"] for each in report["findings"] if each["rule"] == "mutant-survived")
    assert first.endswith("`<` changed to `<=` in price(); try `price(100)`")
    assert last.endswith("in low(); no input told it apart, so it may be equivalent")


def test_a_test_that_was_written_first_pins_the_change_that_makes_it_green(project):
    report = rewritten(project, FEE(">", "1"), FEE(">=", "1"), "assert fee(3) == 5", FIX).check(*UNITTEST)
    assert (report.verdict, report["differences"]) == ("proven", [])


def test_a_secret_that_a_test_passes_is_not_varied_into_the_report(project):
    project.env["API_TOKEN"] = "Walnut-Harbour-7-Quince"
    source = "def f(text):\n    return len(text) > {}\n".format
    report = rewritten(project, source(22), source(21), "assert f(os.environ['API_TOKEN'])").check(*UNITTEST)
    assert "Harbour" not in json.dumps(report)
