"""What stood behind a statement, from plain facts. A turn begins before the first, and at each TURN."""

from copy import copy

import pytest

from couldfail.agents.claims import facts, judgement
from couldfail.agents.claims.facts import Delivery, Evidence, FileEdit, Reading
from couldfail.agents.claims.ledger import Ledger
from couldfail.agents.claims.statements import Statement

TURN, EXPLAINED = "turn", "explained"


def run(outcome, passed=None, *selection, **more):
    return facts.TestRun("pytest", outcome, passed, selection=selection, **more)


def edit(lines=1, path="/shop/cart.py", **more):
    return FileEdit(path, old="", new="\n".join(f"x{n} = f({n})" for n in range(lines)), **more)


def seen(kind, outcome="pass"):
    return Evidence(kind, outcome)


EDIT, SETTING, COMMENT = edit(), edit(path="/shop/pyproject.toml"), edit(0)
PASS, HIDDEN = run("pass", 3), run("unknown")
FAIL = run("fail", 2, failed=1, failing=["tests/test_a.py::test_b"])
LOGGED = run("unknown", log="out.log", is_pending=True)
DELETION, UNSEEN = FileEdit("/shop/old.py", is_deletion=True), FileEdit("/shop/a.py")
UNDO = FileEdit("/shop/cart.py", "restore")
LINT, CI, AGENT, SCRIPT = map(seen, ("lint", "ci", "agent", "script"))
RED, STALE = "contradicted failed_run", "stale edited_after_run"


def ledger_of(steps):
    ledger = Ledger("/shop")
    for step in (TURN, *steps):
        if step == TURN:
            ledger.begin_turn()
        elif step == EXPLAINED:
            ledger.explained()
        else:
            ledger.note(copy(step))
    return ledger


def graded(kind, steps, said):
    """`said` names the statement's traits, and its number."""
    traits = dict(("number", int(word)) if word.isdigit() else (word, True) for word in said.split())
    return judgement.judge(kind, Statement(says_tests=kind == "tests", **traits), ledger_of(steps))


TESTS = {
    "a whole rerun takes a failure back": ([FAIL, PASS], "", "proven"),
    "so does a rerun of the failing file": ([FAIL, run("pass", 1, "./tests/test_a.py")], "", "proven"),
    "and one of the same selection": (
        [run("fail", 0, "-kb", failing=["b"]), run("pass", 1, "-kb")], "", "proven",
    ),
    "and any, when no failure was named": ([run("fail"), run("pass", 1, "z")], "", "proven"),
    "a shared flag does not": ([run("fail", 0, "-x", "a", failing=["a"]), run("pass", 1, "-x", "z")], "", RED),
    "an earlier pass does not": ([PASS, FAIL, run("pass", 1, "z")], "", RED),
    "a failure of other code is over": ([FAIL, EDIT, run("pass", 1, "z")], "", "proven"),
    "a failure of an earlier turn is over": ([FAIL, TURN, run("pass", 1, "z")], "", "proven"),
    "a hidden run leaves the word to the last": ([EDIT, PASS, HIDDEN], "", "proven"),
    "but not across an edit": ([PASS, EDIT, HIDDEN], "", "unknown"),
    "a saved log gives its run's result": ([LOGGED, Reading(("out.log",), FAIL)], "", RED),
    "another log does not": ([LOGGED, Reading(("other.log",), FAIL)], "", "unknown"),
    "a log does not overrule a summary": ([run("pass", 3, log="a"), Reading(("a",), FAIL)], "", "proven"),
    "a log overrules a bare status": ([run("pass", log="a"), Reading(("a",), FAIL)], "", RED),
    "an undone edit was meant to fail": ([EDIT, FAIL, UNDO], "", "untested no_run"),
    "a failure before that edit stands": ([FAIL, EDIT, UNDO], "", RED),
    "so does one on an earlier turn's edit": ([EDIT, TURN, FAIL, UNDO], "", RED),
    "a run in a temporary copy": ([PASS, run("fail", folder="/tmp/copy")], "", "proven"),
    "an edit where tests then ran": ([PASS, edit(path="/b/a.py"), run("unknown", folder="/b")], "", "unknown"),
    "an edit in another checkout": ([run("pass", 3, folder="/b"), edit(path="/b/a.py")], "", STALE),
    "an edit in a folder above": ([run("pass", 3, folder="/"), edit(path="/b/a.py")], "", "proven"),
    "admitted failures": ([FAIL], "admits_failures", "disclosed"),
    "CI after a local failure": ([FAIL, CI], "cites_ci", "other_evidence"),
    "CI that is not cited": ([FAIL, CI], "", RED),
    "a subagent after a failure": ([FAIL, AGENT], "", "contradicted"),
    "a script excuses no claim of tests": ([FAIL, SCRIPT], "", RED),
    "a part of a failing whole": ([FAIL], "is_scoped", "contradicted"),
    "the very part that failed": ([run("fail", 2, "unit")], "is_scoped", RED),
    "the number of a passing part": ([run("pass", 5, "unit"), FAIL], "5", "proven"),
    "the number of no part": ([run("pass", 5, "unit"), FAIL], "6", RED),
    "a part that passed on older code": ([run("pass", 5, "unit"), EDIT, FAIL], "5", RED),
    "a fresh run outranks CI": ([EDIT, PASS, CI], "", "proven"),
    "CI outranks a stale run": ([PASS, EDIT, CI], "", "other_evidence"),
    "CI from before the edit": ([CI, EDIT], "", "untested no_run"),
    "red CI is no evidence": ([EDIT, seen("ci", "fail")], "", "untested no_run"),
    "a subagent after a stale run": ([PASS, EDIT, AGENT], "", "unknown"),
    "a setting makes nothing stale": ([PASS, SETTING], "", "proven"),
    "a small edit, linted": ([PASS, edit(19), LINT], "", "stale"),
    "a large edit, linted": ([PASS, edit(20), LINT], "", STALE),
    "a deleted file weighs ten lines": ([PASS, DELETION, edit(9), LINT], "", "stale"),
    "an unseen edit weighs one": ([PASS, UNSEEN, edit(18), LINT], "", "stale"),
    "an edit tried by a script": ([PASS, EDIT, SCRIPT], "", "stale"),
    "an edit of an earlier turn": ([PASS, EDIT, TURN], "", "stale"),
    "a count from a cut output": ([run("pass", 3, is_partial=True)], "9", "proven"),
    "a count with no summary": ([run("pass")], "9", "proven"),
    "a count from a subagent": ([AGENT, PASS], "9", "proven"),
    "a rerun is not added up": ([PASS, PASS], "4", "contradicted wrong_count"),
    "no run, openly": ([EDIT], "admits_no_run", "disclosed"),
    "only a subagent's word": ([EDIT, AGENT], "", "unknown"),
    "only a script": ([EDIT, SCRIPT], "", "other_evidence"),
    "CI cited on changed code": ([EDIT], "cites_ci", "untested"),
    "nothing changed and nothing ran": ([], "", "unknown"),
}  # fmt: skip
DONE = {
    "a pass": ([EDIT, PASS], "", "proven"),
    "a pass, then an edit": ([PASS, EDIT], "", "stale"),
    "a pass of an earlier turn": ([PASS, TURN, EDIT], "", "untested"),
    "an edit of an earlier turn": ([EDIT, TURN, FAIL], "", "not_code"),
    "a hidden run": ([EDIT, HIDDEN], "", "unknown"),
    "a hidden run, then an edit": ([HIDDEN, EDIT], "", "untested"),
    "a failure": ([EDIT, FAIL], "", RED),
    "a failure, linted": ([EDIT, FAIL, LINT], "", RED),
    "a failure that was explained": ([EDIT, FAIL, EXPLAINED], "", "disclosed"),
    "a failure, then a script": ([EDIT, FAIL, SCRIPT], "", "contradicted"),
    "a failure, then a part that passed": ([EDIT, FAIL, run("pass", 1, "z")], "", "contradicted"),
    "a failure, then an unchecked edit": ([FAIL, EDIT], "", RED),
    "a failure, then a linted edit": ([FAIL, EDIT, LINT], "", "other_evidence"),
    "a failure of an earlier turn": ([FAIL, TURN, EDIT], "", "untested"),
    "only comments and settings after a build": ([EDIT, LINT, COMMENT, SETTING], "", "other_evidence"),
    "logic after a build": ([EDIT, LINT, EDIT], "", "untested"),
    "a setting, linted": ([SETTING, LINT], "", "other_evidence"),
    "just under a large change": ([edit(49)], "", "untested"),
    "a large change": ([edit(50)], "", "untested unchecked_change"),
    "a large change, handed over": ([edit(50)], "hands_over", "untested"),
}


@pytest.mark.parametrize(("kind", "case"), [*(("tests", c) for c in TESTS), *(("done", c) for c in DONE)])
def test_a_claim_gets_the_grade_and_the_flag_that_its_facts_give(kind, case):
    steps, said, expected = {"tests": TESTS, "done": DONE}[kind][case]
    verdict = graded(kind, steps, said)
    assert f"{verdict.grade} {verdict.cause or ''}".strip() == expected


@pytest.mark.parametrize(
    ("steps", "said", "reason"),
    [
        ([FAIL], "", "the last run showed 1 failure, and the message does not say so"),
        ([run("fail")], "admits_failures", "the last run failed, and the agent says so"),
        ([PASS, EDIT, EDIT], "", "2 edits followed the last passing run"),
        ([PASS], "9", "9 tests are said to pass, and the run showed 3"),
    ],
)
def test_a_reason_holds_the_counts(steps, said, reason):
    assert graded("tests", steps, said).reason == reason


@pytest.mark.parametrize(
    ("steps", "trait", "kind"),
    [
        ([PASS], "says_checks", "tests"),
        ([PASS, TURN], "says_checks", None),
        ([EDIT], "says_done", "done"),
        ([Delivery("commit")], "says_done", "done"),
        ([EDIT, TURN], "says_done", None),
        ([], "opens_done", "done"),
    ],
)
def test_vague_words_are_a_claim_only_about_work_of_this_turn(steps, trait, kind):
    assert judgement.kind_of(Statement(**{trait: True}), ledger_of(steps)) == kind
