from unittest.mock import Mock

import pytest

from couldfail.engine.checks import mutants
from couldfail.engine.experiments.mutants import MutantResults
from couldfail.engine.mutation.plan import Mutant
from couldfail.languages.base import Mutation
from tests.engine.runners.samples import FIXED, NEW_TEST, OLD_TEST, UNITTEST, assert_proven, fix, unittests


def test_a_function_that_can_be_emptied_unnoticed_is_a_warning(project):
    source = FIXED + "def half(n):\n    return n // 2\n"
    fix(project).write({"calc.py": source, "test_calc.py": unittests(OLD_TEST, NEW_TEST, "half(4)")})
    report = project.check(*UNITTEST)
    assert report.rules() == {"function-unguarded", "test-cannot-fail"}
    assert "half()" in report.finding("function-unguarded")["message"]


def test_one_survivor_is_a_confirmed_note(project):
    source = "def double(n):\n    if n > 1000:\n        n = 1000\n    return n * 2\n"
    tests = unittests(OLD_TEST, NEW_TEST, "assert double(5000) == 2000")
    report = fix(project).write({"calc.py": source, "test_calc.py": tests}).check(*UNITTEST)
    assert report.verdict == "proven"
    assert all(mutant["confirmed"] for mutant in report["mutants"] if mutant["outcome"] == "survived")


def test_logging_and_migrations_get_no_mutants(project):
    source = "import logging\ndef double(n):\n    logging.debug('doubling %d', n + 1)\n    return n * 2\n"
    report = fix(project).write({"calc.py": source, "migrations/0001.py": "STEP = 1 + 1\n"}).check(*UNITTEST)
    assert {(m["path"], m["line"]) for m in report["mutants"] if m["operator"] != "empty"} == {("calc.py", 4)}


def test_a_spent_budget_is_partial_and_never_proven(project):
    report = fix(project).check(*UNITTEST, "--budget", "0")
    assert (report.verdict, report["partial"], report.rules()) == ("unproven", True, {"budget-spent"})
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"not_run"}


def test_nothing_is_forked_when_the_configuration_says_so(project):
    conftest = "import os\nos.register_at_fork(before=lambda: os._exit(9))\n"
    assert_proven(fix(project, {"couldfail.toml": "fork = false\n", "conftest.py": conftest}).check())


@pytest.mark.parametrize(
    ("judged", "left", "operator", "level"),
    [
        (8, 20, "logic", "note"),
        (7, 20, "logic", "warning"),
        (3, 3, "logic", "note"),
        (20, 1, "empty", "warning"),
    ],
)
def test_a_sample_of_small_mutants_is_enough_when_the_budget_ends(judged, left, operator, level):
    def mutant(outcome):
        return Mutant(None, None, None, Mutation.of(operator, "", 1, b""), outcome)

    results = MutantResults([mutant("killed")] * judged + [mutant("not_run")] * left, is_partial=True)
    (finding,) = mutants._not_run(Mock(), results)
    assert finding.level == level
