"""`couldfail merge`."""

from pathlib import Path
from typing import Any

import click

from couldfail.cli.output import Output
from couldfail.cli.verdicts import score_options, verdict_options
from couldfail.core.errors import UserError
from couldfail.core.redaction import MARK
from couldfail.engine.pipeline import shards
from couldfail.engine.pipeline.checker import Options, open_checker
from couldfail.reports import stryker
from couldfail.system.state import write_atomically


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
def command(files: tuple[Path, ...], fail_under: float | None, viewer: Path | None, **flags: Any) -> int:
    """Join the JSON reports of `mutate --shard`. It refuses a missing shard, or one of another snapshot."""
    report = shards.merge([shards.read(file) for file in files], fail_under)
    if viewer:
        with open_checker(Options(base="HEAD")) as checker:
            if not all(
                checker.change.repository.applies(mutant.diff)
                for mutant in {m.path: m for m in report.mutants if MARK not in m.diff}.values()
            ):
                raise UserError(
                    "bad-shard",
                    "--stryker needs the source, and this work tree is not the one that was mutated",
                )
            write_atomically(
                viewer, stryker.render(report, lambda path: checker.change.read("new", path)).encode()
            )
    return Output(flags).show(report)
