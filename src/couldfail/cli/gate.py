"""`couldfail gate`."""

import os
from typing import Any

import click
from click.core import ParameterSource

from couldfail.ci import github, history
from couldfail.cli import check
from couldfail.core.redaction import safe, values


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
    values.known().add([("COULDFAIL_TOKEN", token)])
    if os.environ.get("GITHUB_ACTIONS") and context.get_parameter_source("form") is ParameterSource.DEFAULT:
        flags["form"] = "github"
    history.fetch()
    if not flags["base"]:
        history.fetch_default_branch()
    if token:
        flags["approved_by"] += tuple(github.approvers(token, _warn))
    return int(context.invoke(check.command, **flags))
