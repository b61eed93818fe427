"""Applies migrations that are plain SQL files to an empty SQLite database in memory, in any language's project."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from functools import partial

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Level, Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.migrations import Fault, MigrationTool, RunCommand, Schema
from couldfail.probe.schema import OF_ANY_DATABASE

MOST_STEPS = 10**8  # of SQLite's virtual machine, for one statement
MOST_PAGES = 10_000

_MIGRATION = re.compile(
    r"((?:.*/)?(?:migrations?|migrate|drizzle)/)(?:V?\d[^/]*\.sql|\d[^/]*/(?:migration|up)\.sql)"
)
_UNDOES = re.compile(r"[._-](down|undo|rollback)\b")
_DOWN_PART = re.compile(r"(?im)^--\s*(\+\w+ |migrate:)?down\s*$")


def tools(change: Change) -> Iterator[MigrationTool]:
    edited = (_MIGRATION.fullmatch(file.path) for file in change.with_role(Role.SOURCE))
    for folder in sorted({found[1] for found in edited if found}):
        if before := migration_files(change, "old", folder):  # a first one may build on tables made elsewhere
            yield MigrationTool("SQL", before[0], partial(_examine, change, folder), "")


def migration_files(change: Change, side: Side, folder: str) -> list[str]:
    """In the order in which they apply."""
    found = (
        path
        for path in change.paths(side)
        if path.startswith(folder) and _MIGRATION.fullmatch(path) and not _UNDOES.search(path)
    )
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path))


def _examine(change: Change, folder: str, side: Side, run: RunCommand) -> Schema:
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"PRAGMA max_page_count = {MOST_PAGES}")
        database.set_authorizer(_keep_in_memory)
        database.set_progress_handler(lambda: 1, MOST_STEPS)
        for path in migration_files(change, side, folder):
            try:
                database.executescript(_DOWN_PART.split(decode_leniently(change.read(side, path) or b""))[0])
            except (sqlite3.Error, ValueError) as error:
                return _failure(change, path, str(error))
    return Schema()


def _keep_in_memory(action: int, *details: str | None) -> int:
    """Only an attached database, which `VACUUM INTO` also uses, could reach a file."""
    is_denied = action == sqlite3.SQLITE_ATTACH and details[0]
    return (
        sqlite3.SQLITE_DENY if is_denied else sqlite3.SQLITE_IGNORE if action == sqlite3.SQLITE_PRAGMA else 0
    )


def _failure(change: Change, path: str, error: str) -> Schema:
    detail, name = f"{path.rpartition('/')[2]}: {error}", error.rpartition(" ")[2].removeprefix("main.")
    spellings = [f"TABLE {guard}{name}" for guard in ("", "IF NOT EXISTS ")]
    makers = (
        change.files_containing([f"CREATE {each}" for each in spellings]) if "no such table" in error else []
    )
    if any(change.role(maker) is Role.SOURCE and not _MIGRATION.fullmatch(maker) for maker in makers):
        return Schema(gap=f"the table {name} is not made by a migration")
    dialects = [
        "postgres",
        "psycopg",
        '"pg"',
        "mysql",
        "mariadb",
        "mssql",
        "supabase",
        "clickhouse",
        "duckdb",
    ]
    is_sqlite = change.files_containing(["sqlite"]) and not change.files_containing(dialects, ":!*lock*")
    if is_sqlite or OF_ANY_DATABASE.search(error):
        return Schema([Fault("fails", detail, [path], level=Level.ERROR if is_sqlite else Level.WARNING)])
    return Schema(gap=f"SQLite cannot stand in for the project's database in {detail}")
