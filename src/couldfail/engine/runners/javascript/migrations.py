"""Compares the columns of a Prisma or Drizzle schema with those that its SQL migrations name.

It only reads, as Prisma's own comparison downloads an engine and needs a second database.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Level, Side
from couldfail.core.text import decode_leniently
from couldfail.engine.runners.migrations import Fault, MigrationTool, RunCommand, Schema
from couldfail.engine.runners.sql_migrations import migration_files
from couldfail.languages import trees

Columns = Callable[[bytes], Iterator[tuple[str, str]]]  # each with its table

_PRISMA_MODEL = re.compile(r"(?ms)^model\s+(\w+)\s*\{(.*?)^\}")
_PRISMA_FIELD = re.compile(
    r"(?m)^\s*(\w+)\s+(String|Boolean|Int|BigInt|Float|Decimal|DateTime|Json|Bytes)\b(.*)"
)
_DRIZZLE_TABLE = re.compile(r"(pg|mysql|sqlite)Table\(")


def tools(change: Change) -> Iterator[MigrationTool]:
    for file in change.with_role(Role.SOURCE):
        if file.path.endswith(".prisma"):
            name, columns, command = "Prisma", _prisma_columns, "prisma migrate dev"
        elif file.new and file.language and _DRIZZLE_TABLE.search(file.new.text):
            name, columns, command = "Drizzle", _drizzle_columns, "drizzle-kit generate"
        else:
            continue
        if migration_files(change, "old", ""):  # or else the project pushes its schema
            yield MigrationTool(name, file.path, partial(_examine, change, file.path, columns), command)


def _examine(change: Change, path: str, columns: Columns, side: Side, run: RunCommand) -> Schema:
    texts = (decode_leniently(change.read(side, each) or b"") for each in migration_files(change, side, ""))
    statements = [set(re.findall("[a-z0-9]+", _plain(each))) for text in texts for each in text.split(";")]
    is_renamed = any("rename" in words for words in statements)  # then a column may be under an older table
    absent = [
        Fault("missing", f"add column {table}.{column}", [path], column, Level.WARNING)
        for table, column in columns(change.read(side, path) or b"")
        if not any(_plain(column) in words and (is_renamed or _plain(table) in words) for words in statements)
    ]
    if side == "old" and absent:
        return Schema(absent, "the base's migrations do not follow its schema either")
    return Schema(absent)


def _plain(text: str) -> str:
    """Drizzle can be set to turn `createdAt` into `created_at`."""
    return text.replace("_", "").lower()


def _prisma_columns(data: bytes) -> Iterator[tuple[str, str]]:
    for model, body in _PRISMA_MODEL.findall(decode_leniently(data)):
        table = _mapped("@@map", body) or model
        yield from ((table, _mapped("@map", rest) or name) for name, _, rest in _PRISMA_FIELD.findall(body))


def _mapped(attribute: str, text: str) -> str | None:
    found = re.search(rf'{attribute}\((?:name: *)?"(\w+)"', text)
    return found[1] if found else None


def _drizzle_columns(data: bytes) -> Iterator[tuple[str, str]]:
    tree = trees.parse(data, "typescript")
    for call in tree.all("call_expression") if tree else ():
        if _DRIZZLE_TABLE.fullmatch(call.word("function") + "(") and len(given := call.arguments) > 1:
            for pair in (each for each in given[1].children if each.kind == "pair"):
                named = re.match(r'[\w.]+\("(\w+)"', pair.word("value"))
                yield given[0].text[1:-1], named[1] if named else pair.word("key").strip('"')
