"""`couldfail rules`."""

from collections.abc import Sequence
from typing import Any

import click

from couldfail.api import rules
from couldfail.api.rules import RepeatedFinding, RuleEffect, SessionFilter
from couldfail.cli.history import transcript_options
from couldfail.cli.options import (
    Number,
    confirm,
    files,
    output_options,
    usage_errors,
    wants_colour,
    yes_option,
)
from couldfail.core.own_files import TEAM_RULES
from couldfail.core.redaction import safe
from couldfail.core.words import count
from couldfail.reports import json
from couldfail.reports import rules as report

MOST_PROMISING = 8


@click.group("rules")
def command() -> None:
    """Learn standing rules from failures and findings.

    A rule can be promoted once replay proves it. PATHs are transcripts or CauterRule trajectories.
    With none, the agent clients' own folders are read.
    """


def _show(
    listed: Sequence[RuleEffect | RepeatedFinding], ending: str, form: str, color: str, **counts: int
) -> None:
    text = "\n\n".join(filter(None, [report.render(listed), ending]))
    kinds = {"rules": RuleEffect, "instructions": RepeatedFinding}
    data = {name: [each for each in listed if isinstance(each, kind)] for name, kind in kinds.items()}
    click.echo(
        json.render({"schema": 1, "counts": counts, **data}) if form == "json" else text,
        color=wants_colour(color),
    )


@command.command()
@transcript_options
@click.option(
    "--model-command", metavar="CMD", help="A command that words each directive, from a prompt on stdin."
)
@click.option("--endpoint", metavar="URL", help="An OpenAI-compatible endpoint that does so.")
@click.option("--model", metavar="NAME", help="The endpoint's model.")
@output_options
def learn(
    model_command: str | None,
    endpoint: str | None,
    model: str | None,
    form: str,
    color: str,
    **selection: Any,
) -> int:
    """Draft rules from repaired failures and repeated findings.

    Each is replayed, and kept as a candidate. With no PATH, it reads the agents' own folders.
    """
    with usage_errors():
        learned = rules.learn(
            SessionFilter(**selection), model_command=model_command, endpoint=endpoint, model=model
        )
    drafts, passed, runs, failures, repaired, promising, instructions = learned
    ready = [each for each in instructions if each.has_passed]
    near: list[RuleEffect | RepeatedFinding] = [
        *(each for each in instructions if not each.has_passed and each.changes > 1),
        *promising,
    ]
    ending = (
        f"{count(runs, 'command')}, {count(failures, 'failure')}, {repaired} repaired by a command or a setting. "
        f"{len(passed)} of {count(len(drafts), 'draft')} passed replay."
    )
    if ready:
        ending += f" {count(len(ready), 'finding')} came often enough for an instruction."
    if passed or ready:
        ending += " Read those, then `couldfail rules promote ID`."
    if near:
        ending += f" Promising, but not yet to be promoted: {len(near)}."
    if len(near) > MOST_PROMISING:
        ending += " `couldfail rules list --all` has the rest."
    shown: list[RuleEffect | RepeatedFinding] = (
        [*drafts, *instructions] if form == "json" else [*passed, *ready, *near[:MOST_PROMISING]]
    )
    _show(shown, ending, form, color, runs=runs, failures=failures, repaired=repaired, passed=len(passed))
    return 0


@command.command()
@transcript_options
@click.option(
    "--rule",
    "names",
    multiple=True,
    metavar="ID|FILE",
    shell_complete=files,
    help="This rule alone. A file becomes a candidate.",
)
@output_options
def replay(names: tuple[str, ...], form: str, color: str, **selection: Any) -> int:
    """Test rules against history. Exits 1 if one fails, and 3 if none passes."""
    replayed, runs = rules.replay(names, SessionFilter(**selection))
    _show(replayed, "", form, color, runs=runs)
    verdicts = {each.rule.evidence.verdict for each in replayed if each.rule.evidence}
    return 1 if "fail" in verdicts else 0 if "pass" in verdicts else 3


@command.command()
@click.argument("names", nargs=-1, metavar="[ID]...")
@click.option("--here", is_flag=True, help="Only for this repository.")
@click.option("--team", is_flag=True, help=f"For all who work here: write it to {TEAM_RULES}.")
@yes_option
def promote(names: tuple[str, ...], here: bool, team: bool, yes: bool) -> int:
    """Put rules in force, after showing each. With no ID, every candidate that passed. Exits 1 on a refusal."""
    is_refused, candidate = False, None
    for candidate in rules.candidates(names, only_here=here, for_the_team=team):
        click.echo(report.render([candidate.shown]))
        if candidate.obstacle:
            is_refused = True
            click.echo(safe(f"Not promoted: {candidate.obstacle}."))
            continue
        confirm(yes, "Give this directive to agents?")
        rules.promote(candidate)
        click.echo(
            f"Written to {TEAM_RULES}. Commit that, to put it in force."
            if candidate.is_for_the_team
            else "Promoted."
        )
    if candidate is None:
        click.echo("No candidate has passed replay.")
    return int(is_refused)


@command.command("list")
@transcript_options
@click.option(
    "--all", "everything", is_flag=True, help="Also the retired ones, and candidates that did not pass."
)
@output_options
def list_(everything: bool, form: str, color: str, **selection: Any) -> int:
    """Show the rules, and whether their failures became rarer."""
    listed: list[RuleEffect | RepeatedFinding] = [
        *rules.list_rules(SessionFilter(**selection), everything=everything),
        *rules.list_instructions(everything=everything),
    ]
    _show(listed, "" if listed else "There is no rule yet; run `couldfail rules learn`.", form, color)
    return 0


@command.command()
@click.argument("name", metavar="ID")
@click.option("--reason", metavar="TEXT", help="Why, for the rule's file.")
def retire(name: str, reason: str | None) -> int:
    """Take a rule out of force. Its file stays, and it is not learned again."""
    whole, is_edited = rules.retire(name, reason)
    click.echo(
        safe(f"Retired {whole}." + f" The team has it until your edit of {TEAM_RULES} is merged." * is_edited)
    )
    return 0


@command.command("export")
@click.argument("target", default="agents", metavar="[agents|claude|cursor|FILE]")
@click.option(
    "--budget",
    type=Number(0, whole=True),
    default=4000,
    metavar="BYTES",
    help="The block's size. Default: 4000.",
)
def export_(target: str, budget: int) -> int:
    """Write the promoted rules where an agent reads them.

    They go into a managed block of AGENTS.md (the default), CLAUDE.md, Cursor's rules or another file.
    """
    with usage_errors():
        file, written, promoted = rules.export_promoted(target, budget)
    advice = "; raise --budget for the rest" if written < promoted else ""
    click.echo(safe(f"{file} has {written} of {count(promoted, 'promoted rule')}{advice}"))
    return 0
