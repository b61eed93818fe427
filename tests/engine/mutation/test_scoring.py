"""From mutants' outcomes to a score and findings."""

import pytest

from couldfail.core.model import Location, MutantResult
from couldfail.engine.mutation import scoring


def mutant(outcome, operator="logic", line=1, path="a.py", **more):
    return MutantResult(f"m{line}", path, line, operator, "", outcome, **more)


def levels(mutants, floor=None):
    return [(finding.rule, finding.level) for finding in scoring.findings(mutants, floor, [])]


def test_a_timeout_is_noticed_an_uncovered_mutant_is_not_and_an_unjudged_one_does_not_count():
    mutants = [*map(mutant, ("timeout", "survived", "uncovered", "not_run")), mutant("killed", cached=True)]
    summary = scoring.summary(mutants, 1.234)
    assert (scoring.score(mutants), summary.seconds, summary.counts["not_run"]) == (50, 1.23, 1)
    assert summary.summary == (
        "1 killed, 1 not run, 1 survived, 1 timeout, 1 uncovered, 1 from the cache; score 50.0%"
    )
    assert (scoring.score([mutant("not_run")]), scoring.summary([], 0).summary) == (None, "none")


@pytest.mark.parametrize(
    ("outcome", "rule"), [("survived", "function-unguarded"), ("uncovered", "code-unexecuted")]
)
def test_an_unguarded_function_is_the_gate_until_a_floor_is(outcome, rule):
    mutants = [mutant("killed"), mutant(outcome, "empty")]
    assert levels(mutants) == [(rule, "warning")]
    assert levels(mutants, 50) == [(rule, "note")]
    assert levels(mutants, 51) == [("score-low", "warning"), (rule, "note")]


@pytest.mark.parametrize(
    ("killed", "reason", "level"),
    [
        (19, "busy", "note"),
        (18, "busy", "warning"),
        (1, scoring.UNBUILT, None),
        (0, scoring.UNBUILT, "warning"),
    ],
)
def test_more_than_one_unjudged_mutant_in_twenty_is_no_pass(killed, reason, level):
    found = list(scoring.findings([mutant("killed")] * killed + [mutant("not_run", reason=reason)], 80, []))
    assert [finding.level for finding in found] == [level] * bool(level)
    assert all(f.message.startswith(f"1 of {killed + 1} ") and f.message.endswith(reason) for f in found)


def test_confirmed_survivors_come_first_and_then_the_most_telling():
    mutants = [
        mutant("survived", "value", 1, description="x"),
        mutant("survived", "empty", 2, description="f() emptied", function="f"),
        mutant("survived", "constant", 3, description="y", function="g", confirmed=True),
    ]
    found = list(scoring.findings(mutants, None, ["./a.py"]))
    assert [(finding.level, finding.message) for finding in found] == [
        ("note", "no test notices y in g()"),
        ("warning", "no test notices f() emptied"),
        ("note", "no test notices x"),
    ]
    assert found[0].reproduce == "couldfail mutate ./a.py --only m3"


def test_uncovered_lines_make_one_note_for_each_file():
    mutants = [mutant("uncovered", line=7), mutant("uncovered", line=3), mutant("uncovered", path="b.py")]
    assert [(f.level, f.path, f.line, f.related) for f in scoring.findings(mutants, None, [])] == [
        ("note", "a.py", 3, [Location("a.py", 7)]),
        ("note", "b.py", 1, []),
    ]
