"""The tests that `suggest` wrote, for a person to read."""

from textwrap import dedent

from couldfail.core.model import Report


def listed(report: Report) -> list[tuple[str, str]]:
    """For each suggestion, a heading and the test's code."""
    mutants = {mutant.id: mutant for mutant in report.mutants}
    rows = []
    for each in report.suggestions:
        mutant = mutants[each.mutant]
        added = (line[1:] for line in each.diff.splitlines()[3:] if line.startswith("+"))
        heading = f"{each.path}: a test that notices {mutant.description}, at {mutant.path}:{mutant.line}"
        rows.append((heading, dedent("\n".join(added)).strip()))
    return rows
