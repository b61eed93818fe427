"""Reads Claude Code's transcripts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from couldfail.agents.clients.claude import settings, tools
from couldfail.agents.clients.events import Event, Message, Prompt, Session, Shell, Tool, located
from couldfail.agents.clients.lines import MISSHAPEN, Row, first_row, rows, shortened, tally, text_of, time_of
from couldfail.agents.clients.threads import Threads

_BOOKKEEPING = frozenset(
    """summary system attachment progress queue-operation file-history-snapshot file-history-delta last-prompt mode
    permission-mode ai-title custom-title agent-name agent-color agent-setting pr-link tag cost-state tools-used
    call-started api-request api-request-blob api-request-route api-request-shape atis-latch worktree-state""".split()  # noqa: SIM905
)
_NOT_A_PROMPT = ("<local-command", "<system-reminder>", "<bash-std", "Stop hook feedback", "Caveat: ")


def folders() -> list[Path]:
    return [settings.home() / "projects"]


def recognises(row: Row) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def is_part_of_another(file: Path) -> bool:
    above = next((folder for folder in file.parents if folder.name == "subagents"), None)
    return bool(above and above.parent.name and Path(f"{above.parent}.jsonl").is_file())


def read(file: Path) -> Session:
    first = first_row(file, recognises)
    session = Session("claude", str(file), str(first.get("sessionId", "")), str(first.get("cwd", "")), ())
    threads = Threads()
    children = sorted((file.with_suffix("") / "subagents").rglob("agent-*.jsonl"))
    for child in children:
        threads.add(
            _Thread(child, session.skipped, follows_progress=False).events(),
            time_of(first_row(child, recognises)),
        )
    session.events = threads.around(_Thread(file, session.skipped, follows_progress=not children).events())
    return session


class _Thread:
    def __init__(self, file: Path, skipped: dict[str, int], *, follows_progress: bool) -> None:
        """`follows_progress`: subagents are known only from the rows that relay their messages."""
        self.file, self.skipped, self.follows_progress = file, skipped, follows_progress
        self.calls: dict[str, tuple[Event, str, dict[str, Any], str]] = {}
        self.held: Message | None = None  # until it is known whether the agent stopped after it

    def events(self) -> Iterator[Event]:
        for line, row in rows(self.file, self.skipped, ignored=b'"type":"hook_progress"'):
            try:
                yield from self._row(line, row)
            except MISSHAPEN:
                tally(self.skipped, "unknown")
        for call in list(self.calls):
            yield from self._result({"tool_use_id": call, "is_error": True}, None, is_missing=True)
        yield from self._release(is_final=True)

    def _row(self, line: int, row: Row) -> Iterator[Event]:
        kind, agent = row.get("type"), str(row.get("agentId") or "side") if row.get("isSidechain") else ""
        cwd = str(row.get("cwd", ""))
        if kind == "progress" and self.follows_progress and isinstance(row["data"].get("message"), dict):
            agent, row = str(row["data"].get("agentId") or "side"), row["data"]["message"]
            kind = row.get("type")
        if kind not in ("user", "assistant", "attachment"):
            if kind not in _BOOKKEEPING:
                tally(self.skipped, "unknown")
            elif row.get("subtype") in ("stop_hook_summary", "turn_duration"):
                yield from self._release(is_final=True)
            return
        at = Event(
            file=str(self.file), line=line, time=time_of(row), agent=agent, key=str(row.get("uuid", ""))
        )
        if kind == "attachment":
            if row["attachment"].get("type") == "queued_command":
                yield from located(tools.notifications(text_of(row["attachment"].get("prompt"))), at)
        else:
            yield from self._message(row, at, cwd)

    def _message(self, row: Row, at: Event, cwd: str) -> Iterator[Event]:
        content = row["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if row["type"] == "assistant":
            if not row.get("isApiErrorMessage") and row["message"].get("model") != "<synthetic>":
                yield from self._from_agent(blocks, at, cwd)
            return
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            yield from self._result(block, row.get("toolUseResult"))
        if not results and not at.agent and not row.get("isCompactSummary"):
            yield from self._from_user(text_of(blocks).lstrip(), at, bool(row.get("isMeta")))

    def _from_agent(self, blocks: list[Row], at: Event, cwd: str) -> Iterator[Event]:
        if (text := text_of(blocks)).strip():
            if at.agent:
                yield Message(text=text, **vars(at))
            else:
                yield from self._release(is_final=False)
                self.held = Message(text=text, **vars(at))
        for block in blocks:
            if block.get("type") == "tool_use":
                if not at.agent:
                    yield from self._release(is_final=False)
                origin = Event(**{**vars(at), "key": at.key and f"{at.key}{block['id']}"})
                self.calls[block["id"]] = origin, str(block["name"]), dict(block.get("input") or {}), cwd

    def _from_user(self, text: str, at: Event, is_meta: bool) -> Iterator[Event]:
        is_interrupt = text.startswith("[Request interrupted")
        yield from self._release(is_final=not is_interrupt)
        if text.startswith("<task-notification>"):
            yield from located(tools.notifications(text), at)
        elif text.startswith("<teammate-message"):
            yield Tool(name="Agent", output=text, **vars(at))
        elif not (is_meta or is_interrupt or text.startswith(_NOT_A_PROMPT)):
            yield Prompt(text=text, **vars(at))

    def _result(self, block: Row, details: Any, *, is_missing: bool = False) -> Iterator[Event]:
        if not (call := self.calls.pop(block["tool_use_id"], None)):
            return
        at, name, given, cwd = call
        text = shortened(text_of(block.get("content")))
        for event in located(
            tools.events_of(name, given, text, details, is_error=bool(block.get("is_error"))), at
        ):
            if isinstance(event, Shell):
                event.cwd, event.state = cwd, "stopped" if is_missing else event.state
            yield event

    def _release(self, *, is_final: bool) -> Iterator[Event]:
        if message := self.held:
            message.is_final, self.held = is_final, None
            yield message
