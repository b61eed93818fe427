"""Opens the files and folders that a user names, whichever tool wrote them, and applies `--column`."""

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from couldfail.core import limits, screening
from couldfail.core.errors import UserError
from couldfail.core.text import decode_text
from couldfail.core.words import some
from couldfail.judge import logs, tables
from couldfail.judge.logs import inspect_ai
from couldfail.judge.rows import Row, Table, at, column_name, is_empty, leaves

_SUFFIXES = (".eval", ".json", ".jsonl", ".ndjson", ".csv", ".tsv")


class Opened(NamedTuple):
    tables: list[Table]
    skipped: list[str]  # files in a folder that are about something else


class _OtherColumns(UserError):
    """A file is sound, but lacks a column that is needed."""

    def __init__(self, message: str, *, is_unrelated: bool) -> None:
        super().__init__("bad-table", message)
        self.is_unrelated = is_unrelated


def read(paths: Sequence[Path], needed: Sequence[str], columns: Mapping[str, str] | None = None) -> Opened:
    """`columns` maps our name for a column to the name, or the dotted path, that the files use."""
    theirs = {ours: column_name(name) for ours, name in (columns or {}).items()}
    opened, seen = Opened([], []), set[str]()
    for path in paths:
        before = len(opened.tables)
        found = _within(path) if path.is_dir() else [path]
        fresh = [file for file in found if os.path.realpath(file) not in seen]
        for file in fresh:
            seen.add(os.path.realpath(file))
            try:
                opened.tables.append(_table(file, needed, theirs))
            except _OtherColumns as error:
                if file == path or not error.is_unrelated:
                    raise
                opened.skipped.append(str(file))
        if len(opened.tables) == before and len(fresh) == len(found):
            raise UserError(
                "bad-table",
                f"{path} holds no log of Inspect, promptfoo or DeepEval, and no table with {some(needed)}",
            )
    return opened


def _within(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        found += [Path(parent, name) for name in names if not name.startswith("._")]  # macOS adds those
    return sorted(file for file in found if file.suffix.lower() in _SUFFIXES and file.is_file())


def _table(file: Path, needed: Sequence[str], theirs: Mapping[str, str]) -> Table:
    wanted = list(dict.fromkeys([*(theirs.get(name, name) for name in needed), *theirs.values()]))
    try:
        table = _parsed(screening.read(file, limits.REPORT_BYTES), str(file), wanted)
    except UnicodeDecodeError:
        raise UserError("bad-table", f"{file} is not UTF-8; save it as that") from None
    except (OSError, ValueError, RecursionError, csv.Error, msgspec.ValidationError) as error:
        raise UserError("bad-table", f"cannot read {file}: {error}") from None
    if table.rows or not table.tool:
        _require(table, list(theirs.values()) if table.tool else wanted, theirs)
    return replace(table, rows=[_renamed(row, theirs) for row in table.rows]) if theirs else table


def _parsed(data: bytes, path: str, wanted: Sequence[str]) -> Table:
    if data.startswith(b"PK\x03\x04"):
        return inspect_ai.read_archive(data, path)
    if not tables.is_json(text := decode_text(data)):
        return Table(path, [row for row in tables.of_csv(text, wanted) if row.cells])
    rows = [row for row in tables.of_json(text) if row.cells]
    return (rows and logs.recognise(rows, path)) or Table(path, tables.unwrapped(rows, wanted))


def _require(table: Table, wanted: Sequence[str], theirs: Mapping[str, str]) -> None:
    missing = [name for name in wanted if all(is_empty(at(row.record, name)) for row in table.rows)]
    if not missing:
        return
    paths = (path for row in table.rows[:20] for path, _ in leaves(row.record, ""))
    stem = missing[0].partition(".")[0]
    found = sorted(dict.fromkeys(paths), key=lambda path: not column_name(path).startswith(stem))
    advice = "" if missing[0] in theirs.values() else f"; name yours with --column {missing[0]}=NAME"
    problem = f"it has no value under {some(missing)}, only under {some(found, 12)}{advice}"
    raise _OtherColumns(
        f"cannot read {table.path}: {problem if table.rows else 'it has no rows'}",
        is_unrelated=not table.tool and len(missing) == len(wanted),
    )


def _renamed(row: Row, theirs: Mapping[str, str]) -> Row:
    kept = {name: value for name, value in row.cells.items() if name not in theirs}
    mapped = {ours: value for ours, name in theirs.items() if not is_empty(value := at(row.record, name))}
    return replace(row, cells=kept | mapped, case="" if "case" in theirs else row.case)
