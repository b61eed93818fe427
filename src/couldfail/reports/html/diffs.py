"""A changed file as rows: source with what guards each line, and the oracle side by side."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from couldfail.change.versions import ChangedFile
from couldfail.core.model import MutantResult, Report
from couldfail.core.redaction import redact

MOST_BYTES = 500_000  # of a file whose diff is shown


class DiffLine(NamedTuple):
    sign: str
    number: int | None = None  # in the old version for a removed line, and else in the new
    text: str = ""
    mark: str = ""
    survivors: Sequence[MutantResult] = ()


Block = tuple[list[DiffLine], list[DiffLine]]  # the old lines, and the new ones that stand for them


def _marks(report: Report, path: str) -> dict[int, str]:
    """An inner statement's mark replaces that of the one around it."""
    own = sorted((each for each in report.statements if each.path == path), key=lambda s: s.line - s.end_line)
    marks = {
        line: "executed" if each.executed else "unexecuted"
        for each in own
        for line in range(each.line, each.end_line + 1)
    }
    mutants = [mutant for mutant in report.mutants if mutant.path == path]
    marks |= {mutant.line: "guarded" for mutant in mutants if mutant.outcome in ("killed", "timeout")}
    return marks | {mutant.line: "executed" for mutant in mutants if mutant.outcome == "survived"}


def _blocks(report: Report, file: ChangedFile) -> Iterator[Block]:
    if any(len(version.data) > MOST_BYTES or b"\0" in version.data for version in file.versions):
        return
    old, new = (
        redact(version.text).removesuffix("\n").split("\n") if version else []
        for version in (file.old, file.new)
    )
    marks, survivors = _marks(report, file.path), dict[int, list[MutantResult]]()
    for mutant in report.mutants:
        if mutant.path == file.path and mutant.outcome == "survived":
            survivors.setdefault(mutant.line, []).append(mutant)
    for hunk, group in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes()):
        if hunk:
            yield [DiffLine("gap")], [DiffLine("gap")]
        for kind, old_start, old_end, start, end in group:
            is_same = kind == "equal"
            before = enumerate(old[old_start:old_end], old_start + 1)
            after = []
            for number, text in enumerate(new[start:end], start + 1):
                mark = "" if is_same or not text.strip() else marks.get(number, "")
                after.append(
                    DiffLine("same" if is_same else "added", number, text, mark, survivors.get(number, ()))
                )
            yield [DiffLine("same" if is_same else "removed", number, text) for number, text in before], after


def unified(report: Report, file: ChangedFile) -> list[DiffLine]:
    return [
        line
        for old, new in _blocks(report, file)
        for line in (*(each for each in old if each.sign == "removed"), *new)
    ]


def side_by_side(report: Report, file: ChangedFile) -> list[tuple[DiffLine, DiffLine]]:
    return [
        pair for block in _blocks(report, file) for pair in zip_longest(*block, fillvalue=DiffLine("none"))
    ]
