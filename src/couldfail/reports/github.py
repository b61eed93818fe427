"""A report as GitHub's workflow commands, which annotate a pull request's lines."""

from couldfail.core.model import Finding, Level, Report
from couldfail.core.redaction import safe
from couldfail.reports import survivors, terminal


def _data(text: str) -> str:
    return safe(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _annotation(finding: Finding) -> str:
    line = str(finding.line or 1) if finding.path and finding.side == "new" else None
    properties = {"title": f"couldfail {finding.rule}", "file": finding.path, "line": line}
    named = ",".join(f"{name}={_property(value)}" for name, value in properties.items() if value)
    text = "\n".join([finding.message, *finding.detail_lines])
    return f"::{'notice' if finding.level is Level.NOTE else finding.level} {named}::{_data(text)}"


def render(report: Report) -> str:
    summary = safe(terminal.summary(report))
    return "\n".join(
        [*map(_annotation, survivors.in_findings(report)), f"{terminal.title(report)}: {summary}"]
    )
