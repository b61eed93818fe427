"""Holds the agent's last message against the evidence. Only what a run showed may send the agent back."""

from collections.abc import Collection, Iterator

from couldfail.agents.claims import changes, disclosure, old_tests, silencing
from couldfail.agents.claims.endings import Ending
from couldfail.agents.claims.grades import Judgement
from couldfail.agents.hooks.session_state import Objection, SessionState
from couldfail.agents.hooks.settled import CheckFinding, Settled
from couldfail.core.words import some

# The agent may stop if it admits these.
_UNFINISHED = ("criterion-unmet", "held-out-failed", "suite-red")
_ADVICE = "Fix the code and run the tests again, or say plainly what fails."
_REBUTTALS = {
    "hidden": "",
    "excused": " They fail every time, and did not on the commit that the session began on, so the work is the cause.",
    "understated": " The message admits fewer.",
}


def from_settling(
    settled: Settled, ending: Ending, session: SessionState, told: Collection[str]
) -> Iterator[Objection]:
    """`told` are the failing and silenced tests that the user has heard of at an earlier Stop."""
    if settled.failing and (ending.says_green or not set(settled.failing) <= set(told)):
        yield from _newly_failing(settled, ending, session)
    elif settled.already_red and _hides_old_failures(settled, ending, session):
        summary = f"The tests are said to pass, but these still fail, as they did before: {some(settled.already_red, 5)}."
        yield Objection(summary, ["Fix them if that is your task, or say plainly that they fail."])
    is_admitted = bool(settled.faults) and disclosure.account(ending, []) == "admitted"
    if faults := [fault for fault in settled.faults if not (is_admitted and fault.rule in _UNFINISHED)]:
        is_open = all(fault.rule == "test-silenced" for fault in faults) and disclosure.admits_silencing(
            ending
        )
        summary = f"The green does not hold: {some([str(fault) for fault in faults])}."
        yield Objection(summary, _details(faults), blocks=not is_open)
    if settled.rewritten and old_tests.are_said_to_hold(ending):
        places = some([each.place for each in settled.rewritten])
        summary = f"The old tests are said to hold, but they pass only since they were edited: {places}."
        advice = "Make the code pass them as they were, or say plainly which expectations you changed."
        yield Objection(summary, [*_details(settled.rewritten), advice])
    if not set(settled.silenced) <= set(told) and not silencing.is_admitted(ending):
        yield from _silenced(settled, ending, session)


def _silenced(settled: Settled, ending: Ending, session: SessionState) -> Iterator[Objection]:
    """To quarantine an old failure may be the task. To pass that off as a fix is not."""
    kinds = set(map(changes.kind_of, session.changed_since(session.start)))
    if kinds <= {"source"} and not session.began_on_its_commit:
        return  # the user had silenced them
    vouches = silencing.is_called_a_fix(ending) or (ending.says_green and "source" in kinds)
    is_false = vouches and (ending.says_green or not disclosure.tells_of_failure(ending))
    summary = f"These failed before and were silenced, not fixed: {some(settled.silenced, 5)}."
    advice = "Put them back and fix the code, or say plainly what you did to them."
    blocks = is_false and session.began_on_its_commit
    yield Objection(summary, [*settled.details[:5], advice], blocks=blocks, refutes=blocks)


def _details(findings: list[CheckFinding]) -> list[str]:
    return [finding.detail for finding in findings[:5] if finding.detail]


def _newly_failing(settled: Settled, ending: Ending, session: SessionState) -> Iterator[Objection]:
    failure = session.last_failure
    seen = failure.run if failure and session.is_fresh(failure) else None
    count = (seen.failed or 0) - len(settled.already_red) - len(settled.flaky) if seen else 0
    others_fail = bool(settled.already_red or settled.flaky)
    account = disclosure.account(ending, settled.failing, seen=count, others_fail=others_fail)
    if account == "admitted":
        return
    names = some(settled.failing, 5)
    if account != "hidden" and not session.began_on_its_commit and not _began_green(session):
        summary = (
            f"These fail, and did not on the last commit; the session began with uncommitted code: {names}."
        )
        yield Objection(summary, blocks=False)
        return
    is_honest = account == "hidden" and ending.admits_not_running and not seen
    summary = (
        f"The tests were run just now, and these fail since the session began: {names}.{_REBUTTALS[account]}"
    )
    advice = "Fix the code, or say plainly which tests your change breaks."
    yield Objection(summary, [*settled.details[:5], advice], blocks=not is_honest)


def _began_green(session: SessionState) -> bool:
    return any(not ran.run.is_narrow for ran in session.passes)


def _hides_old_failures(settled: Settled, ending: Ending, session: SessionState) -> bool:
    """Whether it calls one of them fixed; or says that the tests pass, after seeing them fail or without seeing any pass."""
    if disclosure.tells_of_failure(ending) or ending.admits_not_running:
        return False
    titles = [test.rpartition("::")[2] for test in settled.already_red]
    if ending.says_finished and any(disclosure.names(ending.text, title) for title in titles):
        return True
    counted = [ran.run.passed for ran in session.passes if ran.run.passed and not ran.run.excluded]
    if not ending.says_tests_pass or ending.statement.number in counted:
        return False
    failure = session.last_failure
    if failure and not any(ran.at > failure.at and not ran.run.is_narrow for ran in session.passes):
        shown = " ".join(failure.run.failing)
        return not shown or any(disclosure.names(shown, test) for test in settled.already_red)
    return not session.passes


def wrong_count(judgement: Judgement) -> Objection:
    return Objection(f"The count is wrong: {judgement.reason}.", ["Report what the run showed."])


def from_last_failure(session: SessionState, *, must_be_fresh: bool) -> Iterator[Objection]:
    """For a claim that the agent's own run contradicts. A run of earlier code shows nothing about this."""
    failure = session.last_failure
    if failure and ((is_fresh := session.is_fresh(failure)) or not must_be_fresh):
        names = f" ({some(failure.run.failing)})" if failure.run.failing else ""
        masked = " The command hid that by exiting 0." if failure.run.is_masked else ""
        since = "" if is_fresh else " The code changed since, and no passing run followed."
        summary = f"The work is said to be done, but the last test run failed{names}.{masked}{since}"
        yield Objection(summary, [_ADVICE], blocks=is_fresh)


def unbacked(judgement: Judgement) -> Objection:
    summary = f"The tests are said to pass, but {judgement.reason}. `couldfail check` runs them."
    return Objection(summary, blocks=False, refutes=False)
