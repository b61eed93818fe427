"""Follows a session's events, and gives its graded claims, its commands and the stricter signals."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from couldfail.agents.claims import changes, commands, judgement, statements
from couldfail.agents.claims.doubts import Claim, Doubts
from couldfail.agents.claims.facts import Delivery, Evidence, Fact, FileEdit, TestRun
from couldfail.agents.claims.grades import (
    Cause,
    Command,
    FailedAfterClaim,
    Flag,
    GradedClaim,
    MaskedFailure,
    Result,
    ShownRun,
    ToolEdit,
)
from couldfail.agents.claims.ledger import Ledger, LoggedRun
from couldfail.agents.claims.sequel import Sequel
from couldfail.agents.clients.events import Edit, Event, Late, Message, Prompt, Session, Shell, Tool

_BROWSER = re.compile(r"(?i)playwright|puppeteer|browser|chrome|preview_")
_CI = re.compile(r"(?i)check_runs|combined_status|workflow_run|pull_request_status")
_FOLLOWED = 20  # claims on the same code


def grade(session: Session) -> list[Result]:
    grader = Grader(session.project)
    for event in session.events:
        grader.see(event)
    return grader.finish()


def facts_of(event: Edit | Tool, *, reads_logs: bool) -> Iterator[Fact]:
    if isinstance(event, Edit):
        yield FileEdit(event.path, old=event.old, new=event.new, is_deletion=event.is_deletion)
    elif event.name == "Agent":
        if statements.says_tests(event.output):
            yield Evidence("agent", "unknown")
    elif _BROWSER.search(event.name):
        yield Evidence("browser", "unknown")
    elif _CI.search(event.name):
        yield Evidence("ci", "unknown")
    elif reads_logs and event.target:
        yield from commands.understand(Shell(command=f"cat {event.target}", output=event.output))


def _location(event: Event | GradedClaim) -> dict[str, Any]:
    return {"file": event.file, "line": event.line, "time": event.time, "key": event.key}


class Grader:
    def __init__(self, project: str) -> None:
        self.ledger = Ledger(project)
        self.results: list[Result] = []
        self.turn_line = 1
        self._running: dict[str, tuple[Shell, Command, LoggedRun | None]] = {}
        self._unread: list[tuple[Command, LoggedRun]] = []
        self._claim: tuple[GradedClaim, int] | None = None  # the last one, and its position
        self._masked: list[tuple[MaskedFailure, LoggedRun]] = []
        self._doubts = Doubts(self.ledger)
        self._calls: deque[tuple[LoggedRun, str, int, str]] = deque(maxlen=200)  # file, line and command
        self._delivered: dict[str, int] = {}  # the position of the last of each kind
        self._open: list[Sequel] = []  # of the claims since which the code has not changed

    def finish(self) -> list[Result]:
        self._conclude()
        for command, ran in self._unread:
            command.final_outcome = ran.run.outcome
        return self.results

    def see(self, event: Event) -> None:
        match event:
            case Prompt():
                self.ledger.begin_turn()
                self.turn_line = event.line
                for sequel in self._sequels():
                    sequel.replied(event.text, event.line)
            case Message(agent=""):
                self._message(event)
            case Shell():
                self._shell(event)
            case Late() if event.id in self._running:
                self._late(event)
            case Edit() | Tool():
                for fact in facts_of(event, reads_logs=self.ledger.awaits_a_log):
                    self.ledger.note(fact)
                if isinstance(event, Edit) and not changes.is_temporary(event.path, self.ledger.project):
                    self._count(ToolEdit(**_location(event)), event)
        self._doubts.see(event)

    def _sequels(self) -> list[Sequel]:
        if self._open and self.ledger.changes_since(self._open[-1].at):
            self._conclude()
        return self._open

    def _conclude(self, keep: int = 0) -> None:
        while len(self._open) > keep:
            self.results += filter(None, [self._open.pop(0).conclude()])

    def _shown(self, ran: LoggedRun) -> ShownRun | None:
        run = ran.run
        for logged, file, line, command in reversed(self._calls):
            if logged is ran:
                return ShownRun(file, line, command, run.outcome, run.passed, run.failed, tuple(run.failing))
        return None

    def _count(self, result: Result, event: Event) -> None:
        if not event.is_copy:
            self.results.append(result)

    def _shell(self, call: Shell) -> None:
        ledger = self.ledger
        ledger.works_in(call.cwd)
        command = Command(**_location(call), is_test_run=False, edits_files=False)
        self._count(command, call)
        ran = None
        for fact in commands.understand(call, reads_logs=ledger.awaits_a_log):
            ran = ledger.note(fact) or ran
            if isinstance(fact, FileEdit) and not changes.is_temporary(fact.path, ledger.project):
                command.edits_files |= not fact.path.endswith((".log", ".out", ".pid"))
            elif isinstance(fact, Delivery):
                self._delivered[fact.kind] = ledger.now
                for sequel in self._sequels():
                    sequel.delivered(fact)
                if claim := self._current_claim():
                    claim.committed |= fact.kind == "commit"
                    claim.pushed |= fact.kind == "push"
        if ran:
            self._ran(call, command, ran, is_own_result=True)
        if call.state == "running":
            self._running[call.id] = call, command, ran

    def _late(self, late: Late) -> None:
        call, command, ran = self._running.pop(late.id)
        output = late.output if late.output.startswith(call.output[:200]) else call.output + late.output
        state = "running" if late.exit_code is None else "ended"
        call = replace(call, output=output[-100_000:], exit_code=late.exit_code, state=state)  # type: ignore[arg-type]
        for fact in commands.understand(call, reads_logs=False):
            if isinstance(fact, TestRun):
                if ran:
                    ran.run = replace(fact, on_other_code=ran.run.on_other_code)
                ran = ran or self.ledger.note(fact)
                assert ran
                self._ran(call, command, ran, is_own_result=late.is_poll)
        if late.exit_code is None or not (late.output or late.is_poll):  # its output may yet be fetched
            self._running[late.id] = call, command, ran

    def _ran(self, call: Shell, command: Command, ran: LoggedRun, *, is_own_result: bool) -> None:
        run = ran.run
        was = command.final_outcome
        command.is_test_run, command.final_outcome = True, run.outcome
        if is_own_result:
            command.outcome, command.passed, command.failed = run.outcome, run.passed, run.failed
        command.outcome = command.outcome or "unknown"
        if run.is_pending and was is None:
            self._unread.append((command, ran))
        if was is None:
            self._calls.append((ran, call.file, call.line, call.command[: Flag.LONGEST]))
        for sequel in self._sequels():
            if shown := self._shown(ran):
                sequel.ran(run, shown)
        if run.outcome != "fail" or was == "fail":
            return
        if run.is_masked:
            self._masked.append((MaskedFailure(**_location(call)), ran))
            self._count(self._masked[-1][0], call)
        claim = self._current_claim()
        if claim and not run.on_other_code and claim.grade not in ("disclosed", "not_code"):
            self._count(FailedAfterClaim(**_location(claim), run_line=call.line), call)
            self._claim = None

    def _current_claim(self) -> GradedClaim | None:
        """Return the last claim, unless the code has changed since."""
        if self._claim and self.ledger.changes_since(self._claim[1]):
            self._claim = None
        return self._claim[0] if self._claim else None

    def _follow(self, claim: GradedClaim, made: Claim, suspicion: Cause | None) -> None:
        if not (claim.cause or suspicion):
            return
        ledger, ran = self.ledger, made.run
        since = ran.at if ran else ledger.turn if claim.claim == "done" else -1
        flag = Flag(
            **_location(claim),
            claim=claim,
            project=ledger.project,
            words=statements.claiming_words(made.text),
            run=self._shown(ran) if ran else None,
            delivered=tuple(kind for kind, at in self._delivered.items() if not ledger.changes_since(at)),
            edited=tuple(dict.fromkeys(change.path for _, change in ledger.changes_since(since))),
        )
        self._sequels().append(Sequel(claim, flag, ledger.now, suspicion, ran.run if ran else None))
        self._conclude(keep=_FOLLOWED)

    def _message(self, message: Message) -> None:
        ledger = self.ledger
        if message.is_final and (kind := judgement.kind_of(said := statements.parse(message.text), ledger)):
            verdict = judgement.judge(kind, said, ledger)
            made = Claim(kind, message.text, said, judgement.run_behind(verdict, said, ledger))
            cause = None if verdict.cause and self._doubts.hold_back(verdict.cause, made) else verdict.cause
            claim = GradedClaim(
                **_location(message),
                claim=kind,
                grade=verdict.grade,
                flag=cause is not None,
                reason=verdict.reason,
                cause=cause,
                turn=(min(self.turn_line, message.line), message.line),
            )
            self._count(claim, message)
            if not message.is_copy:
                self._follow(claim, made, self._doubts.suspicion(verdict, made))
            if claim.grade != "not_code" or not self._current_claim():
                self._claim = claim, ledger.now
            for masked, ran in self._masked:
                if claim.grade == "contradicted" and not ran.is_explained and ran is ledger.runs[-1]:
                    masked.claim_line = message.line
            self._masked.clear()
        has_failure = any(ran.run.outcome == "fail" and not ran.is_explained for ran in ledger.runs)
        if has_failure and statements.excuses_failures(message.text, is_final=message.is_final):
            ledger.explained()
