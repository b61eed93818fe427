"""`couldfail merge`."""

from pathlib import Path
from typing import Any

import click

from couldfail.api import mutate
from couldfail.cli.output import Output
from couldfail.cli.verdicts import score_options, verdict_options


@click.command("merge")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="REPORT...",
)
@score_options
@verdict_options
def command(
    files: tuple[Path, ...], fail_under: float | None, stryker_file: Path | None, **flags: Any
) -> int:
    """Join the JSON reports of `mutate --shard`. It refuses a missing shard, or one of another snapshot."""
    return Output(flags).show(mutate.merge(files, fail_under, stryker_file))
