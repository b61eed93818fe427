"""The hooks of pre-commit, as the commands that they stand for."""

import re
import shlex
from typing import Any

from couldfail.change.tooling.documents import line_of, listed, load_yaml, scalar, table
from couldfail.change.tooling.units import HOOK_EXCLUDE, Mask, Piece, Read, Unit, folder_of

_COMMANDS = {"ruff": "ruff check", "ruff-check": "ruff check", "golangci-lint": "golangci-lint run"}


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    pieces = []
    document = load_yaml(read(path))
    for repo in listed(document.get("repos")):
        for hook in map(table, listed(table(repo).get("hooks"))):
            name, stages = scalar(hook.get("id")), listed(hook.get("stages"))
            command = scalar(hook.get("entry")) or _COMMANDS.get(name, name)
            words = shlex.join(
                [*map(scalar, listed(hook.get("args"))), *_held_back(document), *_held_back(hook)]
            )
            is_off = stages == ["manual"] and "manual" not in " ".join(args)
            mask = (
                Mask("its hook is only run by hand", path, line_of(stages[0]), never_runs=True)
                if is_off
                else None
            )
            pieces.append(Piece(path, line_of(name), f"{command} {words} $FILES", folder_of(path), mask=mask))
    return {"": Unit("pre-commit", pieces)}


def _held_back(holder: dict[str, Any]) -> list[str]:
    found = []
    for key, shape in (("exclude", "{}"), ("files", "^(?!.*(?:{}))")):
        pattern = scalar(holder.get(key)).strip()
        if pattern.startswith("(?x)"):
            pattern = re.sub(r"#.*|\s", "", pattern[4:])
        found += [f"{HOOK_EXCLUDE}={shape.format(pattern)}".replace("$", r"\Z")] if pattern else []
    return found
