"""Finds the new checks of access whose refusal no test sees, such as `if not user: return 401`.

Other error branches need no test. This one can be deleted, or be wrong, and let anybody in.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.languages.base import Statement

_CONDITION = re.compile(r"(else )?(el)?if\b")
_REFUSES = re.compile(
    r"\b40[13]\b|\bHTTP_40[13]|\b(UNAUTHORIZED|FORBIDDEN)\b|Status(Unauthorized|Forbidden)\b"
    r"|(\b|Response)((?i:forbidden|unauthori[sz]ed)\w*|(Permission|Access)Denied\w*|NotAuthenticated)\("
    r"|^raise (\w+\.)?(PermissionDenied|PermissionError|Forbidden|Unauthorized)\b"
    r"|(?i:redirect)\w*\(.*(?i:log_?in|sign[-_]?in)"
)
# A client that is refused, or code that asks what the system allows, guards nothing.
_IS_TOLD = re.compile(
    r"\b40[13]\b|(?i:status|\b(err|error|exc|errno)\b|\bos\.|\bisinstance\b|\binstanceof\b)"
)


class Refusal(NamedTuple):
    path: str
    condition: Statement
    statement: Statement


def unseen(change: Change, has_run: Mapping[Statement, bool]) -> Iterator[Refusal]:
    """`has_run` holds the changed statements of product code, outside the functions that no test calls."""
    for path, edits in change.edits.items():
        condition = None  # the last statement that ran, if it is an `if`
        for statement in (each for each in edits.statements if each in has_run):
            if has_run[statement]:
                is_a_check = _CONDITION.match(statement.code) and not _IS_TOLD.search(statement.code)
                condition = statement if is_a_check else None
            elif condition and condition.function is statement.function and _REFUSES.search(statement.code):
                yield Refusal(path, condition, statement)
                condition = None
