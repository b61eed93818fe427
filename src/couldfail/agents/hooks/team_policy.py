"""The `[live]` table that a team commits. Only `install` reads it, so a clone runs nothing by itself."""

from pathlib import Path
from typing import Any

import msgspec

from couldfail.core import config
from couldfail.core.errors import UserError
from couldfail.system import quick_git
from couldfail.system.log import warn


def committed(root: str) -> config.Config:
    """Read the last commit's configuration. An agent's edit to the work tree does not count."""
    found = config.load(
        lambda path: quick_git.ask(root, "cat-file", "blob", f"HEAD:{path}"), "in the last commit"
    )
    if _in_work_tree(root) not in (None, found.live):
        warn("the [live] table has edits that are not committed, and those are left out")
    return found


def _in_work_tree(root: str) -> config.Live | None:
    try:
        return config.load(
            lambda path: file.read_bytes() if (file := Path(root, path)).is_file() else None, ""
        ).live
    except UserError:
        return None


def choices(settings: config.Config) -> dict[str, Any]:
    """Return what the team has set, under the names of `install`'s options."""
    table: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(settings.live))
    return {name: value for name, value in table.items() if value is not None}


def commands(settings: config.Config) -> dict[str, str]:
    """Return the commands, beside the tests' own, that the configuration has settling run."""
    container = settings.container and settings.container.command
    named = {"setup": settings.setup, "teardown": settings.teardown, "container": container}
    return {name: command for name, command in named.items() if command}
