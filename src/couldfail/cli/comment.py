"""`couldfail comment`."""

import os

import click

from couldfail.api import comment
from couldfail.core.redaction import safe


@click.command("comment")
@click.option(
    "--workflow", default="couldfail.yml", metavar="FILE", help="The gate's workflow. Default: couldfail.yml."
)
def command(workflow: str) -> int:
    """Update a pull request's comment, in GitHub Actions.

    If an owner has approved or accepted something since the gate ran, it first runs the gate again. It needs
    COULDFAIL_TOKEN, and runs none of the pull request's code.
    """
    for line in comment.update(workflow, os.environ.get("COULDFAIL_TOKEN", "")):
        click.echo(safe(line))
    return 0
