"""What every reader of examples and results gives: rows, whose cells may be nested."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

OVERALL = ""  # the name of a tool's own verdict on a whole test
_UNSEEN = str.maketrans("", "", "\u200b\u2060\ufeff\u00ad")


class Score(NamedTuple):
    value: object
    passed: bool | None = None  # by the tool's own threshold, where it has one


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, Any]  # by their column's name in lower case; empty ones are left out
    record: Mapping[str, Any]  # as the file has it, for `--column`
    # The rest comes from an evaluation tool's log.
    scores: dict[str, Score] = field(default_factory=dict)  # by scorer; one that gave no result is left out
    case: str = ""  # equal for every model's run of one case, whatever that is called
    run: str = ""  # equal only for copies of this very result


@dataclass(frozen=True)
class Table:
    path: str
    rows: list[Row]
    tool: str | None = None
    scorers: list[str] = field(default_factory=list)  # the first is the default
    never_ran: int = 0  # the samples that an unfinished run did not reach


@lru_cache(maxsize=4096)
def column_name(column: str) -> str:
    return re.sub(r"[\s_-]+", "_", label(column).lower())


def label(value: object) -> str:
    """A name, without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", text_of(value).translate(_UNSEEN)).split())


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def text_of(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def identity(*parts: object) -> str:
    return json.dumps(parts, sort_keys=True)


def cells_of(record: Mapping[str, Any]) -> dict[str, Any]:
    return {column_name(key): value for key, value in record.items() if not is_empty(value)}


def row_of(line: int, record: Mapping[str, Any]) -> Row:
    return Row(line, cells_of(record), record)


def _inside(value: object) -> Iterator[tuple[str, Any]]:
    pairs = (
        value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    )
    return ((str(key), inner) for key, inner in pairs)


def at(value: object, column: str) -> Any:
    """The value under a column, or under a path such as `scores.match.value`. A key may hold a dot itself."""
    for key, inner in _inside(value):
        if (name := column_name(key)) == column:
            return inner
        if column.startswith(f"{name}.") and (found := at(inner, column[len(name) + 1 :])) is not None:
            return found
    return None


def leaves(value: object, path: str) -> Iterator[tuple[str, Any]]:
    """Each plain value within `value`, with its path."""
    if isinstance(value, Mapping | list):
        for key, inner in _inside(value):
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif not is_empty(value):
        yield path, value
