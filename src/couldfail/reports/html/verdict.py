"""A verdict's page: the findings, the criteria, and the diff with what guards each line."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import CriterionResult, Report
from couldfail.core.redaction.names import is_credential_file
from couldfail.languages import CODE_SUFFIXES
from couldfail.reports import survivors, terminal
from couldfail.reports.html import diffs, page

_PICTURES = ("baseline", "screenshot", "diff")


def _pictures(criterion: CriterionResult) -> dict[str, str]:
    files = (Path(criterion.evidence, f"{name}.png") for name in _PICTURES if criterion.evidence)
    return {file.stem: base64.b64encode(file.read_bytes()).decode() for file in files if file.is_file()}


def _shown(report: Report, files: Sequence[ChangedFile]) -> list[ChangedFile]:
    """The files that a finding or a measurement is about. Whatever else lies in a work tree may be private."""
    about = {each.path for each in report.statements} | {each.path for each in report.mutants}
    unmeasured = set(report.unchecked)
    for finding in report.findings:
        paths = {finding.path or "", *(place.path for place in finding.related)}
        (unmeasured if finding.rule == "unchecked-file" else about).update(paths)
    return [
        file
        for file in files
        if not about.isdisjoint(version.path for version in file.versions)
        or (file.role is Role.TEST and not report.static)
        or (file.path in unmeasured and Path(file.path).suffix in CODE_SUFFIXES and not report.static)
        if not any(is_credential_file(version.path) for version in file.versions)
    ]


def render(report: Report, changed: Sequence[ChangedFile]) -> str:
    files = _shown(report, changed)
    return page(
        "verdict.html",
        report=report,
        title=terminal.title(report),
        summary=terminal.summary(report),
        survivors=survivors.all_survivors(report),
        few=survivors.FEW,
        levels=Counter(finding.level.value for finding in report.findings),
        place=terminal.place,
        criteria=[(criterion, _pictures(criterion)) for criterion in report.criteria],
        anchors={file.path: f"file-{number}" for number, file in enumerate(files, 1)},
        code=[(file, diffs.unified(report, file)) for file in files if not file.role.is_oracle],
        oracle=[(file, diffs.side_by_side(report, file)) for file in files if file.role.is_oracle],
        others=[file for file in changed if file not in files],
        evidence=terminal.evidence(report),
    )
