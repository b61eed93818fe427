"""Reads the patches of `apply_patch`, a tool of several clients, as the model writes them or they are reported."""

import os
import re
from collections.abc import Iterator
from typing import Any

from couldfail.agents.clients.events import Edit

_HEADER = re.compile(r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\r?$")


def _sides(diff: str) -> tuple[str, str]:
    lines = diff.splitlines()
    old, new = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "-+")
    return old, new


def sections(patch: str) -> Iterator[tuple[str, str, str]]:
    """Each verb, with its path and its lines. A file that moves is deleted from where it was."""
    parts = _HEADER.split(patch)[1:]
    verbs = parts[::3]
    for verb, following, path, body in zip(verbs, [*verbs[1:], ""], parts[1::3], parts[2::3], strict=False):
        yield "Delete File" if following == "Move to" else verb, path.strip(), body


def written(patch: str, cwd: str) -> Iterator[Edit]:
    for verb, path, body in sections(patch):
        old, new = _sides(body)
        yield Edit(path=os.path.join(cwd, path), old=old, new=new, is_deletion=verb == "Delete File")


def applied(verb: str, body: str, text: str) -> str | None:
    """A file's text after its section of a patch. Raises LookupError when that does not apply."""
    if verb != "Update File":
        return None if verb == "Delete File" else _sides(body)[1] + "\n"
    lines, at = text.splitlines(), 0
    for hunk in re.split(r"(?m)^(?=@@)", body.removeprefix("\n")):
        header = hunk.partition("\n")[0][2:].strip() if hunk.startswith("@@") else ""
        at = _find(lines, [header], at) + 1 if header else at
        rows = [row or " " for row in hunk.splitlines()]
        old, new = ([row[1:] for row in rows if row[0] in (" ", sign)] for sign in "-+")
        if old or new:
            at = _find(lines, old, at) if old else len(lines)
            lines[at : at + len(old)] = new
            at += len(new)
    return "\n".join(lines) + "\n"


def _find(lines: list[str], wanted: list[str], start: int) -> int:
    for loosened in (str, str.rstrip, str.strip):
        have, want = [loosened(line) for line in lines], [loosened(line) for line in wanted]
        for at in range(start, len(lines)):
            if have[at : at + len(want)] == want:
                return at
    raise LookupError


def reported(changes: dict[str, Any]) -> Iterator[Edit]:
    for path, change in changes.items():
        content = change["content"] if isinstance(change.get("content"), str) else None
        if "unified_diff" in change:
            old, new = _sides(change["unified_diff"])
            yield Edit(
                path=str(change.get("move_path") or path),
                old=None if change.get("move_path") else old,
                new=new,
            )
        elif change.get("type") == "delete":
            yield Edit(path=path, old=content, new="", is_deletion=True)
        else:
            yield Edit(path=path, old="", new=content)
