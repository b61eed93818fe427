"""Reads OpenCode's tool calls, which have one shape in transcripts and in hooks."""

from collections.abc import Iterator

from couldfail.agents.clients.edit_tools import EditTools
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import shortened, text_of
from couldfail.agents.clients.tool_calls import ProposedEdit, no_late_result

EDITS = EditTools(
    names=("edit", "multiedit", "write", "apply_patch"),
    path=("filePath",),
    content=("content",),
    old=("oldString",),
    new=("newString",),
    everywhere=("replaceAll",),
    several=("edits",),
)

late_result = no_late_result


def shell_of(command: str, output: object, exit_code: object, cwd: str) -> Shell:
    """A command that timed out or was aborted has no exit code."""
    if type(exit_code) is not int:
        return Shell(command=command, cwd=cwd, state="stopped")
    return Shell(command=command, cwd=cwd, output=shortened(text_of(output)), exit_code=exit_code)


def shell_result(event: HookEvent) -> tuple[Shell, str | None]:
    return shell_of(event.command, event.payload.get("output"), event.payload.get("exit"), event.cwd), None


def proposed_edits(event: HookEvent) -> Iterator[ProposedEdit]:
    return EDITS.proposed(event.tool, event.payload.get("args"), event.cwd)
