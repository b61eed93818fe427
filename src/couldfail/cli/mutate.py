"""`couldfail mutate`."""

import re
from pathlib import Path
from typing import Any

import click

from couldfail.api import mutate
from couldfail.cli.options import usage_errors
from couldfail.cli.output import Output
from couldfail.cli.verdicts import mutant_options
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import MARK, safe
from couldfail.reports.progress import status_line


def _print_patch(patch: str, name: str) -> None:
    """Print a patch safely. Its line ends and header are not escaped, since `git apply` needs them."""
    shown = "\r\n".join(map(safe, patch.split("\r\n")))
    click.echo(re.sub(r"\A-\\(-- .*\n\+)\\", r"-\1", shown), nl=False)
    if MARK in shown:
        click.echo(
            f"couldfail: this patch hides a secret, so it will not apply; `--only {name}` runs it", err=True
        )


@click.command("mutate")
@click.option("--scheduler", metavar="ADDRESS", help="Run the shards on this Dask cluster.")
@click.option("--show", metavar="ID", help="Print one mutant's patch, and run nothing.")
@mutant_options
def command(
    paths: tuple[Path, ...],
    shard: tuple[int, int] | None,
    scheduler: str | None,
    show: str | None,
    only: tuple[str, ...],
    fail_under: float | None,
    stryker_file: Path | None,
    **flags: Any,
) -> int:
    """Find out how many small bugs the tests would notice.

    PATHs with no --base are mutated whole. Otherwise, only what the change touched is.
    """
    output = Output(flags)
    options = CheckOptions(**flags)
    with usage_errors():
        if show:
            _print_patch(mutate.patch_of(show, options, paths), show)
            return 0
        run = mutate.MutationRun(paths, only, shard, scheduler, fail_under, stryker_file)
        with status_line() as progress:
            outcome = mutate.run_mutants(options, run, progress)
    return output.show(outcome)
