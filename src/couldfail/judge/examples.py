"""The questions, with their right answers, on which a grader is probed."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any

from couldfail.core.errors import UserError
from couldfail.judge.tables import Row, is_empty, text_of

NEEDED = ("input", "reference")


@dataclass(frozen=True, eq=False)
class GraderExample:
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


def from_row(row: Row, where: str) -> GraderExample:
    cells = row.cells
    if missing := [name for name in NEEDED if name not in cells]:
        raise UserError("bad-table", f"{where}:{row.line} has no {missing[0]}")
    paraphrases, wrong = _several(cells.get("paraphrases")), _several(cells.get("wrong"))
    if both := set(wrong) & {text_of(cells["reference"]), *paraphrases}:
        raise UserError("bad-table", f"{where}:{row.line} gives {min(both)!r} as both right and wrong")
    domain = text_of(cells["domain"]) if "domain" in cells else None
    values = (cells[name] for name in sorted(cells) if name not in ("paraphrases", "wrong", "domain"))
    record = "\n".join(text_of(value).replace("\\n", " ") for value in values)
    return GraderExample(row.line, cells["input"], cells["reference"], paraphrases, wrong, domain, record)
