"""`couldfail mcp`."""

from importlib.util import find_spec
from typing import Any

import click

from couldfail.cli.options import Number, change_options
from couldfail.core.errors import UserError
from couldfail.core.options import CheckOptions


@click.command("mcp")
@change_options
@click.option(
    "--wait",
    type=Number(0),
    default=45,
    metavar="SECONDS",
    help="When a call answers that its check is still running. Default: 45.",
)
@click.option("--network", is_flag=True, help="Let the tests reach the network and local services.")
def command(wait: float, network: bool, **flags: Any) -> int:
    """Serve check, explain and done_verify to an agent, over MCP.

    The agent's client starts this in the repository, and talks to it on standard input and output.
    """
    if not find_spec("mcp"):
        raise UserError("no-extra", "this needs couldfail's `mcp` extra; install couldfail[mcp]")
    from couldfail.api.mcp import server

    server.serve(CheckOptions(**flags), wait=wait, network=network)
    return 0
