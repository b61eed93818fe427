"""Reads Copilot's tool calls, which have one shape in transcripts and in hooks."""

import re

from couldfail.agents.clients.edit_tools import EditTools
from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.lines import shortened
from couldfail.agents.clients.payloads import as_object

_IN_THE_CLI = ("Edit", "Write", "edit", "create", "str_replace_editor", "apply_patch")
_IN_VS_CODE = (
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
)
EDITS = EditTools(
    names=_IN_THE_CLI + _IN_VS_CODE,
    path=("path", "filePath"),
    content=("file_text", "content"),
    old=("old_str", "oldString"),
    new=("new_str", "newString"),
    several=("replacements",),
)
_ENDED = re.compile(r"(?m)^<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>$")
_FAILED_IN_VS_CODE = re.compile(r"(?m)^Command exited with code ([1-9]\d*)\s*\Z")
_RUNNING = re.compile(r"(?m)^<command [^\n<>]{0,60}shellId: ([^\s>]+)(?:>| is still running)")


def is_edit(tool: str, arguments: object) -> bool:
    """One of the edit tools also shows files."""
    return tool in EDITS.names and as_object(arguments).get("command") != "view"


def shell_of(command: str, text: str) -> Shell:
    """A failing command counts as a successful call. Its status is only in a line after the output."""
    found = [match for mark in (_ENDED, _FAILED_IN_VS_CODE, _RUNNING) for match in mark.finditer(text)]
    if not (last := max(found, key=lambda match: match.start(), default=None)):
        return Shell(command=command)
    output = shortened(text[: last.start()])
    if last.re is _RUNNING:
        return Shell(command=command, output=output, id=last[1], state="running")
    return Shell(command=command, output=output, exit_code=int(last[1]))
