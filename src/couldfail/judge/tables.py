"""Reads a table that a user wrote: JSON Lines, a JSON array or CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.core import limits, screening
from couldfail.core.errors import UserError
from couldfail.core.text import decode_text
from couldfail.core.words import some


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # by their column's name in lower case; empty ones are left out


def _name(column: str) -> str:
    return re.sub(r"[\s_-]+", "_", column.strip().lower())


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def text_of(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def row_of(line: int, cells: Mapping[str, Any]) -> Row:
    return Row(line, {_name(key): value for key, value in cells.items() if not is_empty(value)})


def read(file: Path, needed: Sequence[str], columns: Mapping[str, str] | None = None) -> list[Row]:
    """Read a table's rows. `columns` maps our name for a column to the name that the file uses."""
    theirs = {ours: _name(name) for ours, name in (columns or {}).items()}
    wanted = list(dict.fromkeys([*(theirs.get(name, name) for name in needed), *theirs.values()]))
    try:
        text = decode_text(screening.read(file, limits.REPORT_BYTES))
        is_json = re.match(r"\s*(\{|\[\s*[{\]])", text)
        rows = [row for row in (_of_json(text) if is_json else _of_csv(text, wanted)) if row.cells]
        if not rows:
            raise ValueError("it has no rows")
        found = list(dict.fromkeys(name for row in rows for name in row.cells))
        if missing := [name for name in wanted if name not in found]:
            raise ValueError(f"it has no value under {some(missing)}, only under {some(found, 8)}")
    except UnicodeDecodeError:
        raise UserError("bad-table", f"{file} is not UTF-8; save it as that") from None
    except (OSError, ValueError, RecursionError, csv.Error) as error:
        raise UserError("bad-table", f"cannot read {file}: {error}") from None
    return [
        Row(
            line,
            {name: value for name, value in cells.items() if name not in theirs}
            | {ours: cells[name] for ours, name in theirs.items() if name in cells},
        )
        for line, cells in rows
    ]


def _of_json(text: str) -> Iterator[Row]:
    decoder, space, end, line = json.JSONDecoder(), re.compile(r"[\s,\[\]]*"), 0, 1
    while (gap := space.match(text, end)) and gap.end() < len(text):
        line += gap[0].count("\n")
        value, end = decoder.raw_decode(text, gap.end())
        if not isinstance(value, dict):
            raise ValueError(f"line {line} is not an object")
        screening.document(value)
        yield row_of(line, value)
        line += text.count("\n", gap.end(), end)


def _of_csv(text: str, wanted: Sequence[str]) -> Iterator[Row]:
    """The header is the first row that names the wanted columns, and shows the delimiter."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines = text.split("\n")
    headers = (
        (number, delimiter, [_name(cell) for cell in cells])
        for number, line in enumerate(lines[:50])
        for delimiter in ",;\t|"
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    )
    start, delimiter, header = next((each for each in headers if set(wanted) <= set(each[2])), (0, "", []))
    if not header:
        raise ValueError(f"no header names the columns {some(wanted, 8)}")
    if twice := [name for name, times in Counter(header).items() if name and times > 1]:
        raise ValueError(f"two columns are called {twice[0]}")
    reader = csv.reader(
        io.StringIO("\n".join(lines[start + 1 :])), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = start + 2
    for cells in reader:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(
                f"line {line} has more cells than the header; quote a cell that holds {delimiter!r}"
            )
        if [_name(cell) for cell in cells] != header:
            yield row_of(line, {name: cell.strip() for name, cell in zip(header, cells, strict=False)})
        line = start + 2 + reader.line_num
