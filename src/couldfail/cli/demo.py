"""`couldfail demo`."""

import click

from couldfail.api import demo
from couldfail.cli.options import wants_colour
from couldfail.reports import terminal


@click.command("demo")
def command() -> int:
    """Check two false greens and an honest fix in a sample project."""
    colour = wants_colour("auto")
    click.echo(demo.INTRODUCTION)
    is_as_expected = True
    for scene, report in demo.play():
        click.echo(f"\n{click.style(f'== {scene.title} ==', bold=True)}\n", color=colour)
        click.echo(terminal.render(report), color=colour)
        is_as_expected &= report.verdict is scene.expected
    click.echo(f"\n{demo.ENDING}")
    return 0 if is_as_expected else 70
