"""`couldfail hook`, for its help: the entry point runs it before any of this is imported."""

import click

from couldfail.agents.clients import NAMES
from couldfail.agents.hooks import hook


@click.command("hook")
@click.argument("client", type=click.Choice(NAMES))
@click.option("--data", metavar="DIR", help="The folder that holds policies and records.")
def command(client: str, data: str | None) -> int:
    """Answer one of an agent's hooks, from JSON on stdin. Always exits 0."""
    hook.main([client, *(["--data", data] if data else [])])
    return 0
