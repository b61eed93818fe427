"""Reads the tool calls in Claude Code's hook payloads."""

import functools
import glob
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from couldfail.agents.clients.claude import tools
from couldfail.agents.clients.events import Late, Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import rows_holding, shortened
from couldfail.agents.clients.tool_calls import ProposedEdit, saved_output

_FOREIGN_STATUS = re.compile(r"(?i)((exit|return|status)_?)?(code|status)|exit|success|(is_?)?error")


def _is_claudes(response: dict[str, Any]) -> bool:
    """Only from Claude Code does PostToolUse mean success. Other clients, such as Copilot CLI, run its hooks too."""
    return isinstance(response.get("stdout"), str) and not any(map(_FOREIGN_STATUS.fullmatch, response))


def shell_result(event: HookEvent) -> tuple[Shell, str | None]:
    payload = event.payload
    details = payload.get("tool_response")
    details = details if isinstance(details, dict) else {}
    is_error = payload["hook_event_name"] == "PostToolUseFailure"
    printed = f"{saved_output(details.get('persistedOutputPath')) or details.get('stdout', '')}\n{details.get('stderr', '')}"
    text = shortened(str(payload.get("error", "")) if is_error else printed)
    call = tools.shell_of(event.command, text, details, is_error)
    call.cwd = str(payload.get("cwd", ""))
    if not is_error and not _is_claudes(details):
        call.exit_code = None
    return call, details.get("backgroundOutputPath")


def late_result(stop: HookEvent, call_id: str, transcript: str, output_file: str | None) -> Shell | None:
    running = [str(task.get("id")) for task in stop.payload.get("background_tasks") or ()]
    if not output_file or os.path.basename(output_file).removesuffix(".output") in running:
        return None
    found = Shell(command="", output=saved_output(output_file))
    children = glob.glob(f"{glob.escape(transcript.removesuffix('.jsonl'))}/subagents/agent-*.jsonl")
    for row in (row for file in (transcript, *children) for row in rows_holding(file, call_id)):
        content = row.get("message", {}).get("content")
        for block in content if row.get("type") == "assistant" and isinstance(content, list) else ():
            if block.get("id") == call_id:
                found.command, found.cwd = str(block["input"].get("command", "")), str(row.get("cwd", ""))
        for part in json.dumps(row).split("<task-notification>")[1:]:
            for news in tools.notifications(f"<task-notification>{part}") if f">{call_id}<" in part else ():
                found.exit_code = news.exit_code if isinstance(news, Late) else found.exit_code
    return found if found.command else None


def _replaced(edits: list[dict[str, Any]], text: str) -> str:
    for edit in edits:
        old, new = edit["old_string"], edit["new_string"]
        if old not in text:
            raise LookupError
        text = text.replace(old, new, -1 if edit.get("replace_all") and old else 1)
    return text


def proposed_edits(event: HookEvent) -> Iterator[ProposedEdit]:
    given = event.payload["tool_input"]
    if event.tool == "Write":
        yield ProposedEdit(given["file_path"], lambda text: str(given["content"]))
    elif event.tool in tools.EDIT_TOOLS:
        path = given.get("file_path") or given["notebook_path"]
        yield ProposedEdit(path, functools.partial(_replaced, given.get("edits") or [given]))
