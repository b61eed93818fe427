"""A verdict's page: the findings, the criteria, and the diff with what guards each line."""

import base64
import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from couldfail.change.files import ChangedFile
from couldfail.model import CriterionResult, MutantResult, Report
from couldfail.reports import terminal
from couldfail.reports.html import page

MOST_BYTES = 500_000  # of a file whose diff is shown
_PICTURES = ("baseline", "screenshot", "diff")


class Line(NamedTuple):
    sign: str
    number: int | None = None
    text: str = ""
    mark: str = ""
    survivors: Sequence[MutantResult] = ()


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


def _lines(report: Report, file: ChangedFile) -> Iterator[Line]:
    if any(len(version.data) > MOST_BYTES or b"\0" in version.data for version in file.versions):
        return
    old, new = (
        version.text.removesuffix("\n").split("\n") if version else [] for version in (file.old, file.new)
    )
    marks, survivors = _marks(report, file.path), dict[int, list[MutantResult]]()
    for mutant in report.mutants:
        if mutant.path == file.path and mutant.outcome == "survived":
            survivors.setdefault(mutant.line, []).append(mutant)
    for hunk, group in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes()):
        if hunk:
            yield Line("gap")
        for kind, old_start, old_end, start, end in group:
            is_same = kind == "equal"
            yield from (Line("removed", None, text) for text in ([] if is_same else old[old_start:old_end]))
            for number, text in enumerate(new[start:end], start + 1):
                mark = "" if is_same or not text.strip() else marks.get(number, "")
                yield Line("same" if is_same else "added", number, text, mark, survivors.get(number, ()))


def _pictures(criterion: CriterionResult) -> dict[str, str]:
    files = (Path(criterion.evidence, f"{name}.png") for name in _PICTURES if criterion.evidence)
    return {file.stem: base64.b64encode(file.read_bytes()).decode() for file in files if file.is_file()}


def render(report: Report, files: Sequence[ChangedFile]) -> str:
    return page(
        "verdict.html",
        report=report,
        title=terminal.title(report),
        meaning=terminal.meaning(report),
        place=terminal.place,
        criteria=[(criterion, _pictures(criterion)) for criterion in report.criteria],
        files=[(file, list(_lines(report, file))) for file in files],
        evidence=terminal.evidence(report),
    )
