"""A report as SARIF 2.1.0."""

import os
from urllib.parse import quote

from couldfail import __version__
from couldfail.core.model import Finding, Report
from couldfail.reports import explanations, json, survivors, terminal


def _location(path: str, line: int | None) -> dict[str, object]:
    artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": max(line or 1, 1)}}}


def _result(finding: Finding, anywhere: str) -> dict[str, object]:
    text = "\n".join([finding.message, *finding.detail_lines])
    accepted = [{"kind": "external", "justification": finding.accepted}] if finding.accepted else []
    return {
        "ruleId": finding.rule,
        "level": finding.level.value,
        "message": {"text": text.replace("[", "\\[").replace("]", "\\]")},  # brackets would make a link
        "locations": [_location(finding.path or anywhere, finding.line if finding.side == "new" else 1)],
        "relatedLocations": [
            {"id": number, **_location(place.path, place.line)}
            for number, place in enumerate(finding.related)
        ],
        "partialFingerprints": {"couldfail/v1": finding.fingerprint},
        "suppressions": accepted,
    }


def render(report: Report) -> str:
    # Code scanning drops a result with no location.
    anywhere = report.change.files[0].path if report.change and report.change.files else "."
    findings = survivors.in_findings(report)
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": explanations.headline(rule)},
            "help": {"text": explanations.text(rule)},
        }
        for rule in sorted({finding.rule for finding in findings})
    ]
    run = {
        "tool": {"driver": {"name": "couldfail", "version": __version__, "rules": rules}},
        "results": [_result(finding, anywhere) for finding in findings],
        "properties": {"verdict": report.verdict.value, "summary": terminal.summary(report)},
    }
    return json.render({"version": "2.1.0", "runs": [run]})
