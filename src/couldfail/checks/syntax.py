"""Changed source must at least parse, and be within the limits of what is read."""

from couldfail.change.roles import Role
from couldfail.checks.base import Inquiry, Result
from couldfail.model import Finding, Level


def check(inquiry: Inquiry) -> Result:
    findings = [
        Finding(
            rule="not-measured",
            level=Level.WARNING,
            path=file.path,
            message=f"{file.refusal}, so it was not read",
            help="split it, or list it under `docs` if nothing runs it",
            reproduce=inquiry.command("check", "--static"),
        )
        for file in inquiry.change.files
        if file.refusal
    ]
    for file in inquiry.change.with_role(Role.SOURCE):
        fault = file.language.syntax_fault(file.new.data) if file.language and file.new else None
        if not fault or not file.language or b"{{" in file.data("new") or "template" in file.path:
            continue
        if file.old and file.language.syntax_fault(file.old.data):
            continue  # it is listed as unchecked
        findings.append(
            Finding(
                rule="syntax-error",
                # Without the project's interpreter, this may be syntax that is newer than ours.
                level=Level.ERROR if inquiry.laboratory else Level.WARNING,
                path=file.path,
                line=fault.line,
                message=f"{file.path} has a syntax error: {fault.message}",
                help="fix the syntax",
                reproduce=inquiry.command("check", "--static"),
            )
        )
    return Result(findings)
