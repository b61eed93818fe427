"""`couldfail run`."""

import click

from couldfail.agents.hooks.running import run


@click.command("run", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("argv", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- CMD...")
def command(argv: tuple[str, ...]) -> int:
    """Run a test command, and record its true exit status."""
    return run(argv)
