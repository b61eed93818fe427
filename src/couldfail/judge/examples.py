"""The questions, with their right answers, on which a grader is probed."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from couldfail.core.errors import UserError
from couldfail.core.words import some
from couldfail.judge import files
from couldfail.judge.rows import Row, is_empty, text_of

NEEDED = ("input", "reference")
COLUMNS = (*NEEDED, "paraphrases", "wrong", "domain")


@dataclass(frozen=True, eq=False)
class GraderExample:
    path: str | None
    line: int
    input: Any  # both reach the grader as the file had them
    reference: Any
    paraphrases: list[str]
    wrong: list[str]
    domain: str | None
    record: str  # all its values, to find what most records hold

    @property
    def answer(self) -> str:
        return text_of(self.reference)


def _several(value: Any) -> list[str]:
    """The answers in one cell: a JSON array, or texts separated by `|`."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value) if value.startswith("[") else value
    values = value.split("|") if isinstance(value, str) else value if isinstance(value, list) else [value]
    return [text_of(each).strip() for each in values if not is_empty(each)]


def read(paths: Sequence[Path], columns: Mapping[str, str] | None = None) -> list[GraderExample]:
    """From a tool's log comes each case that has a reference, once, however many models and epochs ran it."""
    found, seen = [], set[str]()
    for table in files.read(paths, NEEDED, columns).tables:
        for row in table.rows:
            if not table.tool:
                found.append(from_row(row, table.path))
            elif row.case not in seen and row.cells.keys() >= set(NEEDED):
                seen.add(row.case)
                cells = {name: row.cells[name] for name in COLUMNS if name in row.cells}
                found.append(from_row(Row(row.line, cells, row.record), table.path))
    if not found:
        where = some([str(path) for path in paths])
        raise UserError(
            "bad-table", f"no case in {where} has a reference answer; name one with --column reference=NAME"
        )
    return found


def from_row(row: Row, path: str | None) -> GraderExample:
    cells, where = row.cells, path or "examples"
    if missing := [name for name in NEEDED if name not in cells]:
        raise UserError("bad-table", f"{where}:{row.line} has no {missing[0]}")
    paraphrases, wrong = _several(cells.get("paraphrases")), _several(cells.get("wrong"))
    if both := set(wrong) & {text_of(cells["reference"]), *paraphrases}:
        raise UserError("bad-table", f"{where}:{row.line} gives {min(both)!r} as both right and wrong")
    domain = text_of(cells["domain"]) if "domain" in cells else None
    values = (cells[name] for name in sorted(cells) if name not in ("paraphrases", "wrong", "domain"))
    record = "\n".join(text_of(value).replace("\\n", " ") for value in values)
    return GraderExample(
        path, row.line, cells["input"], cells["reference"], paraphrases, wrong, domain, record
    )
