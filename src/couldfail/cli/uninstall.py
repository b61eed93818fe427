"""`couldfail uninstall`."""

import click

from couldfail.api.hooks import CLIENTS
from couldfail.api.install import uninstall
from couldfail.core.redaction import safe


@click.command("uninstall")
@click.argument("client", type=click.Choice(CLIENTS), required=False)
@click.option("--user", "for_user", is_flag=True, help="Take the hooks out of your own settings too.")
@click.option(
    "--yes", "-y", is_flag=True, hidden=True, expose_value=False
)  # as `install` takes it; nothing is asked
def command(client: str | None, for_user: bool) -> int:
    """Take couldfail's own entries out of an agent's settings. The record stays."""
    diff, user_hooks_remain = uninstall(client, for_user=for_user)
    click.echo(safe(f"{diff}\nUninstalled.") if diff else "Nothing was installed here.")
    if user_hooks_remain:
        click.echo("The hooks in your own settings stay; --user takes them out.")
    return 0
