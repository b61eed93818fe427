"""`couldfail hook`, for its help: the entry point runs it before any of this is imported."""

import click

from couldfail.api import hooks


@click.command("hook")
@click.argument("client", type=click.Choice(hooks.CLIENTS))
@click.option("--data", metavar="DIR", help="The folder that holds policies and records.")
def command(client: str, data: str | None) -> int:
    """Answer one of an agent's hooks, from JSON on stdin. Always exits 0."""
    hooks.answer(client, data)
    return 0
