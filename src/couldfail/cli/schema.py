"""`couldfail schema`."""

import click
import msgspec

from couldfail.core.model import Report
from couldfail.reports import json


@click.command("schema")
def command() -> int:
    """Print the JSON Schema of a verdict's report."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    click.echo(json.render(dialect | msgspec.json.schema(Report)))
    return 0
