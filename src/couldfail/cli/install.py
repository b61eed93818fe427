"""`couldfail install`."""

import dataclasses
import os
from typing import Any

import click

from couldfail.agents.clients import NAMES, settings
from couldfail.agents.hooks import briefing
from couldfail.agents.hooks.install import Plan
from couldfail.agents.hooks.policy import MODES, MOST_SETTLE_SECONDS, Policy
from couldfail.change import patterns
from couldfail.cli.options import Number, confirm, files, not_blank, python_option, yes_option
from couldfail.core.config import require_pattern
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import safe
from couldfail.engine.pipeline.checker import detect_suites
from couldfail.system import quick_git, repo_paths, sandbox
from couldfail.system.repo_paths import RepoPaths


@click.command("install")
@click.argument("client", type=click.Choice(NAMES))
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="Record only, tell the user, or send the agent back. Default: observe.",
)
@click.option(
    "--settle/--no-settle", default=None, help="Run the tests at Stop when no passing run backs a claim."
)
@click.option(
    "--settle-on",
    type=click.Choice(["claim", "change"]),
    help="`change` settles even when nothing is claimed.",
)
@click.option(
    "--settle-with", type=click.Choice(["tests", "check"]), help="`check` settles with the whole check."
)
@click.option(
    "--settle-seconds",
    type=Number(1, MOST_SETTLE_SECONDS),
    metavar="SECONDS",
    help="The time limit. Default: 120.",
)
@click.option(
    "--settle-network/--no-settle-network",
    default=None,
    help="Let those tests reach the network and local services.",
)
@click.option(
    "--test-command",
    metavar="CMD",
    callback=not_blank,
    help="The command that settling runs. Default: detected now.",
)
@python_option
@click.option(
    "--freeze/--no-freeze", default=None, help="Protect existing tests, baselines and oracle settings."
)
@click.option(
    "--protect",
    multiple=True,
    metavar="PATH",
    shell_complete=files,
    help="Freeze this path or pattern whole.",
)
@click.option(
    "--thaw",
    multiple=True,
    metavar="PATH",
    shell_complete=files,
    help="Lift the freeze for this path or pattern.",
)
@click.option(
    "--held-out",
    "hidden",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    metavar="DIR",
    help="Deny reading this folder, beside those that the configuration and the criteria name.",
)
@click.option("--refreeze", is_flag=True, help="Take back every --thaw.")
@click.option(
    "--sandbox/--no-sandbox", default=None, help="Switch on Claude Code's sandbox, as a layer of the freeze."
)
@click.option(
    "--user", "for_user", is_flag=True, help="Put the hooks in your own settings, for every repository."
)
@yes_option
def command(
    client: str,
    test_command: str | None,
    python: str | None,
    protect: tuple[str, ...],
    thaw: tuple[str, ...],
    hidden: tuple[str, ...],
    refreeze: bool,
    for_user: bool,
    yes: bool,
    **chosen: Any,
) -> int:
    """Hook an agent in this repository.

    It shows what it will write, and asks. Run it again to change a choice; the others stay.
    """
    place = repo_paths.here()
    plan = Plan(place)
    policy = plan.policy
    vars(policy).update({name: value for name, value in chosen.items() if value is not None})
    needs_settle = [name for name, value in chosen.items() if name.startswith("settle_") and value]
    if not policy.settle and (needs_settle or test_command or python):
        raise click.UsageError("the options for settling need --settle")
    if not policy.freeze and (protect or thaw or hidden or chosen["sandbox"]):
        raise click.UsageError("--protect, --thaw, --held-out and --sandbox need --freeze")
    if policy.settle and (test_command or python or not policy.suites):
        found = detect_suites(CheckOptions(test_command=test_command, python=python))
        policy.suites = [dataclasses.asdict(suite) for suite in found]
    policy.suites = policy.suites if policy.settle else []
    protected, thawed = ([_pattern(place, path) for path in paths] for paths in (protect, thaw))
    policy.protected = list(dict.fromkeys([*policy.protected, *protected]))
    policy.thawed = list(
        dict.fromkeys([*(p for p in policy.thawed if p not in protected and not refreeze), *thawed])
    )
    named = [*policy.hidden, *hidden, *briefing.held_out_folders(place)]
    policy.hidden = list(dict.fromkeys(named)) if policy.freeze else []
    plan.install(client, for_user=for_user)
    diff = plan.diff()
    click.echo(safe("\n".join(filter(None, [diff, *_choices(policy)]))))
    if not diff and not plan.changes_policy:
        click.echo("Already installed; nothing to change.")
        return 0
    confirm(yes)
    plan.carry_out()
    click.echo(f"Installed. {settings.for_client(client).AFTERWARDS if diff else ''}".strip())
    return 0


def _pattern(place: RepoPaths, given: str) -> str:
    """A path is taken from where the user stands, and anything else as a gitignore pattern."""
    if os.path.exists(given) or os.path.isabs(given):
        if not (inside := place.relative(os.path.abspath(given))):
            raise click.UsageError(f"{given!r} is not a path inside the repository")
        return "/" + "".join(f"\\{sign}" if sign in "[]*?" else sign for sign in inside)
    require_pattern(given, "the command line")
    paths = quick_git.fields(place.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if advice := patterns.why_unmatched(given, paths, place.root):
        click.echo(safe(f"couldfail: {given!r} matches no file: {advice}"), err=True)
    return given


def _choices(policy: Policy) -> list[str]:
    lines = [f"mode: {policy.mode}"]
    for suite in policy.suites:
        lines.append(f"settle: `{suite['command']}`" + (f" in {suite['folder']}" if suite["folder"] else ""))
    if policy.settle and not sandbox.available():
        lines.append(f"settle: skipped, as nothing here can confine the tests; {sandbox.HOW_TO_GET_ONE}")
    if policy.freeze:
        lines.append(", ".join(["freeze: existing tests, baselines and oracle settings", *policy.protected]))
        lines += [f"thawed: {', '.join(policy.thawed)}"] if policy.thawed else []
    return lines + [f"hidden: {folder}" for folder in policy.hidden]
