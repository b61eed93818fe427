"""A stamp of all that a run may depend on besides the snapshot, and a bounded place to keep results."""

import contextlib
import hashlib
import os
import re
from functools import cache
from pathlib import Path

import msgspec

from couldfail import state
from couldfail.lab.experiments import Lab

MOST_FILES = 30
_VOLATILE = re.compile(r"_$|SHLVL|(OLD)?PWD|COLUMNS|LINES|TERM_|SSH_|TMUX|WINDOW|.*(SESSION|THREAD|CALL)_ID")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:24]


def file_stamp(file: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


@cache
def stamp(lab: Lab) -> str | None:
    """None: results cannot be reused here."""
    if not lab.config.cache or lab.config.container or not (toolchain := lab.runner.stamp()):
        return None
    change, contents = lab.change, lab.contents
    ignored = [path for path in contents.copied if path not in change.paths("new")]
    if any(
        not (change.root / path / "pyvenv.cfg").exists() and "node_modules" not in path
        for path in contents.linked
    ):
        return None  # too large to look through
    own = sorted(Path(__file__).parents[1].rglob("*.py"))
    settings = msgspec.structs.replace(lab.config, jobs=None, fail_on="unproven")
    variables = sorted((name, value) for name, value in os.environ.items() if not _VOLATILE.match(name))
    files = [(str(file), file_stamp(file)) for file in (*own, *(change.root / path for path in ignored))]
    return digest(toolchain, settings, variables, files, lab.runner.environment())


def is_repeatable(lab: Lab) -> bool:
    """Whether the suite was seen to depend on nothing that a stamp misses."""
    seen = lab.suite.footprint
    return seen.is_known and not (
        lab.isolation.is_stateful or seen.programs or seen.databases or lab.unreliable
    )


def shelf(kind: str, lab: Lab, *more: object) -> Path:
    """The file for one worktree's results. The least recently used make way."""
    folder = state.cache_folder() / kind
    with contextlib.suppress(OSError):
        for old in sorted(folder.iterdir(), key=lambda other: -other.stat().st_mtime)[MOST_FILES:]:
            old.unlink()
    return folder / digest(lab.change.root, lab.runner.environment().test_command, *more)
