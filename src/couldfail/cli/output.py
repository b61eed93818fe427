"""Gives a verdict's report in every form that was asked for."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from couldfail.change.files import ChangedFile
from couldfail.cli.options import F, output_options, wants_colour
from couldfail.errors import UserError
from couldfail.model import Report
from couldfail.pipeline.verdicts import exit_code
from couldfail.reports import terminal

FORMS = ("text", "json", "markdown", "html", "sarif", "junit", "github")
_BY_SUFFIX = {".txt": "text", ".md": "markdown", ".xml": "junit"} | {f".{form}": form for form in FORMS}


def _targets(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[tuple[str, Path]]:
    """Checked before the run, so that a slip of the hand does not cost its results."""
    targets = []
    for text in given:
        form, _, name = text.partition("=")
        form, file = (
            (form, Path(name))
            if form in FORMS and name
            else (_BY_SUFFIX.get(Path(text).suffix, ""), Path(text))
        )
        if not form:
            raise click.BadParameter(
                f"{text!r} names no format; write FORMAT=FILE, with one of {', '.join(FORMS)}"
            )
        if file.is_dir() or not file.parent.is_dir():
            raise click.BadParameter(f"{str(file)!r} is not a file in an existing folder")
        targets.append((form, file))
    return targets


def form_options(function: F) -> F:
    function = click.option(
        "--output",
        "-o",
        "targets",
        multiple=True,
        metavar="[FORMAT=]FILE",
        callback=_targets,
        help="Also write the report there. Repeat it for several.",
    )(function)
    return output_options(function, FORMS)


class Output:
    """Takes its own flags out of a command's."""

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

    def show(self, report: Report, fail_on: str = "unproven", files: Sequence[ChangedFile] = ()) -> int:
        click.echo(self._render(self.form, report, files), color=wants_colour(self.color))
        targets = [(form, file, "w") for form, file in self.targets]
        if self.form == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            targets.append(("markdown", Path(summary), "a"))
        for form, file, mode in targets:
            try:
                with file.open(mode, encoding="utf-8") as stream:
                    stream.write(click.unstyle(self._render(form, report, files)) + "\n")
            except OSError as error:
                raise UserError("no-output", f"cannot write {file}: {error.strerror}") from None
        return exit_code(report, self.fail_on or fail_on)
