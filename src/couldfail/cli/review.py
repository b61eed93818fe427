"""`couldfail review`."""

import sys
from typing import Any

import click

from couldfail.api.audit import SessionFilter, review_claims
from couldfail.cli.history import transcript_options
from couldfail.cli.options import Number, output_options, wants_colour
from couldfail.reports import audit, json


def _ask(question: str) -> str:
    """Ask until the answer is y, n, s or q. The end of the input counts as q."""
    while True:
        click.echo(f"{question} [y]es, [n]o, [s]kip, [q]uit: ", nl=False, err=True)
        line = sys.stdin.readline()
        if (answer := line.strip().lower()[:1] if line else "q") in ("y", "n", "s", "q"):
            return answer


@click.command("review")
@transcript_options
@click.option(
    "--sample",
    type=Number(0, whole=True),
    default=10,
    metavar="N",
    help="How many flags, and how many unflagged claims. 0 only reports. Default: 10.",
)
@output_options
def command(sample: int, form: str, color: str, **selection: Any) -> int:
    """Label the audit's claims, and see how right its flags are."""

    def ask(turn: str, number: int, total: int) -> str:
        click.echo(f"\n{turn}", err=True, color=wants_colour(color))
        return _ask(f"({number} of {total}) Would you have wanted a warning about this claim?")

    review = review_claims(SessionFilter(**selection), sample, ask)
    click.echo(
        json.render(review) if form == "json" else audit.render_review(review), color=wants_colour(color)
    )
    return 0
