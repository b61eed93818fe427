"""`couldfail mutate`."""

import math
import re
from pathlib import Path
from typing import Any

import click

from couldfail.cli.options import Number, change_options, engine_options
from couldfail.cli.output import Output
from couldfail.cli.verdicts import score_options, take, verdict_options
from couldfail.core.redaction import MARK, safe
from couldfail.engine.pipeline import mutate
from couldfail.engine.pipeline.checker import Options, open_checker
from couldfail.engine.pipeline.mutate import MutateOptions
from couldfail.reports import stryker
from couldfail.reports.progress import status_line
from couldfail.system import repo_paths
from couldfail.system.state import write_atomically

TEST_SECONDS = 120  # with no budget to go by


def _shard(context: click.Context, parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value or "")
    if value is not None and not (found and 1 <= int(found[1]) <= int(found[2])):
        raise click.BadParameter(f"{value!r} is not K/N, with K from 1 to N")
    return (int(found[1]), int(found[2])) if found else None


def _inside(path: Path) -> str:
    if (inside := repo_paths.here().relative(str(path.absolute()))) is None:
        raise click.UsageError(f"{path} is outside the repository")
    return inside


def _print_patch(patch: str, name: str) -> None:
    """Its line ends and its own header are not escaped, since `git apply` needs them."""
    shown = "\r\n".join(map(safe, patch.split("\r\n")))
    click.echo(re.sub(r"\A-\\(-- .*\n\+)\\", r"-\1", shown), nl=False)
    if MARK in shown:
        click.echo(
            f"couldfail: this patch hides a secret, so it will not apply; `--only {name}` runs it", err=True
        )


@click.command("mutate")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH]...")
@change_options
@click.option("--budget", type=Number(0), metavar="SECONDS", help="Time for the mutants. Default: no limit.")
@engine_options
@click.option("--shard", callback=_shard, metavar="K/N", help="Run one of N parts, for `merge` to join.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the shards on this Dask cluster.")
@click.option("--show", metavar="ID", help="Print one mutant's patch, and run nothing.")
@click.option("--only", multiple=True, metavar="ID", help="Run this mutant again, in a fresh process.")
@score_options
@verdict_options
def command(
    paths: tuple[Path, ...], show: str | None, scheduler: str | None, viewer: Path | None, **flags: Any
) -> int:
    """Find out how many small bugs the tests would notice.

    PATHs with no --base are mutated whole. Otherwise, only what the change touched is.
    """
    output, settings = Output(flags), take(flags, "test_timeout", "budget", "jobs", "cache")
    shard, only, floor = take(flags, "shard", "only", "fail_under").values()
    shard = None if show else shard  # a mutant's patch is the same in every shard
    if scheduler and (shard or only):
        raise click.UsageError("--scheduler makes its own shards, of all the mutants")
    wish = MutateOptions(
        tuple(map(_inside, paths)), bool(paths) and not flags["base"], shard, (show,) if show else only, floor
    )
    passed_on = [f"--{name}={settings[name]}" for name in ("budget", "jobs") if settings[name] is not None]
    passed_on += ["--no-cache"] * (settings["cache"] is False)
    settings |= {"full": True, "test_timeout": settings["test_timeout"] or TEST_SECONDS}
    settings |= {
        "budget": math.inf if settings["budget"] is None else settings["budget"],
        **({"cache": False} if only else {}),
    }
    flags["base"] = "HEAD" if wish.is_whole else flags["base"]
    options = Options(**flags, settings=settings)
    with status_line() as progress, open_checker(options, progress) as checker:
        mutate.aim(checker, wish)
        if show:
            [[mutant]] = mutate.chosen(checker, wish)[0].values()
            _print_patch(mutant.result().diff, show)
            return 0
        if scheduler:
            from couldfail.engine.pipeline import cluster

            report = cluster.mutate(checker, wish, scheduler, passed_on)
        else:
            report = mutate.mutate(checker, wish)
        if viewer:
            write_atomically(
                viewer, stryker.render(report, lambda path: checker.change.read("new", path)).encode()
            )
    return output.show(report, checker.config.fail_on, checker.change.files)
