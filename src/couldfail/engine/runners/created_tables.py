"""Finds a column that is only added to a `CREATE TABLE IF NOT EXISTS`, which leaves an existing table as it is."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from functools import partial

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Level, Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.migrations import Fault, MigrationTool, RunCommand, Schema

_CREATE = re.compile(r"""(?i)CREATE TABLE IF NOT EXISTS\s+["`]?(\w+)["`]?\s*\(""")
# With one of these the change may bring an old table up to date, or make it afresh.
_UPGRADES = re.compile(rb"(?i)(ALTER|DROP) TABLE|(add|ensure)_?column|(user|schema)_?version|:memory:")
MOST_CHARACTERS = 10_000  # of one statement


def tools(change: Change) -> Iterator[MigrationTool]:
    sources = change.with_role(Role.SOURCE)
    creating = [file for file in sources if file.old and b"IF NOT EXISTS" in file.data("old").upper()]
    if creating and not any(_UPGRADES.search(file.data("new")) for file in sources):
        for file in creating:
            yield MigrationTool("CREATE TABLE", file.path, partial(_examine, file), "ALTER TABLE")


def _examine(file: ChangedFile, side: Side, run: RunCommand) -> Schema:
    existing = _tables(file.data("old"))
    return Schema(
        [
            Fault(
                "missing",
                f"add column {table}.{column} to an existing table",
                [file.path],
                column,
                Level.WARNING,
            )
            for table, columns in _tables(file.data(side)).items()
            for column in columns
            if column not in existing.get(table, columns)
        ]
    )


def _tables(data: bytes) -> dict[str, list[str]]:
    """The columns of each table whose statement SQLite can read."""
    text, tables = decode_leniently(data), {}
    for found in _CREATE.finditer(text):
        body = _up_to_closing_bracket(text[found.end() - 1 : found.end() + MOST_CHARACTERS])
        with (
            contextlib.closing(sqlite3.connect(":memory:")) as database,
            contextlib.suppress(sqlite3.Error, ValueError),
        ):
            database.execute(f"CREATE TABLE made {body}")
            tables[found[1]] = [row[1] for row in database.execute("PRAGMA table_info(made)")]
    return tables


def _up_to_closing_bracket(text: str) -> str:
    depth = 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return text[: bracket.end()]
    return text
