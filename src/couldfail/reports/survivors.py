"""The mutants that no test noticed. A check makes findings of only a few, so each format names the next ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from couldfail.core.model import Finding, Level, Location, MutantResult, Report, fingerprint
from couldfail.core.words import clip, try_it

FEW = 6  # how many survivors a report names, counting those in findings


def all_survivors(report: Report) -> list[MutantResult]:
    """The surviving mutants. Those that were confirmed in a fresh process come first, and likely equivalents last."""
    survivors = (mutant for mutant in report.mutants if mutant.outcome == "survived")
    return sorted(survivors, key=lambda m: (m.likely_equivalent, not m.confirmed, m.path, m.line))


def _named_by(finding: Finding) -> str:
    """The id of the mutant that a finding is about, which ends the command that reproduces it."""
    return (finding.reproduce or "").rpartition(" ")[2]


def not_yet_shown(report: Report, shown: Sequence[Finding], most: int = FEW) -> tuple[list[str], int]:
    """A line for each of the next few that no shown finding names, and how many are then left."""
    named, survivors = set(map(_named_by, shown)), all_survivors(report)
    rest = [mutant for mutant in survivors if mutant.id not in named]
    few = rest[: max(most - len(survivors) + len(rest), 0)]
    lines = [f"{m.path}:{m.line}: {clip(m.description)}{try_it(m.call, m.likely_equivalent)}" for m in few]
    return lines, len(rest) - len(few)


def in_findings(report: Report) -> list[Finding]:
    """For the formats that have only findings: the last one about a survivor names the others too."""
    lines, left = not_yet_shown(report, report.findings)
    if not lines and not left:
        return report.findings
    survivors, findings = all_survivors(report), list(report.findings)
    ids = {mutant.id for mutant in survivors}
    if not (places := [place for place, finding in enumerate(findings) if _named_by(finding) in ids]):
        first = survivors[0]
        note = Finding(rule="mutant-survived", level=Level.NOTE, message="no test notices some mutants")
        note.path, note.line, note.subject = first.path, first.line, first.id
        findings.append(replace(note, fingerprint=fingerprint(note)))
    host = findings[place := places[-1] if places else -1]
    said = [
        *(f"also survived: {line}" for line in lines),
        *[more(left, "the JSON report has all")] * bool(left),
    ]
    findings[place] = replace(
        host,
        witness="\n".join(filter(None, [host.witness, *said])),
        related=list(dict.fromkeys([*host.related, *(Location(m.path, m.line) for m in survivors[:FEW])])),
    )
    return findings


def more(number: int, where: str) -> str:
    return f"and {number} more survived: {where}"
