"""Reads the rows of a table's text: JSON Lines, a JSON array or CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from couldfail.core import screening
from couldfail.judge.rows import Row, at, column_name, row_of

_PROMPTFOO = {"status", "score", "named_scores", "grader_reason"}


def is_json(text: str) -> bool:
    return bool(re.match(r"\s*(\{|\[\s*[{\]])", text))


def of_json(text: str) -> Iterator[Row]:
    decoder, space, end, line = json.JSONDecoder(), re.compile(r"[\s,\[\]]*"), 0, 1
    while (gap := space.match(text, end)) and gap.end() < len(text):
        line += gap[0].count("\n")
        value, end = decoder.raw_decode(text, gap.end())
        if not isinstance(value, dict):
            raise ValueError(f"line {line} is not an object")
        screening.document(value)
        yield row_of(line, value)
        line += text.count("\n", gap.end(), end)


def unwrapped(rows: list[Row], wanted: Sequence[str]) -> list[Row]:
    """The rows of a file such as `{"model": "a", "results": [...]}`. Each also gets the fields around the list."""
    if len(rows) != 1 or all(at(rows[0].record, name) is not None for name in wanted):
        return rows
    top = rows[0].record
    lists = [
        key
        for key, value in top.items()
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    ]
    if len(lists) != 1:
        return rows
    around = {key: value for key, value in top.items() if key != lists[0]}
    return [row_of(rows[0].line, around | each) for each in top[lists[0]]]


def of_csv(text: str, wanted: Sequence[str]) -> Iterator[Row]:
    """The header is the first row that names the most of the wanted columns, and shows the delimiter."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines = text.split("\n")
    headers = (
        (number, delimiter, [column_name(cell) for cell in cells])
        for number, line in enumerate(lines[:50])
        for delimiter in ",;\t|"
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    )
    start, delimiter, header = max(
        headers, key=lambda each: (len(set(wanted) & set(each[2])), len(each[2]) > 1)
    )
    if set(wanted).isdisjoint(header) and any(map(is_json, lines[:50])):
        raise ValueError("it has other text before its JSON")
    if not any(header):
        raise ValueError("it has no header")
    if set(header) >= _PROMPTFOO and not set(wanted) <= set(header):
        raise ValueError("promptfoo's CSV leaves out too much; export with `-o results.json`")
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
        if [column_name(cell) for cell in cells] != header:
            yield row_of(line, {name: cell.strip() for name, cell in zip(header, cells, strict=False)})
        line = start + 2 + reader.line_num
