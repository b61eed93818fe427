"""Words for the work list what no test notices: surviving mutants, and changed statements that never run."""

from itertools import groupby

from couldfail.core.model import Finding, MutantResult, Report
from couldfail.core.words import count, some

MOST_LINES = 10  # for one file


def total(report: Report) -> int:
    survived = sum(mutant.outcome == "survived" for mutant in report.mutants)
    return survived + sum(not statement.executed for statement in report.statements)


def in_file(report: Report, gaps: list[Finding]) -> list[str]:
    """`gaps` are the warnings about one file. What they say themselves is left out."""
    path = gaps[0].path
    survivors = [
        mutant
        for mutant in report.mutants
        if (mutant.path, mutant.outcome) == (path, "survived") and not _is_the_witness(mutant, gaps)
    ]
    by_line: dict[int, list[str]] = {}
    for mutant in sorted(survivors, key=lambda each: each.line):
        by_line.setdefault(mutant.line, []).append(mutant.description)
    lines = [f"line {n}: no test notices {' or '.join(dict.fromkeys(what))}" for n, what in by_line.items()]
    if more := len(lines[MOST_LINES:]):
        lines[MOST_LINES:] = [f"`couldfail mutate` shows the survivors on {count(more, 'other line')}"]
    if idle := sorted({each.line for each in report.statements if each.path == path and not each.executed}):
        lines.append(f"no test runs {'lines' if idle[1:] else 'line'} {some(_ranges(idle), 20)}")
    return lines


def _is_the_witness(mutant: MutantResult, gaps: list[Finding]) -> bool:
    return any(f"--mutant {mutant.id}" in (gap.reproduce or "") for gap in gaps)


def _ranges(lines: list[int]) -> list[str]:
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
    return [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
