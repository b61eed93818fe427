"""Flags and output handling that several commands share."""

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from couldfail.core.errors import BadOption, UserError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., Any])


@contextlib.contextmanager
def usage_errors() -> Iterator[None]:
    """Show a use case's complaint about an option as click shows its own, with the command's usage."""
    try:
        yield
    except BadOption as error:
        raise click.UsageError(error.problem) from None


def not_blank(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise click.BadParameter("it is empty")
    return value


def files(context: click.Context, parameter: click.Parameter, start: str) -> "list[CompletionItem]":
    """Has the shell complete a file's name, for a value that may also be something else."""
    return click.Path().shell_complete(context, parameter, start)


class Number(click.ParamType):  # type: ignore[type-arg]  # generic only in the newest click
    """A number within limits, refused in plain words."""

    name = "number"

    def __init__(
        self,
        least: float = -math.inf,
        most: float = math.inf,
        *,
        above: float = -math.inf,
        whole: bool = False,
    ) -> None:
        self.least, self.most, self.above, self.whole = least, most, above, whole

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        with contextlib.suppress(ValueError):
            number = int(value) if self.whole else float(value)
            if self.least <= number <= self.most and number > self.above:
                return number
        limits = {"from": self.least, "to": self.most, "above": self.above}
        within = "".join(f" {word} {limit:,}" for word, limit in limits.items() if math.isfinite(limit))
        raise click.BadParameter(f"{value!r} is not a {'whole ' * self.whole}number{within}", ctx, param)


def python_option(function: F) -> F:
    return click.option(
        "--python",
        metavar="PATH",
        callback=not_blank,
        shell_complete=files,
        help="The project's interpreter. Default: its virtual environment.",
    )(function)


def suite_options(function: F) -> F:
    """Say how the tests run."""
    function = click.option(
        "--test-timeout",
        type=Number(above=0),
        metavar="SECONDS",
        help="When one test counts as hanging. Default: the budget, and at least 30.",
    )(function)
    return click.option(
        "--test-command",
        metavar="CMD",
        callback=not_blank,
        help="The shell command that runs the tests. Default: detected.",
    )(python_option(function))


def change_options(function: F) -> F:
    """Say which change, and how its tests run."""
    return click.option(
        "--base",
        metavar="REF",
        callback=not_blank,
        help="The commit to compare with. Default: where the work began.",
    )(suite_options(function))


def engine_options(function: F) -> F:
    function = click.option(
        "--no-cache", "cache", flag_value=False, default=None, help="Reuse no earlier result."
    )(function)
    return click.option(
        "--jobs", type=Number(1, whole=True), metavar="N", help="Workers for mutants. Default: all cores."
    )(function)


def color_option(function: F) -> F:
    return click.option(
        "--color",
        type=click.Choice(["auto", "always", "never"]),
        default="auto",
        help="Colour in text output. Default: auto.",
    )(function)


def output_options(function: F, forms: Sequence[str] = ("text", "json")) -> F:
    return click.option(
        "--format",
        "form",
        type=click.Choice(forms),
        default="text",
        help="The form of the report. Default: text.",
    )(color_option(function))


def wants_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    if any(os.environ.get(name, "0") not in ("", "0") for name in ("FORCE_COLOR", "CLICOLOR_FORCE")):
        return True
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def yes_option(function: F) -> F:
    return click.option("--yes", "-y", is_flag=True, help="Do not ask first.")(function)


def confirm(yes: bool, question: str = "Write this?") -> None:
    if yes:
        return
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("not-confirmed", "nothing was written; answer y, or pass --yes")
