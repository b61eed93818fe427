"""Changed source must at least parse, and be within the limits of what is read."""

import re

from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile
from couldfail.core.model import Finding, Level
from couldfail.engine.checks.base import CheckContext, CheckOutput

# Jinja, Django and Mustache; Mako and the shell; ERB and EJS.
_MARKUP = re.compile(
    rb"\{\{-?\s*[A-Za-z_#/^].{0,200}?\}\}|\{%.{0,200}?%\}|\{#.{0,200}?#\}|\$\{\w.{0,200}?\}|<%.{0,200}?%>"
)
# These could also be typing mistakes, so they count only in a place that is named for templates.
_PLACEHOLDER = re.compile(rb"\$\w|\{[\w.]*\}|%\(\w+\)s|%s|@\w+@|<\w+>|\[\[ \w|\[%")
_TEMPLATE_PATH = re.compile(r"(?i)template|skeleton|scaffold|boilerplate|tmpl")
_STRING_OR_COMMENT = re.compile(
    rb"""(?s)('{3}|"{3})(?:\\.|[^\\])*?(?:\1|\Z)|(['"])(?:\\.|[^\\\n])*?(?:\2|(?=\n)|\Z)|(?<!\{)#(?!\})[^\n]*"""
)


def check(context: CheckContext) -> CheckOutput:
    findings = [
        Finding(
            rule="not-measured",
            level=Level.WARNING,
            path=file.path,
            message=f"{file.refusal}, so it was not read",
            help="split it, or list it under `docs` if nothing runs it",
            reproduce=context.command("check", "--static"),
        )
        for file in context.change.files
        if file.refusal
    ]
    for file in context.change.with_role(Role.SOURCE):
        fault = file.language.syntax_fault(file.new.data) if file.language and file.new else None
        if not fault or not file.language or _is_template(file, fault.line):
            continue
        if file.old and file.language.syntax_fault(file.old.data):
            continue  # it is listed as unchecked
        findings.append(
            Finding(
                rule="syntax-error",
                # Without the project's interpreter, this may be syntax that is newer than ours.
                level=Level.ERROR if context.laboratory else Level.WARNING,
                path=file.path,
                line=fault.line,
                message=f"{file.path} has a syntax error: {fault.message}",
                help="fix the syntax",
                reproduce=context.command("check", "--static"),
            )
        )
    return CheckOutput(findings)


def _is_template(file: ChangedFile, line: int) -> bool:
    """Whether a file fails to parse because it has places for a template engine to fill in.

    Code that merely holds or renders a template has its markup inside strings."""
    data = file.data("new")
    if "{{" in file.path or "{%" in file.path:
        return True
    code = _STRING_OR_COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n"), data).split(b"\n")
    parsed_before = set(file.data("old").split(b"\n"))
    added = (bare for bare, whole in zip(code, data.split(b"\n"), strict=True) if whole not in parsed_before)
    if any(map(_MARKUP.search, added)):
        return True
    if _TEMPLATE_PATH.search(file.path) and _PLACEHOLDER.search(b"".join(code[line - 1 : line])):
        return True
    # Quotes inside the markup may end the string around it.
    return file.language is not None and not file.language.syntax_fault(_MARKUP.sub(b"x", data))
