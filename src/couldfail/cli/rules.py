"""`couldfail rules`."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from couldfail.agents.audit.survey import SessionFilter
from couldfail.agents.rules import effects, export, history, learning, promotion, repairs, store, wording
from couldfail.agents.rules.effects import RuleEffect
from couldfail.agents.rules.replay import Replayer
from couldfail.agents.rules.store import Rule, RuleStore
from couldfail.cli.history import transcript_options
from couldfail.cli.options import Number, confirm, files, output_options, wants_colour, yes_option
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.redaction import safe
from couldfail.core.words import count
from couldfail.engine.done.approvals import now
from couldfail.reports import json
from couldfail.reports import rules as report
from couldfail.system import llm, repo_paths

MODEL_SECONDS = 120


@click.group("rules")
def command() -> None:
    """Learn standing rules from an agent's failures.

    A rule can be promoted once replay proves it. PATHs are transcripts or CauterRule trajectories.
    With none, Claude Code's and Codex's own folders are read.
    """


def _book() -> RuleStore:
    return RuleStore(repo_paths.data_folder())


def _history(selection: dict[str, Any]) -> list[history.PastRun]:
    repairs.mark(runs := history.read(SessionFilter(**selection)))
    return runs


def _standings(rules: Iterable[Rule]) -> list[RuleEffect]:
    return [RuleEffect(rule, rule.when, str(_book().file(rule))) for rule in rules]


def _show(standings: Sequence[RuleEffect], ending: str, form: str, color: str, **counts: int) -> None:
    text = "\n\n".join(filter(None, [report.render(standings), ending]))
    click.echo(
        json.render({"schema": 1, "counts": counts, "rules": standings}) if form == "json" else text,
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
    """Draft rules from failures that were repaired.

    Each is replayed, and kept as a candidate. With no PATH, it reads the agents' own folders.
    """
    if bool(endpoint) != bool(model):
        raise click.UsageError("--endpoint and --model go together")
    ask = llm.by_endpoint(endpoint, model, MODEL_SECONDS) if endpoint and model else None
    ask = llm.by_command(model_command, MODEL_SECONDS) if model_command else ask
    runs, rules = _history(selection), _book()
    replayer, drafted = Replayer(runs), list[Rule]()
    decided = [rule for rule in rules if rule.status != "candidate"]
    for rule in learning.drafts(runs):
        if any(rule.id == other.id or promotion.overlaps(rule, other) for other in (*decided, *drafted)):
            continue
        rule.evidence = replayer.replay(rule)
        if ask and rule.evidence.verdict == "pass":
            try:
                worded = wording.reworded(rule, ask)
            except NotMeasured as error:
                raise UserError("no-model", f"the model did not answer: {error}") from None
            worded.evidence = replayer.replay(worded)
            rule = worded if worded.evidence.verdict == "pass" else rule
        drafted.append(rule)
    passing = [rule for rule in drafted if rule.evidence and rule.evidence.verdict == "pass"]
    for rule in drafted:
        rules.save(rule)
    failures, repaired = sum(bool(run.failure) for run in runs), sum(bool(run.repairs) for run in runs)
    ending = (
        f"{count(len(runs), 'command')}, {count(failures, 'failure')}, {repaired} repaired by a command or a setting. "
        f"{len(passing)} of {count(len(drafted), 'draft')} passed replay."
        + " Read them, then `couldfail rules promote ID`."
        * bool(passing)
    )
    shown = _standings(drafted if form == "json" else passing)
    _show(
        shown, ending, form, color, runs=len(runs), failures=failures, repaired=repaired, passed=len(passing)
    )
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
    rules = _book()
    chosen = [store.load(Path(name)) if name.endswith(".toml") else rules.find(name) for name in names]
    chosen = chosen or [rule for rule in rules if rule.status != "retired"]
    if not chosen:
        raise UserError(
            "no-rules", "there is no rule to replay; run `couldfail rules learn`, or pass --rule FILE"
        )
    replayer = Replayer(_history(selection))
    for rule in chosen:
        stored = store.load(rules.file(rule)) if rules.file(rule).exists() else None
        is_as_shown = (
            stored and stored.evidence and stored.evidence.of == rule.digest and stored.status != "candidate"
        )
        rule.status = stored.status if stored and is_as_shown else "candidate"
        rule.evidence = replayer.replay(rule)
        rules.save(rule)
    verdicts = {rule.evidence.verdict for rule in chosen if rule.evidence}
    _show(_standings(chosen), "", form, color, runs=len(replayer.runs))
    return 1 if "fail" in verdicts else 0 if "pass" in verdicts else 3


@command.command()
@click.argument("names", nargs=-1, metavar="[ID]...")
@click.option("--here", is_flag=True, help="Only for this repository.")
@yes_option
def promote(names: tuple[str, ...], here: bool, yes: bool) -> int:
    """Put rules in force, after showing each. With no ID, every candidate that passed. Exits 1 on a refusal."""
    rules, is_refused = _book(), False
    passed = [
        rule
        for rule in rules
        if rule.status == "candidate" and rule.evidence and rule.evidence.verdict == "pass"
    ]
    for rule in [rules.find(name) for name in names] or passed:
        rule.repositories = [repo_paths.here().common] if here else rule.repositories
        click.echo(report.render(_standings([rule])))
        if reason := promotion.obstacle(rule, rules):
            is_refused = True
            click.echo(safe(f"Not promoted: {reason}."))
            continue
        confirm(yes, "Give this directive to agents?")
        rule.status, rule.promoted_at, rule.retired_because = "promoted", now(), None
        rules.save(rule)
        click.echo("Promoted.")
    if not names and not passed:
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
    wanted = (
        r
        for r in _book()
        if everything
        or r.status == "promoted"
        or (r.status == "candidate" and r.evidence and r.evidence.verdict == "pass")
    )
    standings, fired, runs = _standings(wanted), effects.firings(repo_paths.data_folder()), []
    if any(each.rule.promoted_at for each in standings):
        with contextlib.suppress(
            *([] if selection["paths"] else [UserError])
        ):  # there may be no history here
            runs = history.read(SessionFilter(**selection))
    for each in standings:
        each.fired, (each.before, each.after) = fired[each.rule.id], effects.rates(each.rule, runs)
    _show(standings, "" if standings else "There is no rule yet; run `couldfail rules learn`.", form, color)
    return 0


@command.command()
@click.argument("name", metavar="ID")
@click.option("--reason", metavar="TEXT", help="Why, for the rule's file.")
def retire(name: str, reason: str | None) -> int:
    """Take a rule out of force. Its file stays, and it is not learned again."""
    rule = _book().find(name)
    rule.status, rule.retired_because = "retired", reason
    _book().save(rule)
    click.echo(safe(f"Retired {rule.id}."))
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
    place = repo_paths.around(".")
    file = (
        Path(place.root if place else ".", export.TARGETS[target])
        if target in export.TARGETS
        else Path(target)
    )
    if file.is_dir() or (target not in export.TARGETS and "." not in file.name):
        raise click.UsageError(f"{target!r} is neither a file nor one of {', '.join(export.TARGETS)}")
    rules = _book().in_force(place.common if place else None)
    text, taken = export.block(rules, budget)
    export.write(file, text)
    click.echo(
        safe(
            f"{file} has {taken} of {count(len(rules), 'promoted rule')}"
            + "; raise --budget for the rest" * (taken < len(rules))
        )
    )
    return 0
