"""`couldfail gate`."""

import os
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from couldfail.api import gate
from couldfail.cli import check


@click.command("gate", params=list(check.command.params))
@click.option(
    "--enforce",
    type=click.Choice(["all", "agents"]),
    default="all",
    help="Whose pull requests a verdict can fail. The others get advice. Default: all.",
)
@click.option(
    "--agent", "agents", multiple=True, metavar="PATTERN", help="An account, branch or label of your agents."
)
@click.option(
    "--held-out-from",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="Holds a copy of each held-out folder, under its last name.",
)
@click.pass_context
def command(context: click.Context, /, enforce: str, agents: tuple[str, ...], **flags: Any) -> int:
    """Run `check` as a pull request's gate.

    It first fetches missing history. On GitHub it annotates the diff and, given COULDFAIL_TOKEN, asks who
    approved this commit or accepted a finding.
    """
    token = os.environ.pop("COULDFAIL_TOKEN", "")  # the tests must not inherit it
    if os.environ.get("GITHUB_ACTIONS") and context.get_parameter_source("form") is ParameterSource.DEFAULT:
        flags["form"] = "github"
    output, options, outcome = check.run(flags, lambda options: gate.prepare(options, token))
    status = output.show(outcome)
    return status if status and (enforce == "all" or gate.is_an_agents(options, outcome, agents)) else 0
