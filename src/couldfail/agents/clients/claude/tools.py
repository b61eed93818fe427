"""Reads Claude Code's tool calls, which have one shape in transcripts and in hooks."""

import re
from collections.abc import Iterator
from typing import Any

from couldfail.agents.clients.events import Edit, Event, Late, Shell, Tool

EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_EXIT = re.compile(r"(?:Error: )?Exit code (\d+)\n?")
_BACKGROUND = re.compile(
    r"Command (?:running in|was manually|.{0,80}moved to).{0,40}background.{0,40}ID:? (\w+)"
)
_STOPPED = re.compile(r"Command timed out|\[Request interrupted|Command was aborted")


def tag(text: str, name: str) -> str:
    start = text.find(f"<{name}>")
    return text[start + len(name) + 2 :].partition(f"</{name}>")[0] if start >= 0 else ""


def notifications(text: str) -> Iterator[Event]:
    for part in text.split("<task-notification>")[1:]:
        summary, status = tag(part, "summary"), tag(part, "status")
        if code := re.search(r"exit code (\d+)\)?$", summary):
            yield Late(id=tag(part, "task-id"), exit_code=int(code[1]))
        elif status == "completed" and not summary.startswith("Background command"):
            yield Tool(name="Agent", output=tag(part, "result"))


def events_of(
    name: str, given: dict[str, Any], text: str, details: Any, *, is_error: bool
) -> Iterator[Event]:
    """`given` is the call's input, `text` what the model saw, and `details` the structured result."""
    details = details if isinstance(details, dict) else {}
    if name in ("Bash", "PowerShell"):
        yield shell_of(str(given.get("command", "")), text, details, is_error)
    elif is_error:
        return
    elif name in EDIT_TOOLS:
        path = str(given.get("file_path") or given.get("notebook_path") or "")
        for edit in given.get("edits") or [given]:
            new = edit.get("new_string", edit.get("content", edit.get("new_source")))
            old = edit.get("old_string", details.get("originalFile"))
            yield Edit(
                path=path,
                old=old if isinstance(old, str) else None,
                new=new if isinstance(new, str) else None,
            )
    elif name in ("TaskOutput", "BashOutput") and "<task_type>local_agent" not in text[:300]:
        code = tag(text, "exit_code")
        task = str(given.get("task_id") or given.get("bash_id"))
        output = tag(text, "output") or tag(text, "stdout") + tag(text, "stderr")
        yield Late(id=task, output=output, exit_code=int(code) if code.isdigit() else None)
    else:
        target = given.get("file_path") or given.get("url") or given.get("path") or ""
        yield Tool(name="Agent" if name in ("Task", "TaskOutput") else name, target=str(target), output=text)


def shell_of(command: str, text: str, details: dict[str, Any], is_error: bool) -> Shell:
    shell = Shell(command=command, output=text)
    started = _BACKGROUND.match(text)
    if task := details.get("backgroundTaskId") or (started and started[1]):
        shell.state, shell.id, shell.output = "running", str(task), ""
    elif details.get("interrupted") or (is_error and _STOPPED.search(text, 0, 200)):
        shell.state = "stopped"
    elif is_error and (code := _EXIT.match(text)):
        shell.exit_code, shell.output = int(code[1]), text[code.end() :]
    elif is_error:
        shell.state = "refused"
    else:
        shell.exit_code = 1 if details.get("returnCodeInterpretation") else 0
        if text.startswith("<persisted-output>") and isinstance(details.get("stdout"), str):
            shell.output = f"{details['stdout']}\n[... truncated ...]\n{text[:400]}"
    return shell
