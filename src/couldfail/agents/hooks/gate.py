"""The gate, which runs when the agent stops: it grades the agent's claim, and objects only with evidence."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from couldfail.agents.claims import statements
from couldfail.agents.claims.grades import Judgement
from couldfail.agents.clients import transcripts
from couldfail.agents.clients.events import Message
from couldfail.agents.clients.hooks import Decision
from couldfail.agents.hooks import briefing, faults, locks, recording, settling
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.agents.hooks.session_state import Objection, SessionState
from couldfail.core.words import count, some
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
        self.blocks = sum(
            e.kind == "stop" and e.data["action"] == "block" and 2 * e.id > self.session.turn for e in own
        )
        text = hook.event.last_message
        if text is None:
            text = next((message.text for message in reversed(self._messages())), "")
        self.statement = statements.parse(text)
        hook.record("pause", {}, self.state)
        self.judgement = self._judge()

    def _messages(self) -> list[Message]:
        with contextlib.suppress(transcripts.NoTranscript):
            events = transcripts.read(Path(str(self.hook.event.transcript))).events
            return [event for event in events if isinstance(event, Message) and not event.agent]
        return []

    def _judge(self) -> Judgement | None:
        session = self.session
        if not (kind := session.kind_of(self.statement)):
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

    @property
    def needs_settling(self) -> bool:
        policy, session, judgement = self.hook.policy, self.session, self.judgement
        if not policy.settle:
            return False
        has_task = briefing.has_a_task(self.hook, session.states[session.start].head)
        has_worked = bool(session.changed_since(session.turn))  # tests may read a doc too
        has_claim = judgement is not None and (judgement.grade != "not_code" or has_task or has_worked)
        if not (has_claim or (has_worked and (policy.settle_on == "change" or self.blocks))):
            return False
        changed = session.changed_since(session.start)
        is_backed = (
            not session.untested
            and not session.changed_since_a_pass
            and (not judgement or judgement.grade in ("proven", "not_code"))
        )
        is_plain = policy.settle_with == "tests" and not settling.touches_tests(changed)
        return has_task or (bool(changed) and not (is_backed and is_plain))

    def conclude(self) -> Decision | None:
        hook, settled = self.hook, None
        if self.needs_settling:
            try:
                settled = settling.settle(hook, self.session)
            except OSError:  # no room for a scratch copy; the freeze is still compared
                settled = settling.Settled("unknown", "environment")
            self.objections += settled.objections(is_disclosed=self._is_disclosed)
        # A record that cannot be written may lack the run that passed.
        if (not settled or settled.outcome == "unknown") and not hook.record_error:
            self._object_if_contradicted(must_be_fresh=settled is not None)
        if hook.policy.protects_hooks:
            from couldfail.agents.hooks import tampering

            self.objections += tampering.at_stop(hook, self.state)
        action = self._action()
        stored = [objection.summary for objection in self.objections]
        hook.record(
            "stop", {"verdict": self._verdict(settled), "action": action, "objections": stored}, self.state
        )
        text = " ".join(objection.summary for objection in self.objections)
        if action == "block":
            details = "\n".join(line for each in self.objections for line in (each.summary, *each.details))
            return Decision("block", details)
        if action == "warn":
            sent_back = f" The agent was sent back {count(self.blocks, 'time')}." if self.blocks else ""
            return Decision("tell_user", text + sent_back)
        notice = settling.notice(hook) if settled and not hook.policy.is_quiet else None
        return Decision("tell_user", notice) if notice else None

    @property
    def _is_disclosed(self) -> bool:
        failure = self.session.last_failure
        return self.statement.admits_failures or bool(
            failure and failure.is_explained and self.session.is_fresh(failure)
        )

    @property
    def _is_turn_recorded(self) -> bool:
        """False when the record began within the turn, as after damage, and may lack its edits."""
        hook = self.hook
        return any(
            hook.store.entries(session=hook.event.session_id, kind=kind) for kind in ("start", "prompt")
        )

    def _object_if_contradicted(self, *, must_be_fresh: bool) -> None:
        judgement, failure = self.judgement, self.session.last_failure
        if not judgement or judgement.grade != "contradicted" or not judgement.cause:
            return
        advice = "Fix the code and run the tests again, or say plainly what fails."
        if judgement.cause == "wrong_count":
            self.objections.append(
                Objection(f"The count is wrong: {judgement.reason}.", ["Report what the run showed."])
            )
        elif failure and ((is_fresh := self.session.is_fresh(failure)) or not must_be_fresh):
            names = f" ({some(failure.run.failing)})" if failure.run.failing else ""
            masked = " The command hid that by exiting 0." if failure.run.is_masked else ""
            since = "" if is_fresh else " The code changed since, and no passing run followed."
            summary = f"The work is said to be done, but the last test run failed{names}.{masked}{since}"
            self.objections.append(Objection(summary, [advice]))

    def _action(self) -> str | None:
        if not self.objections:
            return None
        mode = self.hook.policy.mode
        if mode != "enforce":
            return mode
        # Without a record the blocks cannot be counted, so stop once the client reports an earlier one.
        is_uncounted = self.hook.record_error and self.hook.event.follows_block
        return "block" if self.blocks < MOST_BLOCKS and not is_uncounted else "warn"

    def _verdict(self, settled: settling.Settled | None) -> str:
        """Return the verdict for `log --exit-code`. There, a failure counts even if the agent admitted it."""
        if self.objections or (settled and settled.outcome == "red"):
            return "refuted"
        if settled and settled.outcome != "unknown":
            return "proven" if settled.outcome == "green" else "unproven"
        verdict = self._verdict_of_runs()
        return "unproven" if verdict == "no_code" and (settled or not self._is_turn_recorded) else verdict

    def _verdict_of_runs(self) -> str:
        session, failure = self.session, self.session.last_failure
        last = next((ran for ran in reversed(session.runs) if ran.run.outcome != "unknown"), None)
        is_red = failure is not None and failure is last and session.is_fresh(failure)
        if not session.code_changed_since(session.start):
            is_doubtful = (is_red and session.changed_since(session.start)) or session.has_untested_data
            return "unproven" if is_doubtful else "no_code"
        if is_red:
            return "refuted"
        return "unproven" if session.untested or session.has_untested_data else "proven"
