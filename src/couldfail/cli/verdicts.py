"""The flags of the commands that give a verdict."""

import re
from collections.abc import Callable
from pathlib import Path

import click

from couldfail.cli.options import F, Number, change_options, engine_options
from couldfail.cli.output import FORMS
from couldfail.cli.targets import form_options


def _with(function: F, *options: Callable[[F], F]) -> F:
    for option in reversed(options):
        function = option(function)
    return function


def ticket_option(function: F) -> F:
    return click.option(
        "--ticket",
        "tickets",
        multiple=True,
        metavar="ID",
        help="A ticket in .couldfail/done/, besides those that the branch or the pull request names.",
    )(function)


def done_options(function: F) -> F:
    folder = click.Path(file_okay=False, resolve_path=True, path_type=Path)
    return _with(
        function,
        ticket_option,
        click.option("--held-out", type=folder, metavar="DIR", help="Tests that the agent never saw."),
        click.option("--reveal", is_flag=True, help="Show which held-out tests fail, and how."),
        click.option(
            "--stage",
            type=click.Choice(["inner", "merge"]),
            default="inner",
            help="`merge` also compares pixels. Default: inner.",
        ),
        click.option("--evidence", type=folder, metavar="DIR", help="Where to keep the criteria's evidence."),
    )


def acceptance_options(function: F) -> F:
    return _with(
        function,
        click.option(
            "--accept",
            multiple=True,
            metavar="ID",
            help="Accept a finding by its id, or all edited `expectations`.",
        ),
        click.option("--reason", metavar="TEXT", help="Why, for --accept."),
    )


def approval_option(function: F) -> F:
    return click.option(
        "--approved-by", multiple=True, metavar="@NAME", help="A code owner who approved this commit."
    )(function)


def score_options(function: F) -> F:
    file = click.Path(dir_okay=False, path_type=Path)
    return _with(
        function,
        click.option(
            "--fail-under",
            type=Number(0, 100),
            metavar="PERCENT",
            help="Make the score the only gate.",
        ),
        click.option(
            "--stryker",
            "stryker_file",
            type=file,
            metavar="FILE",
            help="Also write the JSON that Stryker's viewer reads.",
        ),
    )


def verdict_options(function: F) -> F:
    return _with(
        function,
        click.option(
            "--fail-on",
            type=click.Choice(["refuted", "unproven", "never"]),
            help="The verdict from which the exit code is not 0. Default: unproven.",
        ),
        form_options(FORMS),
        click.option("--verbose", "-v", is_flag=True, help="Show every finding in full."),
    )


def _shard(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value or "")
    if value is not None and not (found and 1 <= int(found[1]) <= int(found[2])):
        raise click.BadParameter(f"{value!r} is not K/N, with K from 1 to N")
    return (int(found[1]), int(found[2])) if found else None


def mutant_options(function: F) -> F:
    """Which mutants, and how to report on them."""
    return _with(
        function,
        click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH]..."),
        change_options,
        click.option(
            "--budget", type=Number(0), metavar="SECONDS", help="Time for the mutants. Default: no limit."
        ),
        engine_options,
        click.option(
            "--shard", callback=_shard, metavar="K/N", help="Run one of N parts, for `merge` to join."
        ),
        click.option(
            "--only", multiple=True, metavar="ID", help="Run this mutant again, in a fresh process."
        ),
        score_options,
        verdict_options,
    )
