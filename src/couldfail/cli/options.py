"""Flags and output handling that several commands share."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from couldfail.errors import UserError

F = TypeVar("F", bound=Callable[..., Any])


def _not_blank(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise click.BadParameter("it is empty")
    return value


class Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):  # it is within every range
            self.fail(f"{value!r} is not a number", param, ctx)
        return seconds


def change_options(function: F) -> F:
    """Say which change, and how its tests run."""
    function = click.option(
        "--test-timeout",
        type=Seconds(min=0, min_open=True),
        metavar="SECONDS",
        help="When one test counts as hanging. Default: the budget, and at least 30.",
    )(function)
    for flag, metavar, text in (
        ("--python", "PATH", "The project's interpreter. Default: its virtual environment."),
        ("--test-command", "CMD", "The shell command that runs the tests. Default: detected."),
        ("--base", "REF", "The commit to compare with. Default: where the work began."),
    ):
        function = click.option(flag, metavar=metavar, help=text, callback=_not_blank)(function)
    return function


def engine_options(function: F) -> F:
    function = click.option(
        "--no-cache", "cache", flag_value=False, default=None, help="Reuse no earlier result."
    )(function)
    return click.option(
        "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers for mutants. Default: all cores."
    )(function)


def color_option(function: F) -> F:
    return click.option(
        "--color",
        type=click.Choice(["auto", "always", "never"]),
        default="auto",
        help="Colour in text output.",
    )(function)


def output_options(function: F, forms: Sequence[str] = ("text", "json")) -> F:
    return click.option(
        "--format", "form", type=click.Choice(forms), default="text", help="The form of the report."
    )(color_option(function))


def wants_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    if any(os.environ.get(name, "0") not in ("", "0") for name in ("FORCE_COLOR", "CLICOLOR_FORCE")):
        return True
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def yes_option(function: F) -> F:
    return click.option("--yes", "-y", is_flag=True, help="Do not ask first.")(function)


def confirm(yes: bool, question: str = "Write this?") -> None:
    if yes:
        return
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("not-confirmed", "nothing was written; answer y, or pass --yes")
