"""`couldfail init`."""

import click

from couldfail.api.init import set_up_gate
from couldfail.ci.workflows import Enforce
from couldfail.cli.options import usage_errors
from couldfail.core.redaction import safe


@click.command("init")
@click.option(
    "--ci", "service", type=click.Choice(["github", "gitlab"]), help="The CI service. Default: detected."
)
@click.option(
    "--from",
    "source",
    metavar="URL|PATH",
    help="Where CI installs couldfail from, as pip takes it. Default: the git URL that this one came from.",
)
@click.option("--new-job", is_flag=True, help="Write a job of its own, even if one runs the tests.")
@click.option(
    "--enforce",
    type=click.Choice(["all", "agents"]),
    help="Whose pull requests a verdict can fail. Default: nobody's, so it only reports.",
)
@click.option(
    "--comment", is_flag=True, help="Add the pull request's comment to a gate that is in a job of yours."
)
def command(
    service: str | None, source: str | None, new_job: bool, enforce: Enforce | None, comment: bool
) -> int:
    """Set up the pull-request gate, with all that the criteria need. It overwrites nothing."""
    with usage_errors():
        paragraphs = set_up_gate(service, source, enforce, new_job=new_job, comment=comment)
    click.echo(safe("\n\n".join(paragraphs)))
    return 0
