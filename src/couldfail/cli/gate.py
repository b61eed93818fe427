"""`couldfail gate`."""

import os

import click

from couldfail.ci import github
from couldfail.cli import check
from couldfail.errors import NotMeasured
from couldfail.reports.terminal import safe


@click.command("gate", context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED, metavar="[CHECK OPTIONS]")
def command(flags: tuple[str, ...]) -> int:
    """Run `check` as a pull request's gate.

    On GitHub it first fetches missing history and, given COULDFAIL_TOKEN, asks who approved this commit.
    """
    token, ahead = os.environ.pop("COULDFAIL_TOKEN", ""), []  # the tests must not inherit it
    if os.environ.get("GITHUB_ACTIONS"):
        ahead += ["--format", "github"]
    if request := github.pull_request():
        github.fetch_history(request)
        try:
            ahead += [f"--approved-by={name}" for name in (github.approvers(request, token) if token else ())]
        except NotMeasured as error:
            click.echo(safe(f"couldfail: no approval counts, as {error}"), err=True)
    return int(check.command.main([*ahead, *flags], "couldfail gate", standalone_mode=False))
