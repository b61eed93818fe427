"""`couldfail explain`."""

import click

from couldfail.reports import explanations


@click.command("explain")
@click.argument(
    "rule",
    required=False,
    shell_complete=lambda _, __, start: [r for r in explanations.rules() if r.startswith(start)],
)
def command(rule: str | None) -> int:
    """Say what a rule means, when it stays quiet, and what to do. With no RULE, list them."""
    if rule:
        click.echo(f"{rule}\n\n{explanations.text(rule)}")
    else:
        width = max(map(len, explanations.rules()))
        for name in explanations.rules():
            click.echo(f"{name.ljust(width)}  {explanations.headline(name)}")
    return 0
