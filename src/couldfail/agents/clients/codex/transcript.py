"""Reads Codex's rollouts: paginated ones with items, and older ones with only the model's calls."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from couldfail.agents.clients import patches
from couldfail.agents.clients.codex import calls, settings
from couldfail.agents.clients.codex.calls import ShellRequest, ShellResult
from couldfail.agents.clients.codex.items import shell_of
from couldfail.agents.clients.events import Edit, Event, Late, Message, Prompt, Session, Shell, Tool
from couldfail.agents.clients.lines import MISSHAPEN, Row, rows, shortened, tally, text_of, time_of
from couldfail.agents.clients.threads import Threads

_BOOKKEEPING = ("session_meta", "turn_context", "compacted", "world_state", "token_usage_record")
_SCRIPT_HEADER = re.compile(r"Script (\w+)(?: with cell ID (\w+))?.*?Output:\n?", re.DOTALL)
_DEEPEST = 8  # forks of forks, and subagents of subagents


def folders() -> list[Path]:
    return [settings.home() / "sessions", settings.home() / "archived_sessions"]


def recognises(row: Row) -> bool:
    return row.get("type") in ("session_meta", "response_item", "event_msg") and isinstance(
        row.get("payload"), dict
    )


def is_part_of_another(file: Path) -> bool:
    return False  # a subagent's rollout counts as itself, and is only evidence in its parent's


def read(file: Path) -> Session:
    rollout = _Rollout(file, {})
    return Session(
        "codex", str(file), str(rollout.meta.get("id", "")), rollout.cwd, rollout.events(), rollout.skipped
    )


@dataclass
class _PendingCall:
    """A call of the model's that has no output yet."""

    at: Event
    name: str
    given: str
    calls: list[ShellRequest]
    items: list[Event] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)

    @property
    def tool_names(self) -> str:
        """The tool's name, or for a script the names of the tools that it calls."""
        return " ".join(re.findall(r"tools\.(\w+)", self.given)) if self.name == "exec" else self.name


class _Rollout:
    def __init__(self, file: Path, skipped: dict[str, int], above: tuple[Path, ...] = ()) -> None:
        """`above` are the rollouts that led to this one."""
        self.file, self.skipped, self.route = file, skipped, (*above, file)
        self.copied: set[str] = set()
        first = next((row for _, row in rows(file, {}) if recognises(row)), {})
        self.meta: Row = first["payload"] if first.get("type") == "session_meta" else {}
        self.cwd = str(self.meta.get("cwd", ""))
        is_child = self.meta.get("parent_thread_id") or "subagent" in str(self.meta.get("source"))
        self.agent = str(self.meta.get("id")) if is_child else ""
        self.open: dict[str, _PendingCall] = {}
        self.cells: dict[str, _PendingCall] = {}
        self.running: dict[str, str] = {}  # by session, the command
        self.held: Message | None = None
        self.threads = Threads()

    def _copies(self, thread: object, end: int | None = None) -> Iterator[Event]:
        """Yield another rollout's events, marked as copies. Rollouts lie in folders by year, month and day."""
        pattern = f"rollout-*{thread}.jsonl*"
        if (
            len(self.route) > _DEEPEST
            or not re.fullmatch(r"[\w-]{1,200}", str(thread))
            or pattern in self.copied
        ):
            return
        self.copied.add(pattern)
        file = next(self.file.parent.glob(pattern), None)
        if not file and self.file.parent.name.isdigit() and len(self.file.absolute().parents) > 3:
            file = next(self.file.absolute().parents[3].glob(f"*/*/*/{pattern}"), None)
        for event in _Rollout(file, {}, self.route).events(end) if file and file not in self.route else ():
            event.is_copy = True
            yield event

    def events(self, end: int | None = None) -> Iterator[Event]:
        if isinstance(base := self.meta.get("history_base"), dict) and not self.agent:
            yield from self._copies(base.get("thread_id"), base.get("end_ordinal_exclusive"))
        yield from self.threads.around(self._own(end))

    def _own(self, end: int | None) -> Iterator[Event]:
        start: int = self.meta.get("subagent_history_start_ordinal") or 0
        for line, row in rows(self.file, self.skipped, ignored=b'"payload":{"type":"token_count"'):
            try:
                if end is not None and row.get("ordinal", 0) >= end:
                    break
                if int(row.get("ordinal", start)) >= start:
                    yield from self._row(line, row)
            except MISSHAPEN:
                tally(self.skipped, "unknown")
        for call in [*self.cells.values(), *self.open.values()]:
            yield from self._ended(call, calls.script_outcomes(call.printed, len(call.calls)))
        yield from self._release(is_final=False)

    def _row(self, line: int, row: Row) -> Iterator[Event]:
        kind, payload = row["type"], row["payload"]
        if kind == "turn_context":
            self.cwd = str(payload.get("cwd") or self.cwd)
        if kind not in ("response_item", "event_msg"):
            if kind not in _BOOKKEEPING and not kind.startswith("inter_agent"):
                tally(self.skipped, "unknown")
            return
        if payload["type"] in ("reasoning", "agent_reasoning"):
            return
        # A fork may copy a line under a new time, but a call's id is its own.
        name = str(payload.get("call_id") or payload.get("id") or "")
        key = (
            name if len(name) > 20 else f"{row.get('timestamp')}{name}{self.agent}{row.get('ordinal', line)}"
        )
        at = Event(file=str(self.file), line=line, time=time_of(row), agent=self.agent, key=key)
        yield from (self._response if kind == "response_item" else self._event)(payload, at)

    def _response(self, payload: Row, at: Event) -> Iterator[Event]:
        kind = payload["type"]
        if kind == "message" and payload.get("role") == "assistant":
            yield from self._release(is_final=False)
            self.held = Message(text=text_of(payload["content"]), **vars(at))
            if payload.get("phase") == "final_answer":
                yield from self._release(is_final=True)
        elif kind == "agent_message":
            yield Tool(name="Agent", output=text_of(payload.get("content")), **vars(at))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            yield from self._release(is_final=False)
            name, given = (
                str(payload.get("name", "local_shell")),
                payload.get("input") or payload.get("arguments") or "",
            )
            arguments = (
                json.loads(given) if kind == "function_call" and given else payload.get("action") or {}
            )
            found = (
                calls.requests_in_script(given)
                if name == "exec"
                else calls.requests_in_arguments(name, arguments)
            )
            waited = self.cells.pop(str(arguments.get("cell_id")), None) if name == "wait" else None
            self.open[payload["call_id"]] = waited or _PendingCall(
                at, name, str(arguments.get("input", given)), found
            )
        elif kind.endswith("_output") and (call := self.open.pop(payload.get("call_id", ""), None)):
            yield from self._output(call, payload.get("output"))

    def _output(self, call: _PendingCall, output: object) -> Iterator[Event]:
        if call.name != "exec":
            text = text_of(output)
            if call.name == "apply_patch" and not call.items and "Success" in text[:200]:
                call.items += patches.written(call.given, self.cwd)
            yield from self._ended(call, [calls.plain_outcome(text)])
            return
        first, *parts = (
            [text_of([part]) for part in output] or [""] if isinstance(output, list) else [text_of(output)]
        )
        header = _SCRIPT_HEADER.match(first)
        call.printed += filter(None, [first[header.end() if header else 0 :], *parts])
        if header and header[2]:
            self.cells[header[2]] = call
        else:
            yield from self._ended(call, calls.script_outcomes(call.printed, len(call.calls)))

    def _ended(self, call: _PendingCall, outcomes: list[ShellResult]) -> Iterator[Event]:
        asked = call.calls
        if len(outcomes) != len(asked) and asked:
            asked = [replace(asked[0], command="\n".join(each.command for each in asked))]
        reported = [item.command for item in call.items if isinstance(item, Shell)]
        events = call.items
        for each, outcome in zip(asked, outcomes, strict=False):
            if each.polls:
                events += self._polled(each.polls, outcome)
            elif "*** Begin Patch" in each.command and "apply_patch" in each.command:
                if outcome.exit_code == 0 and not any(isinstance(item, Edit) for item in events):
                    events += patches.written(each.command, os.path.join(self.cwd, each.workdir))
            elif each.command not in reported and (outcome.session or not reported):
                events.append(self._shell(each, outcome))
        if not events and not asked:
            events.append(
                Tool(name=call.tool_names, output=shortened(outcomes[0].output) if outcomes else "")
            )
        for number, event in enumerate(events):
            vars(event).update(vars(call.at), key=f"{call.at.key}.{number}")
            yield event

    def _polled(self, session: str, result: ShellResult) -> Iterator[Event]:
        """Yield what a wait for a running command showed."""
        if session in self.running:
            yield Late(id=session, output=shortened(result.output), exit_code=result.exit_code, is_poll=True)
        if result.exit_code is not None:
            self.running.pop(session, None)

    def _shell(self, request: ShellRequest, result: ShellResult) -> Shell:
        self.running[result.session] = request.command
        return Shell(
            id=result.session,
            command=request.command,
            cwd=os.path.join(self.cwd, request.workdir).rstrip("/"),
            output=shortened(result.output),
            exit_code=result.exit_code,
            state="running" if result.session else "refused" if result.is_refused else "ended",
        )

    def _event(self, payload: Row, at: Event) -> Iterator[Event]:
        item = payload["item"] if payload["type"] == "item_completed" else payload
        kind, found = item["type"], list[Event]()
        if kind in ("user_message", "UserMessage"):
            yield from self._release(is_final=True)
            if not self.agent:
                yield Prompt(text=text_of(item.get("message") or item.get("content")), **vars(at))
        elif kind in ("task_complete", "turn_aborted"):
            yield from self._release(is_final=kind == "task_complete")
        elif kind in ("SubAgentActivity", "sub_agent_activity") and item.get("kind") == "started":
            self.threads.add(self._copies(item.get("agent_thread_id")), at.time)
        elif kind in ("FileChange", "patch_apply_end") and item.get("status", "completed") == "completed":
            found += patches.reported(item.get("changes") or {}) if item.get("success", True) else ()
        elif kind == "CommandExecution":
            shell = shell_of(item)
            if self.running.pop(str(item.get("process_id")), None) is not None:
                yield Late(
                    id=str(item["process_id"]),
                    output=shell.output,
                    exit_code=shell.exit_code,
                    is_poll=True,
                    **vars(at),
                )
            else:
                found.append(shell)
        waiting = [*self.cells.values(), *self.open.values()]
        if call := self.open.get(str(item.get("call_id") or item.get("id"))) or (waiting and waiting[-1]):
            call.items += found
        else:
            for event in found:
                vars(event).update(vars(at))
                yield event

    def _release(self, *, is_final: bool) -> Iterator[Event]:
        if message := self.held:
            message.is_final, self.held = is_final, None
            yield message
