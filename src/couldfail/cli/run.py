"""`couldfail run`."""

import click

from couldfail.api.hooks import run_and_record


@click.command("run", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("argv", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- CMD...")
def command(argv: tuple[str, ...]) -> int:
    """Run a test command, and record its true exit status."""
    return run_and_record(argv)
