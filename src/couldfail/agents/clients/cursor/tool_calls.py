"""Reads the tool calls in Cursor's hook payloads."""

import re
from collections.abc import Iterator

from couldfail.agents.clients.edit_tools import EditTools
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.hooks import HookEvent
from couldfail.agents.clients.lines import shortened, text_of
from couldfail.agents.clients.payloads import as_object
from couldfail.agents.clients.tool_calls import ProposedEdit, no_late_result

EDITS = EditTools(
    names=("Write", "StrReplace", "ApplyPatch", "Delete"),
    path=("file_path", "path"),
    content=("content", "contents"),
    old=("old_string",),
    new=("new_string",),
    everywhere=("replace_all",),
    deleting_tool="Delete",
)
_EXIT = re.compile(r"Command failed with exit code ([1-9]\d*)")

late_result = no_late_result


def shell_result(event: HookEvent) -> tuple[Shell, str | None]:
    payload, call = event.payload, Shell(command=event.command, cwd=event.cwd)
    result, failure = as_object(payload.get("tool_output")), payload.get("failure_type")
    if failure == "permission_denied":
        call.state = "refused"
    elif failure == "timeout" or payload.get("is_interrupt"):
        call.state = "stopped"
    elif failure == "error":  # the command failed, though Cursor may not say with which code
        call.output = shortened(text_of(payload.get("error_message")))
        call.exit_code = int(found[1]) if (found := _EXIT.match(call.output)) else 1
    elif type(result.get("exitCode")) is int:
        call.output = shortened("\n".join(text_of(result.get(key)) for key in ("output", "stdout", "stderr")))
        call.exit_code = result["exitCode"]
    return call, None


def proposed_edits(event: HookEvent) -> Iterator[ProposedEdit]:
    return EDITS.proposed(event.tool, event.payload.get("tool_input"), event.cwd)
