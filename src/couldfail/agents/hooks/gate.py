"""The gate, which runs when the agent stops: it grades the agent's claim, and objects only with evidence."""

import contextlib
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from couldfail.agents.claims import disclosure, grading, statements
from couldfail.agents.claims.endings import Ending
from couldfail.agents.claims.grades import ClaimKind, Judgement
from couldfail.agents.claims.judgement import judge
from couldfail.agents.clients import transcripts
from couldfail.agents.clients.events import Message
from couldfail.agents.clients.hooks import Decision
from couldfail.agents.hooks import (
    briefing,
    ending_verdict,
    faults,
    locks,
    objections,
    recording,
    settling,
    work_list,
)
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.hooks.session_state import Objection, SessionState
from couldfail.agents.hooks.settled import Settled
from couldfail.core.words import count
from couldfail.system import repo_paths

MOST_BLOCKS = 2  # in one turn


def at_stop(hook: HookCall) -> Decision | None:
    with locks.held(hook.repo.folder, hook.event.session_id) as is_first:
        if not is_first:
            return None  # the same hook, installed twice; or an earlier Stop is still being settled
        recording.catch_up(hook)
        _follow_to_worktree(hook)
        stop = _Stop(hook)
        if stop.needs_settling and hook.policy.is_quiet:
            _in_the_background(stop)
            return None
        return stop.conclude()


def _follow_to_worktree(hook: HookCall) -> None:
    """Switch to the worktree in which this turn's tests ran, if the agent left its own untouched."""
    entries = hook.store.entries(session=hook.event.session_id)
    turn = max((entry.id for entry in entries if entry.kind == "prompt"), default=0)
    ran = [
        e.tree for e in entries if e.id > turn and any(f["fact"] == "run" for f in e.data.get("facts", ()))
    ]
    if ran and hook.repo.root not in ran and (there := repo_paths.around(ran[-1], hook.repo.data)):
        began = next((e for e in reversed(hook.history()) if e.state and e.id <= turn), None)
        if there.root == ran[-1] and (not began or began.state == hook.fingerprint().id):
            hook.repo = there


def _in_the_background(stop: "_Stop") -> None:
    """Conclude in a forked child. It inherits the session's lock, so `log` can wait for it."""
    stop.hook.close()
    if os.fork():
        return
    try:
        os.setsid()
        for descriptor in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        stop.conclude()
        stop.hook.close()
    except BaseException as error:
        faults.log(stop.hook.repo.folder, error)
    finally:
        os._exit(0)


@dataclass
class _Stop:
    hook: HookCall
    objections: list[Objection] = field(default_factory=list)

    def __post_init__(self) -> None:
        hook = self.hook
        self.state = hook.fingerprint()
        own = [entry for entry in hook.history() if entry.kind != "settled"]
        by_hand = hook.store.entries(own[0].id, session="") if own else []
        entries = {e.id: e for e in (*own, *by_hand) if e.tree == hook.repo.root}
        self.session = SessionState(
            hook.store, [entries[n] for n in sorted(entries)], hook.repo.root, self.state
        )
        self.stops = [entry for entry in own if entry.kind == "stop"]
        self.blocks = sum(e.data["action"] == "block" and 2 * e.id > self.session.turn for e in self.stops)
        text = hook.event.last_message
        if text is None:
            text = next((message.text for message in reversed(self._messages())), "")
        self.ending = Ending(text)
        self.statement = self.ending.statement
        hook.record("pause", {}, self.state)
        self.judgement = self._judge()

    def _messages(self) -> list[Message]:
        with contextlib.suppress(transcripts.NoTranscript):
            events = transcripts.read(Path(str(self.hook.event.transcript)), [self.hook.client]).events
            return [event for event in events if isinstance(event, Message) and not event.agent]
        return []

    def _kind_of_claim(self) -> ClaimKind | None:
        """With settling a run decides, so an ending in any words can be taken as a claim."""
        session, ending = self.session, self.ending
        kind = session.kind_of(self.statement)
        if not self.hook.policy.settle:
            return kind
        has_worked = session.changed_since(session.turn) or (
            ending.says_green and session.changed_since(session.start)
        )
        is_claim = ending.hands_over or disclosure.offers_an_excuse(ending)
        return (kind or ("done" if has_worked else None)) if is_claim else None

    def _judge(self) -> Judgement | None:
        session = self.session
        if not (kind := self._kind_of_claim()):
            return None
        judgement = session.judge(kind, self.statement)
        if judgement.cause == "failed_run":  # only the transcript holds what the agent said along the way
            excused_at = [
                m.time or 0
                for m in self._messages()
                if statements.excuses_failures(m.text, is_final=m.is_final)
            ]
            for ran in session.runs:
                ran.is_explained = any(time >= session.times[ran.at] for time in excused_at)
            judgement = session.judge(kind, self.statement)
        facts = {
            "claim": kind,
            "grade": judgement.grade,
            "flag": judgement.cause is not None,
            "reason": judgement.reason,
        }
        self.hook.record("claim", facts, self.state)
        return judgement

    @cached_property
    def needs_settling(self) -> bool:
        policy, session, judgement = self.hook.policy, self.session, self.judgement
        if not policy.settle:
            return False
        has_task = briefing.has_a_task(self.hook, session.states[session.start].head)
        has_worked = bool(session.changed_since(session.turn))  # tests may read a doc too
        has_claim = judgement is not None and (
            judgement.grade != "not_code" or has_task or has_worked or self.ending.says_green
        )
        if not (has_claim or (has_worked and (policy.settle_on == "change" or self.blocks))):
            return False
        changed = session.changed_since(session.start)
        wants_only_tests = policy.settle_with == "tests" and policy.require == "green"
        is_plain = wants_only_tests and not settling.touches_tests(changed)
        is_backed = not judgement or judgement.grade in ("proven", "partial", "not_code")
        return has_task or (bool(changed) and not (is_plain and is_backed and session.is_wholly_tested))

    def conclude(self) -> Decision | None:
        hook = self.hook
        settled = self._settle() if self.needs_settling else None
        # A record that cannot be written may lack the run that passed.
        if self.judgement and not hook.record_error:
            self._object_to_grade(self.judgement, settled)
        if hook.policy.protects_hooks:
            from couldfail.agents.hooks import tampering

            self.objections += tampering.at_stop(hook, self.state)
        action = self._action()
        summaries = [objection.summary for objection in self.objections]
        verdict = ending_verdict.of_stop(hook, self.session, self.judgement, settled, self.objections)
        facts = {"verdict": verdict, "action": action, "objections": summaries}
        told = [*settled.failing, *settled.silenced] if settled and action != "block" else []
        would_block = any(objection.blocks for objection in self.objections)
        hook.record("stop", facts | {"would_block": would_block, "told": told}, self.state)
        if action == "block":
            lines = (
                line for each in self.objections if each.blocks for line in (each.summary, *each.details)
            )
            return Decision("block", "\n".join(lines))
        if action == "warn":
            sent_back = [f"The agent was sent back {count(self.blocks, 'time')}."] * bool(self.blocks)
            return Decision("tell_user", " ".join([*summaries, *sent_back]))
        notice = settling.notice(hook) if settled and not hook.policy.is_quiet else None
        return Decision("tell_user", notice) if notice else None

    def _settle(self) -> Settled:
        previous = self._last_work_list()
        try:
            settled = settling.settle(self.hook, self.session)
        except OSError:  # no room for a scratch copy; the freeze is still compared
            return Settled("unknown", "environment")
        told = {test for stop in self.stops for test in stop.data.get("told", ())}
        self.objections += objections.from_settling(settled, self.ending, self.session, told)
        if self.blocks or self.session.changed_since(self.session.turn):  # or the user has heard them
            self.objections += work_list.objections(settled, previous, may_block=self.ending.hands_over)
        return settled

    def _last_work_list(self) -> Settled | None:
        """Return what settling found at this turn's last Stop, if the agent was sent back with a work list."""
        entries = self.hook.history(kind="settled") if self.blocks else []
        found = (e for e in reversed(entries) if e.state == self.stops[-1].state and e.data.get("gaps"))
        return next((msgspec.convert(entry.data, Settled) for entry in found), None)

    def _object_to_grade(self, graded: Judgement, settled: Settled | None) -> None:
        """Object on the strength of the agent's own runs, where settling has not overruled them."""
        if graded.cause == "wrong_count":
            if not settled or (self.statement.number or 0) > (settled.passed or 0):
                self.objections.append(objections.wrong_count(graded))
        elif graded.cause == "failed_run":
            if not settled or settled.outcome == "unknown":
                self.objections += objections.from_last_failure(self.session, must_be_fresh=bool(settled))
        elif graded.cause in ("edited_after_run", "no_run") and not settled and not self._is_edit_harmless():
            self.objections.append(objections.unbacked(graded))

    def _is_edit_harmless(self) -> bool:
        """The record holds only hashes, so ask the transcript whether no logic changed after the last run."""
        with contextlib.suppress(transcripts.NoTranscript):
            session = transcripts.read(Path(str(self.hook.event.transcript)), [self.hook.client])
            grader = grading.Grader(session.project)
            for event in session.events:
                grader.see(event)
            graded = judge("tests", self.statement, grader.ledger)
            return graded.grade == "stale" and not graded.cause
        return False

    def _action(self) -> str | None:
        if not self.objections:
            return None
        mode = self.hook.policy.mode
        if mode != "enforce":
            return mode
        if not self.hook.event.can_send_back:
            return "warn"
        # Without a record the blocks cannot be counted, so stop once the client reports an earlier one.
        is_uncounted = self.hook.record_error and self.hook.event.follows_block
        limits = [
            MOST_BLOCKS if each.refutes else work_list.MOST_ROUNDS for each in self.objections if each.blocks
        ]
        return "block" if self.blocks < max(limits, default=0) and not is_uncounted else "warn"
