"""`couldfail uninstall`."""

import click

from couldfail.agents.clients import NAMES
from couldfail.agents.hooks.install import Plan
from couldfail.core.redaction import safe
from couldfail.system import repo_paths


@click.command("uninstall")
@click.argument("client", type=click.Choice(NAMES), required=False)
@click.option("--user", "for_user", is_flag=True, help="Take the hooks out of your own settings too.")
@click.option(
    "--yes", "-y", is_flag=True, hidden=True, expose_value=False
)  # as `install` takes it; nothing is asked
def command(client: str | None, for_user: bool) -> int:
    """Take couldfail's own entries out of an agent's settings. The record stays."""
    plan = Plan(repo_paths.here())
    plan.uninstall(client, for_user=for_user)
    diff = plan.diff()
    plan.carry_out()
    click.echo(safe(f"{diff}\nUninstalled.") if diff else "Nothing was installed here.")
    if any(each["tree"] is None for each in plan.policy.installs):
        click.echo("The hooks in your own settings stay; --user takes them out.")
    return 0
