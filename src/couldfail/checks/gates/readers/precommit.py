"""The hooks of pre-commit, as the commands that they stand for."""

import shlex

from couldfail.checks.gates.documents import line_of, listed, load_yaml, scalar, table
from couldfail.checks.gates.units import Mask, Piece, Read, Unit, folder_of

_COMMANDS = {"ruff": "ruff check", "ruff-check": "ruff check", "golangci-lint": "golangci-lint run"}


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    pieces = []
    for repo in listed(load_yaml(read(path)).get("repos")):
        for hook in map(table, listed(table(repo).get("hooks"))):
            name, stages = scalar(hook.get("id")), listed(hook.get("stages"))
            command = scalar(hook.get("entry")) or _COMMANDS.get(name, name)
            words = shlex.join(map(scalar, listed(hook.get("args"))))
            is_off = stages == ["manual"] and "manual" not in " ".join(args)
            mask = (
                Mask("its hook is only run by hand", path, line_of(stages[0]), never_runs=True)
                if is_off
                else None
            )
            pieces.append(Piece(path, line_of(name), f"{command} {words} $FILES", folder_of(path), mask=mask))
    return {"": Unit("pre-commit", pieces)}
