"""Gives a verdict's report in every form that was asked for."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from couldfail.api.outcome import Outcome, exit_code
from couldfail.change.versions import ChangedFile
from couldfail.cli.options import wants_colour
from couldfail.cli.targets import write
from couldfail.core.model import Report, redacted
from couldfail.reports import terminal

FORMS = ("text", "json", "markdown", "html", "sarif", "junit", "github")


class Output:
    """Where a report goes. It removes the flags that it reads from `flags`."""

    def __init__(self, flags: dict[str, Any]) -> None:
        self.form, self.color, self.verbose, self.fail_on, self.targets = (
            flags.pop(name) for name in ("form", "color", "verbose", "fail_on", "targets")
        )

    def _render(self, form: str, report: Report, files: Sequence[ChangedFile]) -> str:
        if form == "text":
            return terminal.render(report, everything=self.verbose)
        if form == "html":
            from couldfail.reports.html import verdict

            return verdict.render(report, files)
        return str(import_module(f"couldfail.reports.{form}").render(report))

    def show(self, outcome: Outcome) -> int:
        """Print and write the report, and return the exit code."""
        report, files = redacted(outcome.report), outcome.files
        click.echo(self._render(self.form, report, files), color=wants_colour(self.color))
        targets = [(form, file, "w") for form, file in self.targets]
        if self.form == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            targets.append(("markdown", Path(summary), "a"))
        for form, file, mode in targets:
            write(file, self._render(form, report, files), mode)
        return exit_code(report, self.fail_on or outcome.fail_on)
