"""`couldfail init`."""

import click

from couldfail.api.init import set_up_gate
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
def command(service: str | None, source: str | None, new_job: bool) -> int:
    """Set up the pull-request gate, in report-only mode. It overwrites nothing."""
    with usage_errors():
        paragraphs = set_up_gate(service, source, new_job=new_job)
    click.echo(safe("\n\n".join(paragraphs)))
    return 0
