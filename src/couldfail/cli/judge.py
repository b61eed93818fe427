"""`couldfail judge`."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from couldfail.api import judge
from couldfail.api.outcome import Outcome
from couldfail.cli.options import Number, files, usage_errors
from couldfail.cli.output import Output
from couldfail.cli.verdicts import verdict_options
from couldfail.core.redaction import shell_command
from couldfail.judge import examples, results

_PATH = click.Path(exists=True, path_type=Path)


@click.group("judge")
def command() -> None:
    """Test a grader, or an evaluation's results.

    Find out whether a grader is a rubber stamp, and whether an evaluation measures the model.
    """


def _again() -> str:
    return shell_command(["couldfail", *(word for word in sys.argv[1:] if word != "--resume")])


def _columns(given: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    names = dict(pair.strip().partition("=")[::2] for text in given for pair in text.split(","))
    if not all(ours in known and theirs for ours, theirs in names.items()):
        raise click.UsageError(f"--column takes OURS=YOURS, where OURS is one of {', '.join(known)}")
    return names


@command.command()
@click.argument("paths", type=_PATH, nargs=-1, required=True, metavar="EXAMPLES...")
@click.option("--column", "columns", multiple=True, metavar="OURS=YOURS", help="As in reference=gold.text.")
@click.option("--grader", metavar="CMD|MODULE:FUNCTION", help="The grader to probe.")
@click.option(
    "--rubric", metavar="FILE|TEXT", shell_complete=files, help="Or a rubric, for the model at --endpoint."
)
@click.option("--endpoint", metavar="URL", help="An OpenAI-compatible endpoint.")
@click.option("--model", metavar="NAME", help="The endpoint's model.")
@click.option("--threshold", type=Number(), metavar="SCORE", help="The lowest score that passes.")
@click.option("--max-calls", type=Number(1, whole=True), metavar="N", help="Stop after this many calls.")
@click.option("--jobs", type=Number(1, whole=True), default=4, metavar="N", help="Calls at once. Default: 4.")
@click.option(
    "--timeout",
    type=Number(above=0),
    default=60,
    metavar="SECONDS",
    help="For each call. Default: 60.",
)
@click.option("--resume", is_flag=True, help="Keep the verdicts of this grader's unfinished run.")
@verdict_options
def probe(paths: tuple[Path, ...], columns: tuple[str, ...], **flags: Any) -> int:
    """Give a grader answers that it must reject or accept.

    EXAMPLES are logs of Inspect, promptfoo or DeepEval, or folders of them; or JSON Lines or CSV with input
    and reference, and optionally paraphrases, wrong and domain.
    """
    output, names = Output(flags), _columns(columns, examples.COLUMNS)
    with usage_errors(), contextlib.redirect_stdout(sys.stderr):  # a Python grader may print
        report = judge.probe_grader(paths, names, judge.ProbeOptions(**flags), _again())
    return output.show(Outcome(report))


@command.command()
@click.argument("paths", type=_PATH, nargs=-1, required=True, metavar="RESULTS...")
@click.option(
    "--column", "columns", multiple=True, metavar="OURS=YOURS", help="As in verdict=scores.match.value."
)
@click.option(
    "--scorer", metavar="NAME", help="The scorer, metric or assertion of a log that gives the verdict."
)
@click.option("--threshold", type=Number(), metavar="SCORE", help="The lowest score that passes.")
@verdict_options
def diagnose(
    paths: tuple[Path, ...],
    columns: tuple[str, ...],
    scorer: str | None,
    threshold: float | None,
    **flags: Any,
) -> int:
    """Look in an evaluation's results for its own faults.

    RESULTS are logs of Inspect, promptfoo or DeepEval, or folders of them; or CSV or JSON Lines with model,
    case and verdict, and optionally expected, domain, cause and trigger.
    """
    output, names = Output(flags), _columns(columns, results.COLUMNS)
    return output.show(Outcome(judge.diagnose(paths, names, scorer, threshold, _again())))
