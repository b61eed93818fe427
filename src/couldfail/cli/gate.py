"""`couldfail gate`."""

import os
from typing import Any

import click
from click.core import ParameterSource

from couldfail.api import gate
from couldfail.cli import check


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
    return check.run(flags, lambda options: gate.prepare(options, token))
