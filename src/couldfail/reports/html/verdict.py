"""A verdict's page: the findings, the criteria, and the diff with what guards each line."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from couldfail.change.files import ChangedFile
from couldfail.model import CriterionResult, Report
from couldfail.reports import terminal
from couldfail.reports.html import diffs, page

_PICTURES = ("baseline", "screenshot", "diff")


def _pictures(criterion: CriterionResult) -> dict[str, str]:
    files = (Path(criterion.evidence, f"{name}.png") for name in _PICTURES if criterion.evidence)
    return {file.stem: base64.b64encode(file.read_bytes()).decode() for file in files if file.is_file()}


def render(report: Report, files: Sequence[ChangedFile]) -> str:
    return page(
        "verdict.html",
        report=report,
        title=terminal.title(report),
        meaning=terminal.meaning(report),
        levels=Counter(finding.level.value for finding in report.findings),
        place=terminal.place,
        criteria=[(criterion, _pictures(criterion)) for criterion in report.criteria],
        anchors={file.path: f"file-{number}" for number, file in enumerate(files, 1)},
        code=[(file, diffs.unified(report, file)) for file in files if not file.role.is_oracle],
        oracle=[(file, diffs.side_by_side(report, file)) for file in files if file.role.is_oracle],
        evidence=terminal.evidence(report),
    )
