"""`couldfail gate`."""

import os
from typing import Any

import click
from click.core import ParameterSource

from couldfail.ci import github, history
from couldfail.cli import check
from couldfail.redaction import safe


def _warn(problem: str) -> None:
    click.echo(safe(f"couldfail: {problem}"), err=True)


@click.command("gate", params=list(check.command.params))
@click.pass_context
def command(context: click.Context, /, **flags: Any) -> int:
    """Run `check` as a pull request's gate.

    It first fetches missing history. On GitHub it annotates the diff and, given COULDFAIL_TOKEN, asks who
    approved this commit.
    """
    token = os.environ.pop("COULDFAIL_TOKEN", "")  # the tests must not inherit it
    if os.environ.get("GITHUB_ACTIONS") and context.get_parameter_source("form") is ParameterSource.DEFAULT:
        flags["form"] = "github"
    request = github.pull_request()
    history.fetch(github.base_of(request))
    if request and token:
        flags["approved_by"] += tuple(github.approvers(request, token, _warn))
    return int(context.invoke(check.command, **flags))
