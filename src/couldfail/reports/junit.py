"""A report as JUnit XML: a case for each finding, and one for the verdict."""

import re
from xml.etree import ElementTree

from couldfail.core.model import Level, Report
from couldfail.core.redaction import safe
from couldfail.reports import survivors, terminal


def _text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", safe(text))


def render(report: Report) -> str:
    findings = survivors.in_findings(report)
    failures = sum(finding.level is not Level.NOTE for finding in findings)
    totals = {"tests": str(len(findings) + 1), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="couldfail")
    verdict = ElementTree.SubElement(suite, "testcase", classname="couldfail", name="verdict")
    ElementTree.SubElement(verdict, "system-out").text = _text(
        f"{terminal.title(report)}: {terminal.summary(report)}"
    )
    for finding in findings:
        name = _text(f"{finding.path or 'the change'} ({finding.fingerprint})")
        case = ElementTree.SubElement(suite, "testcase", classname=finding.rule, name=name)
        if finding.path:
            case.attrib |= {"file": _text(finding.path), "line": str(finding.line or 1)}
        kind = "skipped" if finding.level is Level.NOTE else "failure"
        said = ElementTree.SubElement(case, kind, message=_text(finding.message), type=finding.level.value)
        said.text = _text("\n".join(finding.detail_lines))
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, encoding="us-ascii", xml_declaration=True), "ascii")
