"""`couldfail rerun`."""

import click

from couldfail.api.rerun import repeat
from couldfail.cli.options import change_options, files
from couldfail.core.model import Side
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import safe

_SIDE = click.Choice(["new", "old"])


@click.command("rerun")
@change_options
@click.option(
    "--oracle", type=_SIDE, default="new", help="Whose tests, baselines and settings to use. Default: new."
)
@click.option("--code", type=_SIDE, default="new", help="Whose source to use. Default: new.")
@click.option("--mutant", metavar="ID", help="Apply this mutant from a report.")
@click.option("--plant", is_flag=True, help="Make the named test fail.")
@click.argument("tests", nargs=-1, metavar="[TEST]...", shell_complete=files)
def command(
    base: str | None,
    test_command: str | None,
    python: str | None,
    test_timeout: float | None,
    oracle: Side,
    code: Side,
    mutant: str | None,
    plant: bool,
    tests: tuple[str, ...],
) -> int:
    """Repeat one experiment, and show the runner's output.

    It runs in a scratch copy. A TEST is an id or a file, from the top of the repository. Exits 1 when the
    command or a test fails.
    """
    options = CheckOptions(base=base, python=python, test_command=test_command, test_timeout=test_timeout)
    run = repeat(options, tests, oracle=oracle, code=code, mutant=mutant, plant=plant)
    click.echo(safe(run.output.replace("\r\n", "\n")).rstrip())
    for refusal in run.refused[:5]:
        click.echo(safe(f"\nConfinement refused this, as your own tests were not seen to do it: {refusal}"))
    ending = "was stopped" if run.status is None else f"exited {run.status}"
    click.echo(f"\nThe command {ending}: {run.passed} passed, {run.failed} failed.")
    return int(run.status != 0 or (run.failed > 0 and not plant))
