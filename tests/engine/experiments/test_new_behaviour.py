"""New tests that pass on the old code prove a refactor, and no new behaviour."""

from types import SimpleNamespace

import pytest

from couldfail.engine.experiments import new_behaviour
from couldfail.engine.mutation.plan import plan
from couldfail.engine.runners.base import StatementCoverage
from tests.change.test_exclusions import imagine
from tests.engine.runners.samples import UNITTEST, unittests

PY = "def f(name, n):\n    if n > 3:\n        return name.strip() * 2\n    return name\n"
JS = "function f(name, n) {\n  if (n > 3) {\n    return name.trim();\n  }\n  return name;\n}\n"


def first(line):
    return PY.replace(":\n", f":\n    {line}\n", 1)


def is_new_behaviour(new, survivors=()):
    """Given that the tests run every statement, and kill each mutant but those of some operators."""
    path, old = ("a.js", JS) if "function" in new else ("a.py", PY)
    change = imagine({path: old}, {path: new})
    mutants = plan(change)
    for mutant in mutants:
        mutant.outcome = "survived" if mutant.mutation.operator in survivors else "killed"
    coverage = SimpleNamespace(at=lambda site: StatementCoverage({"test"}))
    return any(new_behaviour.signs(change, mutants, coverage))


@pytest.mark.parametrize(
    ("new", "survivors"),
    [
        (PY.replace("strip()", "strip().lower()"), []),
        (PY.replace("n > 3", "n > 3 or not name"), []),
        (first("name = name.title()"), []),
        (first("if n < 0:\n        return 'none'"), ["return"]),
        (first("if n < 0:\n        raise ValueError(n)").replace("* 2", "+ name"), ["remove"]),
        (PY.replace("n > 3", "n >= 3"), ["undo"]),
        (JS.replace("trim()", "trim().toLowerCase()"), []),
        (JS.replace("{\n", "{\n  if (!name) throw new Error('no name');\n", 1), ["remove"]),
    ],
)
def test_new_behaviour_is_seen(new, survivors):
    assert is_new_behaviour(new, survivors)


@pytest.mark.parametrize(
    ("new", "survivors"),
    [
        (PY.replace("name", "text"), ["return"]),
        (
            PY.replace("name.strip() * 2", "twice(name)") + "def twice(s):\n    return s.strip() * 2\n",
            ["arithmetic"],
        ),
        ("MOST = 3\n" + PY.replace("3", "MOST"), ["comparison", "constant"]),
        (PY.replace("* 2", "+ name.strip()"), ["arithmetic"]),
        (first("if not name:\n        return ''"), []),
        (first("log.debug(name.upper())"), []),
        (first("assert isinstance(name, str)"), []),
        (first("if name in _cache:\n        return _cache.get(name)"), ["return"]),
        (JS.replace("return name.trim();", "const short = name.trim();\n    return short;"), ["return"]),
    ],
)
def test_a_refactor_is_not_taken_for_new_behaviour(new, survivors):
    assert not is_new_behaviour(new, survivors)


@pytest.mark.parametrize(
    ("old_test", "level"), [("f('a', 1) == 'a'", "warning"), ("f('A', 4) == 'aa'", "note")]
)
def test_it_is_a_warning_unless_an_older_test_fails_on_the_old_code(project, old_test, level):
    project.commit({"calc.py": PY, "test_calc.py": unittests(f"assert {old_test}")})
    tests = unittests(f"assert {old_test}", "assert f(' a', 4) == 'aa'")
    report = project.write(
        {"calc.py": PY.replace("strip()", "strip().lower()"), "test_calc.py": tests}
    ).check(*UNITTEST)
    assert report.finding("passes-before")["level"] == level
    assert report.verdict == ("unproven" if level == "warning" else "proven")
