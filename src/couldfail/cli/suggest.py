"""`couldfail suggest`."""

from pathlib import Path
from typing import Any

import click

from couldfail.api.mutate import MutationRun
from couldfail.api.suggest import suggest_tests
from couldfail.cli.options import usage_errors
from couldfail.cli.output import Output
from couldfail.cli.verdicts import mutant_options
from couldfail.core.options import CheckOptions
from couldfail.core.words import count
from couldfail.reports.progress import status_line


@click.command("suggest")
@click.option("--apply", is_flag=True, help="Write the tests into the project's test files.")
@click.option("--blank", is_flag=True, help="Leave each expected value out, for an agent to work out.")
@mutant_options
def command(
    paths: tuple[Path, ...],
    apply: bool,
    blank: bool,
    shard: tuple[int, int] | None,
    only: tuple[str, ...],
    fail_under: float | None,
    stryker_file: Path | None,
    **flags: Any,
) -> int:
    """Write the tests that surviving mutants call for.

    PATHs with no --base are mutated whole. Otherwise, only what the change touched is.
    """
    output = Output(flags)
    run = MutationRun(paths, only, shard, None, fail_under, stryker_file)
    with usage_errors(), status_line() as progress:
        outcome = suggest_tests(CheckOptions(**flags), run, progress, blank=blank, apply=apply)
    status = output.show(outcome)
    if made := len(outcome.report.suggestions):
        todo = "Fill in each value." if blank else "Check each value, then delete the mark above it."
        click.echo(
            f"Wrote {count(made, 'test')}. {todo}" if apply else "--apply writes these tests.", err=True
        )
    return status
