"""Reads Codex's patches, as the model writes them and as the client reports them."""

import os
import re
from collections.abc import Iterator
from typing import Any

from couldfail.clients.events import Edit

_HEADER = re.compile(r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\r?$")


def _sides(diff: str) -> tuple[str, str]:
    lines = diff.splitlines()
    old, new = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "-+")
    return old, new


def written(patch: str, cwd: str) -> Iterator[Edit]:
    parts = _HEADER.split(patch)[1:]
    for verb, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        old, new = _sides(body)
        yield Edit(path=os.path.join(cwd, path.strip()), old=old, new=new, is_deletion=verb == "Delete File")


def reported(changes: dict[str, Any]) -> Iterator[Edit]:
    for path, change in changes.items():
        if "unified_diff" in change:
            old, new = _sides(change["unified_diff"])
            yield Edit(
                path=change.get("move_path") or path, old=None if change.get("move_path") else old, new=new
            )
        elif change.get("type") == "delete":
            yield Edit(path=path, old=change.get("content"), new="", is_deletion=True)
        else:
            yield Edit(path=path, old="", new=change.get("content"))
