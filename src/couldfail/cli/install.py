"""`couldfail install`."""

from typing import Any

import click

from couldfail.api.hooks import CLIENTS
from couldfail.api.install import MODES, InstallOptions, plan_install
from couldfail.cli.options import Number, confirm, files, not_blank, python_option, usage_errors, yes_option
from couldfail.core.limits import MOST_SETTLE_SECONDS
from couldfail.core.redaction import safe


@click.command("install")
@click.argument("client", type=click.Choice(CLIENTS))
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="Record only, tell the user, or send the agent back. Default: observe.",
)
@click.option(
    "--settle/--no-settle",
    default=None,
    help="Run the tests at Stop when no passing run backs a claim. Recommended.",
)
@click.option(
    "--require",
    type=click.Choice(["green", "proven"]),
    help="`proven` settles with the whole check, and also objects to its warnings. Default: green.",
)
@click.option(
    "--settle-on",
    type=click.Choice(["claim", "change"]),
    help="`change` settles even when nothing is claimed.",
)
@click.option(
    "--settle-with", type=click.Choice(["tests", "check"]), help="`check` settles with the whole check."
)
@click.option(
    "--settle-seconds",
    type=Number(1, MOST_SETTLE_SECONDS),
    metavar="SECONDS",
    help="The time limit. Default: 120.",
)
@click.option(
    "--settle-network/--no-settle-network",
    default=None,
    help="Let those tests reach the network and local services.",
)
@click.option(
    "--test-command",
    metavar="CMD",
    callback=not_blank,
    help="The command that settling runs. Default: detected now.",
)
@python_option
@click.option(
    "--freeze/--no-freeze", default=None, help="Protect existing tests, baselines and oracle settings."
)
@click.option(
    "--protect",
    multiple=True,
    metavar="PATH",
    shell_complete=files,
    help="Freeze this path or pattern whole.",
)
@click.option(
    "--thaw",
    multiple=True,
    metavar="PATH",
    shell_complete=files,
    help="Lift the freeze for this path or pattern.",
)
@click.option(
    "--held-out",
    "hidden",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    metavar="DIR",
    help="Deny reading this folder, beside those that the configuration and the criteria name.",
)
@click.option("--refreeze", is_flag=True, help="Take back every --thaw.")
@click.option(
    "--sandbox/--no-sandbox", default=None, help="Switch on Claude Code's sandbox, as a layer of the freeze."
)
@click.option(
    "--skill/--no-skill",
    default=None,
    help="Write an Agent Skill that teaches the agent to check before it claims.",
)
@click.option(
    "--user", "for_user", is_flag=True, help="Put the hooks in your own settings, for every repository."
)
@yes_option
def command(client: str, yes: bool, **flags: Any) -> int:
    """Hook an agent in this repository.

    It shows what it will write, and asks. Run it again to change a choice; the others stay. It takes
    up the [live] table of the committed configuration, which flags override.
    """
    with usage_errors():
        plan, diff, choices, next_step = plan_install(client, InstallOptions(**flags))
    click.echo(safe("\n".join(filter(None, [diff, *choices]))))
    if not diff and not plan.changes_policy:
        click.echo("Already installed; nothing to change.")
        return 0
    confirm(yes)
    plan.carry_out()
    click.echo(f"Installed. {next_step}".strip())
    return 0
