"""The table of an evaluation's results."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from couldfail.core.errors import UserError
from couldfail.judge import tables

NEEDED = ("model", "case", "verdict")
COLUMNS = (*NEEDED, "expected", "domain", "cause", "trigger")
_MEANINGS: dict[str, bool | None] = {
    **dict.fromkeys(("pass", "passed", "true", "yes", "y", "1", "1.0", "correct", "match", "ok"), True),
    **dict.fromkeys(("fail", "failed", "false", "no", "n", "0", "0.0", "incorrect", "inconclusive"), False),
    **dict.fromkeys(("", "error", "timeout", "skipped", "n/a", "na", "null"), None),
}


class Result(NamedTuple):
    line: int
    model: str
    case: str
    passed: bool
    expected: bool | None = None
    domain: str = ""
    cause: str = ""
    trigger: str = ""

    @property
    def is_good(self) -> bool:
        """Whether the case got the expected verdict, or passed when none is expected."""
        return self.passed == (self.expected is not False)


def read(file: Path, columns: Mapping[str, str]) -> tuple[list[Result], int]:
    """Read a table of results, and count the rows that have no verdict."""
    results, rows = [], tables.read(file, NEEDED, columns)
    for line, cells in rows:
        text = {name: tables.text_of(cells.get(name, "")).strip() for name in COLUMNS}
        for name in ("model", "case"):
            if not text[name]:
                raise UserError("bad-table", f"{file}:{line} has no {name}")
        for name in ("verdict", "expected"):
            if text[name].lower() not in _MEANINGS:
                raise UserError(
                    "bad-table", f"{file}:{line}: the {name} {text[name]!r} is neither pass nor fail"
                )
        passed, expected = (_MEANINGS[text[name].lower()] for name in ("verdict", "expected"))
        if passed is not None:
            rest = (text[name] for name in ("domain", "cause", "trigger"))
            results.append(Result(line, text["model"], text["case"], passed, expected, *rest))
    return results, len(rows) - len(results)
